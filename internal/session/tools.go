package session

import (
	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/wire"
)

// Offer returns the history tools that a window, or an unknown one, has room
// for. The events are the conversation, for what is fixed in it.
func (e Envelope) Offer(window int, events []*conversation.Event) []wire.Tool {
	if window == 0 {
		return history.All()
	}
	return history.Offered(window - e.System - e.Shown.Tokens - fixedIn(events))
}

// fixedIn returns the size of the standing instructions and live context among events.
func fixedIn(events []*conversation.Event) int {
	logged, live := conversation.SplitLive(events)
	return conversation.Snapshot{Standing: conversation.StandingIn(logged), Live: live}.Fixed()
}

// withTools gives a request the tools that it is to have. They are part of the
// cached prefix, so the history tools stay as they were while the client's do.
func (s *Session) withTools(r Request, window int) Request {
	if r.Tools.Shorten != "" {
		r.Envelope = s.group.ShowTools(r.Envelope, r.Tools, window, r.Log.History, r.AddsTools)
	}
	if !r.AddsTools {
		return r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.HistoryTools = s.tools.ours; len(s.tools.ours) == 0 || s.tools.theirs != r.Declared.Tokens {
		r.HistoryTools = r.Offer(window, r.Transcript)
	}
	return r
}

// A toolChoice is the history tools that went with a client's of some size.
type toolChoice struct {
	ours   []wire.Tool
	theirs int
}

func (s *Session) keepTools(r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = toolChoice{r.HistoryTools, r.Declared.Tokens}
}

// firstTools returns the history tools of a request that had n of them.
func firstTools(n int) []wire.Tool {
	all := history.All()
	return all[:min(n, len(all))]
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
