package sidecar

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

// heed has r hand off if the shell or the console has asked for it, and reports whether they have.
func (sc *sidecar) heed(ctx context.Context, s *mirror, r *session.Request) bool {
	stored, err := sc.store.Session(ctx, s.ID())
	if err != nil || !stored.CompactRequested || s.heedless {
		return false
	}
	r.Manual, r.Focus = true, cmp.Or(r.Focus, stored.CompactFocus)
	return true
}

// heeded clears the request for a handoff, and stores why there was none.
func (sc *sidecar) heeded(ctx context.Context, s *mirror, plan compact.Plan) {
	stored, err := sc.store.Session(ctx, s.ID())
	if err == nil {
		err = sc.store.Append(ctx, s.ID(), store.Change{Head: stored.Head, Compacted: true, CompactFailure: plan.Shortfall()})
	}
	if err != nil && ctx.Err() == nil {
		s.heedless = true
		sc.log.Warn("cannot clear a request for a handoff, so only /compact asks for another", "session", s.ID(), "error", err)
	}
}
