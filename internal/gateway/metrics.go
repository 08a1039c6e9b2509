package gateway

import (
	"log/slog"

	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/session"
)

// observePlan logs and counts a plan that has been committed.
func (g *Gateway) observePlan(id string, prompt *session.Prompt) {
	plan := prompt.Plan
	if plan.Waited > 0 {
		g.Metrics.Wait(plan.Waited)
	}
	h := plan.Handoff()
	if h == nil {
		if plan.Failure != nil {
			g.Metrics.Handoff(metrics.Abandoned)
		}
		return
	}
	g.Log.Info("handoff", "session", id, "seq", h.Seq, slog.Any("", plan))
	g.Metrics.Handoff(metrics.HandoffOutcome(h.Checkpoint.Method))
}

// saving returns by how much a prompt was smaller than the client's.
func (t *turn) saving(prompt *session.Prompt) int {
	r := t.target.Request
	whole := r.SystemTokens() + r.Tools.Tokens
	for _, m := range r.Messages {
		whole += m.Tokens
	}
	return t.session.Tokens(r.Model, whole-prompt.Record.Estimate)
}
