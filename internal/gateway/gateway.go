// Package gateway stands between an agent and its model server. The agent sends
// its whole history each time; the gateway logs what is new, and sends the
// session's surface on in the same dialect.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// SessionHeader names the session in every reply to a conversation.
const SessionHeader = "X-Handoff-Session"

// Options are what a Gateway works with.
type Options struct {
	// Config returns the settings in force. It is called for every request.
	Config func() *config.Config
	// Routes must have a default upstream.
	Routes route.Table
	Store  *store.Store
	// Log gets no conversation text and no credentials.
	Log *slog.Logger
	// Metrics may be nil.
	Metrics *metrics.Counters
	// Workspace is for requests without a /w/NAME prefix.
	Workspace string
	// Agent is recorded for sessions whose requests do not show what program sent them.
	Agent string
	// Shell is set if the agent can run `handoff search` and `handoff read` on its session.
	Shell bool
	// Personal is set if every caller is the person who has the data folder. The history tools
	// then see the workspace's imported and DSH sessions too.
	Personal bool
	// Takeover may be nil.
	Takeover *Takeover
	// OnMain, if set, is called before each round of an agent's main session, one call at a time.
	OnMain func(MainSession)
}

// A Gateway is an http.Handler. Routes that it does not know pass through.
type Gateway struct {
	Options
	endpoints []*endpoint
	sessions  *sessions
	streaks   streaks
	history   *history.Tools
	main      mainTracker
	// unfollowed warns of a conversation on a route that we do not know.
	unfollowed  sync.Once
	sizeWarning atomic.Pointer[string]

	stop       context.CancelFunc
	background sync.WaitGroup
}

// An endpoint is a dialect's route.
type endpoint struct {
	wire.Dialect
	memo wire.Memo
}

// New returns a Gateway, which must be closed.
func New(o Options) *Gateway {
	ctx, stop := context.WithCancel(context.Background())
	g := &Gateway{Options: o, stop: stop, history: history.New(o.Store)}
	record := session.Recorder(o.Store, o.Log)
	group := &session.Group{Log: o.Log, Report: func(purpose, id string, a compact.Attempt) {
		o.Metrics.Usage(a.PromptTokens, a.CacheRead, a.OutputTokens)
		record(purpose, id, a)
	}}
	g.sessions = &sessions{ctx: ctx, store: o.Store, group: group, live: map[string]*live{}}
	for _, d := range dialects.All() {
		g.endpoints = append(g.endpoints, &endpoint{Dialect: d})
	}
	o.Store.ReportTo(o.Log)
	g.background.Go(func() { g.useIdleTime(ctx) })
	g.background.Go(func() { o.Store.Retain(ctx, o.maxAge) })
	return g
}

// maxAge holds retention off until a takeover has a successor, which keeps the old session.
func (o Options) maxAge() time.Duration {
	if o.Takeover != nil && o.Takeover.Successor() == "" {
		return 0
	}
	return o.Config().Retention.MaxAge
}

// Close aborts the summaries in progress. Call it once requests have drained.
func (g *Gateway) Close() {
	g.stop()
	g.background.Wait()
	for _, s := range g.sessions.all() {
		s.Close()
	}
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	workspace, path := g.Workspace, r.URL.Path
	if rest, ok := strings.CutPrefix(r.URL.EscapedPath(), "/w/"); ok {
		workspace, path = splitWorkspace(rest)
	}
	if path == "/healthz" {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	r = withPath(r, path)
	for _, e := range g.endpoints {
		_, rest, ok := route.Split(path, e)
		form, counts := countRoutes[apiRoute(e.Path())+rest]
		switch {
		case r.Method != http.MethodPost || !ok:
		case rest == "":
			if t := g.begin(w, r, e, e.Path(), workspace); t != nil {
				t.serve(r.Context(), w)
			}
			return
		case counts:
			if t := g.begin(w, r, e, e.Path()+rest, workspace); t != nil {
				t.serveCount(r.Context(), w, form)
			}
			return
		}
	}
	g.serveOther(w, r)
}

func withPath(r *http.Request, path string) *http.Request {
	r = r.WithContext(r.Context())
	r.URL = new(*r.URL)
	r.URL.Path, r.URL.RawPath = path, ""
	return r
}

// apiRoute lets a client's base URL have /v1 or lack it.
func apiRoute(path string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(path, "/v1"), "/v1"), "/")
}

// begin reads a request. It returns nil if that was all it took to answer it.
func (g *Gateway) begin(w http.ResponseWriter, r *http.Request, e *endpoint, apiPath, workspace string) *turn {
	redactions, err := g.Store.Redactions(r.Context())
	if err != nil {
		g.Log.Error("request failed", "error", problemOf(err))
		g.Metrics.Request(e.Name(), metrics.Failed)
		writeError(w, e, err)
		return nil
	}
	cfg := g.Config()
	limit := cfg.Clients.MaxRequestBytes()
	request, err := e.read(w, r, limit, redactions.Set)
	if errors.Is(err, errTooLarge) {
		err = g.refuseUnread(r.Context(), callerOf(r.Header, "", workspace), limit)
	}
	switch {
	case err != nil:
		g.Metrics.Request(e.Name(), metrics.Refused)
		writeError(w, e, err)
	case !followable(request):
		g.passThrough(w, r, g.Routes.ProxyFor(r, e, request.Model, apiPath), e)
	default:
		t := g.newTurn(r, cfg, e, request, workspace)
		t.arrival.redactions = redactions
		return t
	}
	return nil
}

// read masks and parses r's body. If that holds no conversation that we can follow, read
// puts it back.
func (e *endpoint) read(w http.ResponseWriter, r *http.Request, limit int, secrets secret.Set) (*wire.Request, error) {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	body, err := buf.read(w, r, int64(limit+headroom))
	if err != nil {
		return nil, err
	}
	body = secrets.JSON(body)
	request, err := e.Parse(body, &e.memo)
	if len(body) > limit && (err != nil || !followable(request)) {
		return nil, errTooLarge
	}
	if err != nil {
		if prefix, _, _ := route.Split(r.URL.Path, e); prefix == "" {
			return nil, &problem{http.StatusBadRequest, "invalid_request", "cannot read the request: " + err.Error()}
		}
		request = e.Blank("") // another API's route may end alike, as /v1/threads/ID/messages does
	}
	if !followable(request) {
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(strings.Clone(body))), int64(len(body))
	}
	return request, nil
}

func followable(r *wire.Request) bool { return !r.Opaque && len(r.Messages) > 0 }
