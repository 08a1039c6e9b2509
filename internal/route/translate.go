package route

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

// hub is the dialect that every server is taken to speak.
var hub wire.Dialect = chat.Dialect{}

// A translation is what is known of the dialects that one upstream speaks.
type translation struct {
	when config.Translate
	log  *slog.Logger

	lacking sync.Map // by route
	mu      sync.Mutex
	warned  []string
}

// unwarned returns those of the names that it has not returned before.
func (tr *translation) unwarned(names []string) (fresh []string) {
	const most = 256 // clients choose the names
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, name := range names {
		if len(tr.warned) < most && !slices.Contains(tr.warned, name) {
			tr.warned, fresh = append(tr.warned, name), append(fresh, name)
		}
	}
	return fresh
}

// route returns t's path without its query.
func (t Target) route() string {
	path, _, _ := strings.Cut(t.Path, "?")
	return path
}

// spoken returns the dialect in which t's requests go to the server.
func (t Target) spoken() wire.Dialect {
	tr := &t.Upstream.translation
	if _, lacking := tr.lacking.Load(t.route()); lacking || tr.when == config.TranslateAlways {
		return hub
	}
	return t.Dialect
}

// fallback returns the dialect to try if the server has no route for d, or nil.
func (t Target) fallback(d wire.Dialect) wire.Dialect {
	if d.Name() == hub.Name() || t.Upstream.translation.when != config.TranslateAuto {
		return nil
	}
	return hub
}

// exchange sends a request in a dialect that the server speaks, and returns its
// successful response in t's. The server's own error is a *Refusal.
func (t Target) exchange(ctx context.Context, out wire.Outgoing) (*http.Response, error) {
	if resp, ok, err := t.exchangeSized(ctx, out); ok {
		return resp, err
	}
	first := t.spoken()
	resp, missing, err := t.exchangeIn(ctx, first, out)
	second := t.fallback(first)
	if !missing || second == nil {
		return resp, err
	}
	// A server that has neither route, or is failing, has shown nothing.
	resp, missing, err = t.exchangeIn(ctx, second, out)
	if refusal := AsRefusal(err); err == nil || refusal != nil && !missing && refusal.Status < http.StatusInternalServerError {
		tr := &t.Upstream.translation
		if _, known := tr.lacking.Swap(t.route(), true); !known {
			tr.log.Info("the server lacks a dialect, so requests are translated", "upstream", t.Upstream.Name(), "from", first.Name(), "to", second.Name())
		}
	}
	return resp, err
}

// exchangeIn is like exchange, in one dialect. It reports whether its route is missing.
func (t Target) exchangeIn(ctx context.Context, d wire.Dialect, out wire.Outgoing) (_ *http.Response, missing bool, _ error) {
	p, err := t.pack(d, out)
	if err != nil {
		return nil, false, err
	}
	return t.deliver(ctx, p)
}

func (t Target) deliver(ctx context.Context, p parcel) (_ *http.Response, missing bool, _ error) {
	resp, err := t.Upstream.Post(ctx, p.path, p.header, p.body...)
	if err != nil {
		return nil, false, err
	}
	unmask(resp)
	if p.bridge != nil {
		p.bridge.Reply(resp)
	}
	if resp.StatusCode == http.StatusOK {
		return resp, false, nil
	}
	defer resp.Body.Close()
	refusal := readRefusal(resp)
	return nil, refusal.missingRoute(), refusal
}
