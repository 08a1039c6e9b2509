package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// prefixHashes returns the hash of a history up to each of its messages.
func prefixHashes(history []*conversation.Message) []conversation.PrefixHash {
	hashes := make([]conversation.PrefixHash, len(history))
	var hash conversation.PrefixHash
	for i, m := range history {
		hash = hash.Next(m)
		hashes[i] = hash
	}
	return hashes
}

// find returns the session that the request belongs to or branches from, or nil
// if the conversation is new. Most are known by their start. One whose client
// has rewritten that is known by its newest replies.
func (a *arrival) find(ctx context.Context) (*match, error) {
	owner, known, err := a.store.Owner(ctx, a.credential)
	if err != nil {
		return nil, err
	}
	a.owner, a.newCredential = owner, !known && !a.keyless
	best, err := a.findByStart(ctx)
	if err == nil && (best == nil || !best.knowsReplies()) {
		var m *match
		if m, err = a.findByReplies(ctx); m != nil && (m.beats(best) || !best.continues && m.knowsReplies()) {
			best = m
		}
	}
	if best != nil {
		a.owner, best.New = best.info.Owner, best.LearnLive(best.view.events)
	}
	return best, err
}

func (a *arrival) scope() store.Match {
	return store.Match{Workspace: a.workspace, Owner: a.owner, ClientID: a.clientID, AnyOwner: a.newCredential}
}

func (a *arrival) findByStart(ctx context.Context) (best *match, _ error) {
	prefixes, query := prefixHashes(a.history), a.scope()
	// Nearly always the last reply is known, and what precedes it need not be looked up.
	lastReply := append(conversation.NewestReplies(a.history), 0)[0]
	for _, from := range slices.Compact([]int{lastReply, 0}) {
		query.Prefixes = prefixes[from:]
		candidates, err := a.store.Matching(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, info := range candidates {
			m, err := a.load(ctx, info)
			if err != nil {
				return nil, err
			} else if m == nil {
				continue
			}
			switch a.compare(m, conversation.Restoration{History: a.history}); {
			case !m.established() && (!m.continues || info.Owner != a.owner):
			case m.continues && m.knowsReplies():
				return m, nil
			case m.beats(best):
				best = m
			}
		}
		if best != nil {
			break
		}
	}
	return best, nil
}

func (a *arrival) findByReplies(ctx context.Context) (best *match, _ error) {
	var replies []conversation.Hash
	for _, at := range conversation.NewestReplies(a.history) {
		replies = append(replies, a.history[at].Hash)
	}
	if replies == nil {
		return nil, nil
	}
	candidates, err := a.store.Replying(ctx, replies, a.scope())
	if err != nil {
		return nil, err
	}
	for _, info := range candidates {
		m, err := a.load(ctx, info)
		if err != nil {
			return nil, err
		} else if m == nil {
			continue
		}
		// A subagent that is given the end of its parent's history must not get the rest.
		restored, ok := conversation.Restore(m.view.transcript, a.history, m.forkedAt)
		if !ok || a.subagent && info.ClientID != a.clientID {
			continue
		}
		if info.Owner != a.owner { // a new key must show the history from its start, whose hash a redaction may have taken
			restored = conversation.Restoration{History: a.history}
		}
		switch a.compare(m, restored); {
		case info.Owner != a.owner && !m.established():
		case m.continues && m.knowsReplies():
			return m, nil
		case m.beats(best):
			best = m
		}
	}
	return best, nil
}

// load returns a match that has yet to be compared, or nil if the session is damaged: the client
// has the whole conversation, which can go on without it.
func (a *arrival) load(ctx context.Context, info store.Session) (*match, error) {
	s := a.session(info.ID)
	v, err := s.view(ctx, info.Head)
	if errors.Is(err, store.ErrDamaged) {
		a.log.Error("a session is damaged; its conversation goes on in a new session", "session", info.ID, "error", err)
		return nil, nil
	}
	return &match{info: info, session: s, view: v, relation: store.Fork}, err
}
