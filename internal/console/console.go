// Package console serves the web pages on which a person sets the budget and
// sees what each handoff kept and hid. Pages are rendered here; the script only
// refreshes parts of them.
package console

import (
	"embed"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/store"
)

//go:embed assets templates zh.json
var files embed.FS

// Options are what a Console works with.
type Options struct {
	Store    *store.Store
	Settings *config.Live
	Metrics  *metrics.Counters
	// Gateway gets every request that is not the console's. It may be nil.
	Gateway http.Handler
	// ReadOnly refuses every change.
	ReadOnly bool
	// NeedsToken is set if agents must put a token in their base URL.
	NeedsToken bool
	Log        *slog.Logger
}

// A Console is an http.Handler. It trusts its callers: put a guard before it.
type Console struct {
	Options
	routes  *http.ServeMux
	history *history.Tools
	// discovered maps a modelName to the window that its server reported.
	discovered sync.Map
}

// New returns a Console.
func New(o Options) *Console {
	c := &Console{Options: o, routes: http.NewServeMux(), history: history.New(o.Store)}
	for pattern, h := range map[string]handler{
		"GET /{$}":                                c.sessions,
		"GET /console/budget":                     c.budget,
		"POST /console/budget":                    c.saveBudget,
		"GET /console/search":                     c.search,
		"GET /console/sessions/{id}/overview":     c.overview,
		"GET /console/sessions/{id}/transcript":   c.transcript,
		"GET /console/sessions/{id}/context":      c.currentContext,
		"GET /console/sessions/{id}/events/{seq}": c.eventText,
		"GET /console/sessions/{id}/continuation": c.continuation,
		"GET /console/sessions/{id}/export":       c.export,
		"GET /console/sessions/{id}/steer":        c.steering,
		"POST /console/sessions/{id}/steer":       c.steer,
		"POST /console/sessions/{id}/compact":     c.compactNow,
		"POST /console/sessions/{id}/delete":      c.delete,
		"/console/":                               func(http.ResponseWriter, *http.Request) error { return errNoPage },
	} {
		c.routes.Handle(pattern, c.handle(h))
	}
	c.routes.Handle("GET /metrics", o.Metrics)
	c.routes.Handle("GET /console/{$}", http.RedirectHandler("/", http.StatusSeeOther))
	c.routes.HandleFunc("GET /console/assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
	})
	return c
}

// contentPolicy allows the console's own files and nothing inline.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, reads := r.URL.Path, r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case reads && (path == "/" || path == "/metrics"), strings.HasPrefix(path, "/console/"):
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin") // with no-referrer, forms would send a null Origin
		h.Set("Cache-Control", "no-store")
		c.routes.ServeHTTP(w, r)
	case c.Gateway != nil:
		// A page that the upstream serves has our origin, so its scripts could read every session.
		w.Header().Set("Content-Security-Policy", "sandbox")
		c.Gateway.ServeHTTP(w, r)
	case path == "/healthz":
		_, _ = io.WriteString(w, "ok\n")
	default:
		http.Error(w, "Handoff is running its console alone. To serve an agent, start it with --upstream URL.", http.StatusNotFound)
	}
}
