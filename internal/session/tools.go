package session

import (
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/wire"
)

// Offer returns the history tools that a window, or an unknown one, has room
// for. The events are the conversation, for the instructions that open it.
func (e Envelope) Offer(window int, events []*conversation.Event) []wire.Tool {
	if window == 0 {
		return history.All()
	}
	if reply := slices.IndexFunc(events, func(e *conversation.Event) bool { return e.Role == conversation.Assistant }); reply >= 0 {
		events = events[:reply]
	}
	opening := conversation.Snapshot{Standing: conversation.StandingIn(events)}
	return history.Offered(window - e.System - e.Tools - opening.Fixed())
}

// withTools gives a request the history tools that it is to have. The list is
// part of the cached prefix, so it stays as it was while the client's does.
func (s *Session) withTools(r Request, window int) Request {
	if !r.AddsTools {
		return r
	}
	all, k := history.All(), s.knows(r.Model)
	if n := k.last.HistoryTools; n > 0 && (k.clientTools == 0 || k.clientTools == r.Tools) {
		r.HistoryTools = all[:min(n, len(all))]
	} else {
		r.HistoryTools = r.Offer(window, r.Transcript)
	}
	return r
}

// reconsiderTools chooses anew at a handoff, when the prefix moves anyway. The
// list grows only if the request stays under the trigger.
func (r Request) reconsiderTools(window int, plan compact.Plan) Request {
	if !r.AddsTools || plan.Handoff() == nil {
		return r
	}
	next := r
	next.HistoryTools = r.Offer(window, r.Transcript)
	if growth := next.allTools() - r.allTools(); growth > 0 && plan.After+2*growth >= plan.Budget.Trigger {
		return r
	}
	return next
}

// Allowance returns the estimated tokens that each of the lookups in the reply
// to p may give back. P is nil if it is not known.
func (p *Prompt) Allowance(lookups int) int {
	if p == nil {
		p = new(Prompt)
	}
	return p.meter.Estimate(history.ResultTokens(p.Plan.Budget.Room)) / max(1, lookups)
}
