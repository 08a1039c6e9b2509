package session

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/wire"
)

// Offer returns the history tools that a window, or an unknown one, has room
// for. The choice rests only on what opens every request, so it changes only
// when the cached prefix is lost anyway.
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

// Allowance returns the estimated tokens that each of the lookups in the reply
// to p may give back. P is nil if it is not known.
func (p *Prompt) Allowance(lookups int) int {
	if p == nil {
		p = new(Prompt)
	}
	return p.meter.Estimate(history.ResultTokens(p.Plan.Budget.Room)) / max(1, lookups)
}
