package gateway

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// An arrival is a client's request, on its way into a session.
type arrival struct {
	caller
	dialect wire.Dialect
	request *wire.Request
	// prefixes holds the history's hash up to each message.
	prefixes []conversation.PrefixHash
	store    *store.Store
	sessions *sessions

	// owner is the credential, unless that is an alias. It is set by find, as is
	// newCredential, which means that the key may replace a known one.
	owner         string
	newCredential bool
}

func (g *Gateway) newArrival(who caller, d wire.Dialect, request *wire.Request) *arrival {
	a := &arrival{caller: who, dialect: d, request: request, store: g.Store, sessions: g.sessions}
	a.prefixes = make([]conversation.PrefixHash, len(request.Messages))
	var prefix conversation.PrefixHash
	for i, m := range request.Messages {
		prefix = prefix.Next(m)
		a.prefixes[i] = prefix
	}
	return a
}

// A match is a session that shares the start of a client's history.
type match struct {
	conversation.Alignment
	info    store.Session
	session *live
	view    view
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

// isNextStep reports whether the request goes on in the session with no reply
// that the session lacks.
func (m *match) isNextStep() bool { return m.continues && !slices.ContainsFunc(m.New, isReply) }

// find returns the session that the request belongs to or branches from, or nil
// if the conversation is new.
func (a *arrival) find(ctx context.Context) (*match, error) {
	owner, known, err := a.store.Owner(ctx, a.credential)
	if err != nil {
		return nil, err
	}
	a.owner, a.newCredential = owner, !known && !a.keyless
	// Nearly always the last reply is known, and what precedes it need not be looked up.
	lastReply := 0
	for i, m := range a.request.Messages {
		if isReply(m) {
			lastReply = i
		}
	}
	for _, from := range slices.Compact([]int{lastReply, 0}) {
		candidates, err := a.store.Matching(ctx, store.Match{
			Prefixes: a.prefixes[from:], Workspace: a.workspace, Owner: owner, ClientID: a.clientID, AnyOwner: a.newCredential,
		})
		if err != nil {
			return nil, err
		}
		if best, err := a.choose(ctx, candidates); err != nil {
			return nil, err
		} else if best != nil {
			a.owner = best.info.Owner
			return best, nil
		}
	}
	return nil, nil
}

// choose returns the candidate that shares most with the request, or nil.
func (a *arrival) choose(ctx context.Context, candidates []store.Session) (best *match, _ error) {
	for _, info := range candidates {
		switch m, err := a.compare(ctx, info); {
		case err != nil:
			return nil, err
		case !m.established() && (!m.continues || info.Owner != a.owner):
		case m.isNextStep():
			return m, nil
		case best == nil, len(m.Shared) > len(best.Shared), len(m.Shared) == len(best.Shared) && m.continues && !best.continues:
			best = m
		}
	}
	return best, nil
}

// compare relates the request to a session.
func (a *arrival) compare(ctx context.Context, info store.Session) (*match, error) {
	s := a.sessions.get(info.ID)
	v, err := s.view(ctx, info.Head)
	if err != nil {
		return nil, err
	}
	m := &match{Alignment: conversation.Align(v.transcript, a.request.Messages), info: info, session: s, view: v, relation: store.Fork}
	side := info.Relation == store.Side
	switch {
	case a.clientID != "" && info.ClientID != "" && a.clientID != info.ClientID, len(m.Shared) == 0:
	case len(m.New) > 0 && (a.sideRequest && (!side || len(m.Displaced) > 0) || repurposes(v.latest, a.request)):
		m.relation = store.Side
	case side && len(m.Displaced) > 0 && !isReply(m.Displaced[0].Message):
		// It lacks the side request's question, so it is the conversation catching up.
	default:
		m.continues = a.supersedes(m)
	}
	return m, nil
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
		onlyInjected = onlyInjected && (e.Origin == conversation.FromClient || e.Kind == conversation.KindClientOnly)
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
