package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// An arrival is a client's request, on its way into a session.
type arrival struct {
	caller
	dialect wire.Dialect
	request *wire.Request
	// history is the request's messages, with declared live context marked.
	history  []*conversation.Message
	store    *store.Store
	sessions *sessions
	// redactions are those that the request was masked with.
	redactions *store.Redactions
	log        *slog.Logger
	// launched names the agent that the gateway was started for, if any.
	launched string

	// owner is the credential, unless that is an alias. It is set by find, as is
	// newCredential, which means that the key may replace a known one.
	owner         string
	newCredential bool
}

func (g *Gateway) newArrival(who caller, d wire.Dialect, request *wire.Request) *arrival {
	history := conversation.MarkLive(request.Messages)
	return &arrival{caller: who, dialect: d, request: request, history: history, store: g.Store, sessions: g.sessions, log: g.Log, launched: g.Agent}
}

// agent names the program that sent the request, or is empty.
func (a *arrival) agent() string {
	return cmp.Or(a.introduced(), clients.Identify(a.userAgent), a.launched)
}

// introduced names the agent that the request's system text shows, or is empty.
func (a *arrival) introduced() string {
	var texts []string
	for _, m := range a.request.System {
		texts = append(texts, m.Text)
	}
	return clients.Identify(texts...)
}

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

// A match is a session that shares the start of a client's history.
type match struct {
	conversation.Alignment
	// restored is the history that was aligned.
	restored conversation.Restoration
	info     store.Session
	session  *live
	view     view
	// continues is set if the request goes on in that session. Otherwise it
	// branches off, as a child with the given relation.
	continues bool
	relation  store.Relation
}

func isReply(m *conversation.Message) bool { return m.IsReply() }

// established reports whether more is shared than an opening, which any two
// conversations might have in common.
func (m *match) established() bool {
	return slices.ContainsFunc(m.Shared, func(e *conversation.Event) bool { return isReply(e.Message) })
}

// knowsReplies reports whether the session has every reply of the request.
func (m *match) knowsReplies() bool { return !slices.ContainsFunc(m.New, isReply) }

// beats reports whether m is a better match than other, which may be nil.
func (m *match) beats(other *match) bool {
	if other == nil {
		return true
	}
	if len(m.New) != len(other.New) {
		return len(m.New) < len(other.New)
	}
	return m.continues && !other.continues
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

// forkedAt reports whether the session is a fork that began because an input
// changed, and e is part of that input. What changes twice is live context.
func (m *match) forkedAt(e *conversation.Event) bool {
	if m.info.Relation != store.Fork || e.Seq <= m.info.ParentSeq {
		return false
	}
	before := conversation.UpTo(m.view.transcript, e.Seq)
	own := before[len(conversation.UpTo(before, m.info.ParentSeq)):]
	return !slices.ContainsFunc(own, func(e *conversation.Event) bool { return e.IsReply() })
}

// session returns a live session that is masked as the request is.
func (a *arrival) session(id string) *live {
	s := a.sessions.get(id)
	s.redact(a.redactions)
	return s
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

// compare relates a form of the request's history to m's session.
func (a *arrival) compare(m *match, restored conversation.Restoration) {
	m.restored, m.Alignment = restored, restored.Align(m.view.transcript)
	side := m.info.Relation == store.Side
	switch {
	case a.clientID != "" && m.info.ClientID != "" && a.clientID != m.info.ClientID, len(m.Shared) == 0:
	case len(m.New) > 0 && (a.sideRequest && (!side || len(m.Displaced) > 0) || repurposes(m.view.latest, a.request)):
		m.relation = store.Side
	case side && len(m.Displaced) > 0 && !isReply(m.Displaced[0].Message):
		// It lacks the side request's question, so it is the conversation catching up.
	default:
		m.continues = a.supersedes(m)
	}
}

// supersedes reports whether the request may take the place of what it
// displaces. A session's last exchange is provisional until the client goes on
// from it: it may have been retried, or may have been a side request. To take
// back a person's answered words is an edit, and forks.
func (a *arrival) supersedes(m *match) bool {
	v, displaced := m.view, m.Displaced
	if h := v.Surface.Handoff(); h != nil && h.Checkpoint != nil && max(h.Replaces.Last, h.Checkpoint.Through) > m.Last() {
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
		onlyInjected = onlyInjected && (e.IsNote() || e.Kind == conversation.KindClientOnly)
	}
	if !answered {
		return onlyInjected || !v.serving
	}
	return onlyInjected || v.latest != nil && v.latest.Tools.Raw != a.request.Tools.Raw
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
