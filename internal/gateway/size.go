package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/store"
)

// A client sends its whole history each time, and we keep its own compactor asleep, so its
// requests only grow. They reach a limit in bytes, and the person must learn of that in time.

// headroom is how far past the limit a body is still read: to learn its session, to answer a
// command, and to let through the client's own compaction, which holds the whole history too.
const headroom = 16 << 20

// errTooLarge is for a body over the limit whose session is not known.
var errTooLarge = errors.New("the request body is too large")

// waysOut tells how to go on with a session, whose id may be empty.
func waysOut(id string) string {
	from := "`handoff run --from " + id + " -- AGENT`"
	if id == "" {
		from = "`handoff run --from ID -- AGENT` (`handoff sessions` lists the ids)"
	}
	return "The agent sends its whole history each time, and a handoff does not shorten that. To go on, use the agent's own compaction, " +
		"or start afresh on this task with " + from + ", or raise clients.maxRequestMB in Handoff's config."
}

func tooLarge(limit int, id string) *problem {
	return &problem{
		http.StatusRequestEntityTooLarge, "request_too_large",
		fmt.Sprintf("the request body is over the limit of %d MB. %s", limit>>20, waysOut(id)),
	}
}

// refuseUnread returns the problem for errTooLarge. Only the client's own id can tell the session.
func (g *Gateway) refuseUnread(ctx context.Context, who caller, limit int) *problem {
	var s store.Session
	if owner, _, err := g.Store.Owner(ctx, who.credential); err == nil && who.clientID != "" {
		s, _, _ = g.Store.Predecessor(ctx, owner, who.workspace, who.clientID) // the advice does without
	}
	p := tooLarge(limit, s.ID)
	g.Log.Error("request failed", "error", p)
	g.sizeWarning.Store(&p.message)
	return p
}

// sizeWarning is empty unless the request takes half the limit or more.
func (t *turn) sizeWarning() string {
	c := t.config.Clients
	if !c.NearLimit(t.bytes) {
		return ""
	}
	return fmt.Sprintf("The agent's requests have grown to %.1f MB, and those over %d MB are refused. %s",
		float64(t.bytes)/(1<<20), c.MaxRequestMB, waysOut(t.session.ID()))
}

// checkSize refuses a turn that is over the limit. From half the limit on, it warns at each eighth.
// The request is stored by now, so that a takeover has its last words.
func (t *turn) checkSize(ctx context.Context) error {
	g, s, limit := t.gateway, t.session, t.config.Clients.MaxRequestBytes()
	warning := t.sizeWarning()
	if t.side || warning == "" && !t.established {
		return nil
	}
	g.sizeWarning.Store(&warning)
	if t.bytes > limit {
		// A side request that is sent again goes on in its session.
		if info, err := g.Store.Session(ctx, s.ID()); err != nil || info.Relation == store.Side {
			return err
		}
		t.out.setSession(s.ID())
		return tooLarge(limit, s.ID())
	}
	eighths, before := t.bytes/(limit/8), 0
	s.locked(func() { before, s.eighths = s.eighths, eighths })
	if warning != "" && eighths > before {
		g.Log.Warn("a session nears the request limit", "session", s.ID(), "advice", warning)
	}
	return nil
}

// SizeWarning returns what a person should know if the latest conversation nears the limit, or "".
func (g *Gateway) SizeWarning() string {
	if warning := g.sizeWarning.Load(); warning != nil {
		return *warning
	}
	return ""
}
