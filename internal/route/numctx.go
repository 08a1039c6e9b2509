package route

import (
	"context"
	"net/http"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/ollama"
	"github.com/handoff/handoff/internal/wire/translate"
)

// Enlarge raises the window on Ollama, if its own leaves too little room beside
// a fixed prompt. It returns the window, or 0 if it has not chosen one.
func (t Target) Enlarge(ctx context.Context, fixed int) int {
	if t.Request.Window > 0 {
		return 0
	}
	return t.Upstream.Enlarge(ctx, t.Request.Model, t.Header, fixed)
}

// Enlarge has no server to ask.
func (Offline) Enlarge(context.Context, int) int { return 0 }

// namesWindow reports whether t's requests reach the server with the client's own window.
func (t Target) namesWindow() bool {
	return t.Request.Window > 0 && !t.Translated()
}

// exchangeSized is like exchange, through Ollama's own API, which alone takes a
// window. It reports false if there is none to name, or the route has gone.
func (t Target) exchangeSized(ctx context.Context, out wire.Outgoing) (_ *http.Response, ok bool, _ error) {
	window := t.Upstream.NumCtx(t.Request.Model)
	if window == 0 || t.namesWindow() {
		return nil, false, nil
	}
	thinks := t.Upstream.Traits(ctx, t.Request.Model, t.Header).Thinks
	p, err := t.packOver(translate.Sized(t.Dialect.Name(), window, thinks), ollama.Dialect{}, out)
	if err != nil {
		return nil, true, err
	}
	resp, missing, err := t.deliver(ctx, p)
	if missing {
		t.Recheck(ctx) // which finds the same, and goes back to the served window
	}
	return resp, !missing, err
}
