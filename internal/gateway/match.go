package gateway

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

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
