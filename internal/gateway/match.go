package gateway

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A match is a session that shares the start of a client's history.
type match struct {
	conversation.Alignment
	info    store.Session
	session *session
	// continues is set if the request goes on in that session. Otherwise it
	// branches off, as a child with the given relation.
	continues bool
	relation  store.Relation
}

func isReply(m *conversation.Message) bool { return m.Role == conversation.Assistant }

// established reports whether more is shared than an opening, which any two
// conversations might have in common.
func (m *match) established() bool {
	return slices.ContainsFunc(m.Shared, func(e *conversation.Event) bool { return isReply(e.Message) })
}

// find returns the session that the request belongs to or branches from, locked.
// It returns nil if the conversation is new.
func (t *turn) find(ctx context.Context) (*match, error) {
	if m, err := t.confirm(ctx); m != nil || err != nil {
		return m, err
	}
	owner, known, err := t.Store.Owner(ctx, t.credential)
	if err != nil {
		return nil, err
	}
	t.owner, t.rotated = owner, !known && !t.keyless
	// Nearly always the last reply is known, and what precedes it need not be looked up.
	lastReply := 0
	for i, m := range t.Request.Messages {
		if isReply(m) {
			lastReply = i
		}
	}
	for _, from := range slices.Compact([]int{lastReply, 0}) {
		candidates, err := t.Store.Matching(ctx, store.Match{
			Prefixes: t.anchors[from:], Workspace: t.workspace, Owner: owner, ClientID: t.clientID, AnyOwner: t.rotated,
		})
		if err != nil {
			return nil, err
		}
		if best, err := t.choose(ctx, candidates); best != nil || err != nil {
			return best, err
		}
	}
	return nil, nil
}

func (t *turn) choose(ctx context.Context, candidates []store.Session) (*match, error) {
	var best *match
	for _, info := range candidates {
		m, err := t.consider(ctx, info)
		if err != nil {
			return nil, err
		}
		usable := m.established() || m.continues && info.Owner == t.owner
		if usable && m.continues && !slices.ContainsFunc(m.New, isReply) {
			return m, nil // the very next step of that session
		}
		m.session.unlock()
		if usable && (best == nil || len(m.Shared) > len(best.Shared) || len(m.Shared) == len(best.Shared) && m.continues && !best.continues) {
			best = m
		}
	}
	if best == nil {
		return nil, nil
	}
	return t.consider(ctx, best.info)
}

// consider locks a session, and compares the request with it.
func (t *turn) consider(ctx context.Context, info store.Session) (*match, error) {
	s := t.sessions.get(info.ID)
	if err := s.lock(ctx, info.Head); err != nil {
		return nil, err
	}
	m := &match{Alignment: conversation.Align(s.log.Transcript(), t.Request.Messages), info: info, session: s, relation: store.Fork}
	side := info.Relation == store.Side
	switch {
	case t.clientID != "" && info.ClientID != "" && t.clientID != info.ClientID, len(m.Shared) == 0:
	case len(m.New) > 0 && (t.aside && (!side || len(m.Displaced) > 0) || repurposes(s.envelope, t.Request)):
		m.relation = store.Side
	case side && len(m.Displaced) > 0 && !isReply(m.Displaced[0].Message):
		// It lacks the side request's question, so it is the conversation catching up.
	default:
		m.continues = t.supersedes(m)
	}
	return m, nil
}

// supersedes reports whether the request may take the place of what it
// displaces. A session's last exchange is provisional until the client goes on
// from it: it may have been retried, or may have been a side request. To take
// back a person's answered words is an edit, and forks.
func (t *turn) supersedes(m *match) bool {
	s, displaced := m.session, m.Displaced
	if h := s.log.Snapshot().Surface.Handoff(); h != nil && h.Checkpoint != nil && max(h.Replaces.Last, h.Checkpoint.Through) > m.Last() {
		return false
	}
	if len(displaced) == 0 {
		return true
	}
	answered := isReply(displaced[len(displaced)-1].Message)
	if answered {
		displaced = displaced[:len(displaced)-1]
	}
	onlyInjected := true
	for _, e := range displaced {
		if isReply(e.Message) {
			return false
		}
		onlyInjected = onlyInjected && (e.Origin == conversation.FromClient || e.Kind == conversation.KindClientOnly)
	}
	if !answered {
		return onlyInjected || !s.serving()
	}
	return onlyInjected || s.envelope != nil && s.envelope.Tools.Raw != t.Request.Tools.Raw
}

// repurposes reports whether a request puts a session's history to another
// use, such as extracting memories: the tools are gone, or are others under
// another system prompt. A rewritten prompt or an added tool alone is not that.
func repurposes(session, request *wire.Request) bool {
	if session == nil || slices.Equal(session.Tools.Names, request.Tools.Names) {
		return false
	}
	opening := func(r *wire.Request) string {
		if len(r.System) == 0 {
			return ""
		}
		return r.System[0].Text[:min(len(r.System[0].Text), 80)]
	}
	return len(request.Tools.Names) == 0 || opening(session) != opening(request)
}
