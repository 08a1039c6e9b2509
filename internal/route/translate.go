package route

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/translate"
)

// hub is the dialect that every server is taken to speak.
var hub wire.Dialect = chat.Dialect{}

// A translation is what is known of the dialects that one upstream speaks.
type translation struct {
	forced *bool // by the settings
	log    *slog.Logger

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
	if _, lacking := tr.lacking.Load(t.route()); lacking || tr.forced != nil && *tr.forced {
		return hub
	}
	return t.Dialect
}

// fallback returns the dialect to try if the server has no route for d, or nil.
func (t Target) fallback(d wire.Dialect) wire.Dialect {
	if d.Name() == hub.Name() || t.Upstream.translation.forced != nil {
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

// unmask gives status 404 to LM Studio's answer for a route that it lacks, which comes with 200.
func unmask(resp *http.Response) {
	const opening, longest = `{"error":"Unexpected endpoint`, 512
	if resp.StatusCode != http.StatusOK || resp.ContentLength <= 0 || resp.ContentLength > longest {
		return
	}
	body := bufio.NewReader(resp.Body)
	if start, _ := body.Peek(len(opening)); string(start) == opening { // what is shorter is something else
		resp.StatusCode = http.StatusNotFound
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
}

// A route that exists answers 404 too, of a model or a stored item that does not.
var aboutResource = regexp.MustCompile(`(?i)model|deployment|\bid\b`)

func (r *Refusal) missingRoute() bool {
	switch r.Status {
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	case http.StatusNotFound:
		e := wire.ReadError(string(r.Body))
		page := strings.HasPrefix(e.Text("message"), "<")
		return page || !aboutResource.MatchString(e.Text("code")+" "+e.Text("message"))
	}
	return false
}

// A parcel is a request as the server gets it.
type parcel struct {
	path   string
	header http.Header
	body   wire.Body
	bridge translate.Bridge // nil unless it is translated
}

// pack spells a request in d. One that cannot be is refused with a *Refusal.
func (t Target) pack(d wire.Dialect, out wire.Outgoing) (parcel, error) {
	return t.packOver(translate.Between(t.Dialect.Name(), d.Name()), d, out)
}

func (t Target) packOver(bridge translate.Bridge, d wire.Dialect, out wire.Outgoing) (parcel, error) {
	body := t.encode(out)
	if bridge == nil {
		return parcel{path: t.Path, header: t.Header, body: body}, nil
	}
	translated, dropped, err := bridge.Request(body.String())
	if err != nil {
		message := "handoff: cannot translate the request for a server that speaks " + d.Name() + ": " + err.Error()
		return parcel{}, &Refusal{
			Status: http.StatusBadRequest,
			Header: http.Header{"Content-Type": {"application/json"}},
			Body:   []byte(t.Dialect.ErrorBody(http.StatusBadRequest, "untranslatable", message)),
		}
	}
	tr := &t.Upstream.translation
	if fresh := tr.unwarned(dropped); fresh != nil {
		tr.log.Warn("translation leaves out what the server's dialect cannot express", "upstream", t.Upstream.Name(), "dropped", strings.Join(fresh, ", "))
	}
	path := d.Path()
	if d.Name() == hub.Name() {
		path, translated = t.hubPath(), t.withHubControls(translated, out)
	}
	return parcel{path: path, header: headerFor(d, t.Header), body: wire.Body{translated}, bridge: bridge}, nil
}

// hubPath keeps a service's own prefix, such as /api/v1. The query belongs to the client's dialect.
func (t Target) hubPath() string {
	path := t.route()
	if path == t.Dialect.Path() {
		return hub.Path()
	}
	return strings.TrimSuffix(path, ownRoute(t.Dialect)) + ownRoute(hub)
}

// headerFor returns a client's header as a server of dialect d expects it.
func headerFor(d wire.Dialect, client http.Header) http.Header {
	h := client.Clone()
	for _, name := range []string{"X-Api-Key", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta"} {
		h.Del(name)
	}
	if h.Get("Authorization") == "" {
		d.Authorize(h, client.Get("X-Api-Key"))
	}
	h.Set("Content-Type", "application/json")
	return h
}
