// Package handoff lets an agent written in Go work without end on a model with a
// small window. It is the gateway of `handoff serve`, inside your process.
//
// Give your SDK an [http.Client] whose Transport is a [Gateway], and go on
// sending the whole conversation each time. The gateway logs it, compacts what
// the model is sent, and answers the model's searches of its history. Sessions
// are kept in a data folder, which the handoff command can read at the same time.
package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// Options adjust a [Gateway]. All other settings come from config.yaml in the
// data folder, if there is one.
type Options struct {
	// Upstream is the model server's base URL, with or without /v1. If empty, it
	// is upstreams.default.url.
	Upstream string
	// Window, if not 0, gives the model's context window in tokens, or lowers the
	// one that the server reports.
	Window int
	// Workspace groups the sessions that the model may search. It is a project's
	// folder or any name. If empty, it is "default".
	Workspace string
	// Logger gets no conversation text and no credentials. If nil, nothing is logged.
	Logger *slog.Logger
}

// A Gateway stands between an agent and its model server. It is both an
// [http.RoundTripper] and an [http.Handler], and is safe for concurrent use.
type Gateway struct {
	handler *gateway.Gateway
	routes  route.Table
	store   *store.Store

	// closing ends the requests in progress.
	closing  context.Context
	stop     context.CancelFunc
	mu       sync.Mutex // orders requests.Add and stop
	requests sync.WaitGroup
	release  func() error
}

var errClosed = errors.New("handoff: the gateway is closed")

// Open returns a gateway on the data folder dir, which it creates if need be.
// It does not contact the server. The context bounds only the opening.
func Open(ctx context.Context, dir string, o Options) (*Gateway, error) {
	g, err := open(ctx, dir, o)
	if err != nil {
		return nil, fmt.Errorf("handoff: %w", err)
	}
	return g, nil
}

func open(ctx context.Context, dir string, o Options) (*Gateway, error) {
	if dir == "" {
		return nil, errors.New("no data folder is named")
	}
	if o.Window < 0 {
		return nil, fmt.Errorf("a window of %d tokens is negative", o.Window)
	}
	log, settings := cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), filepath.Join(dir, "config.yaml")
	cfg, err := config.Load(settings, false)
	if err != nil {
		return nil, err
	}
	if cfg.SetUpstream(o.Upstream); cfg.Upstreams[config.DefaultUpstream].URL == "" {
		return nil, errors.New("no model server: set Options.Upstream, or upstreams.default.url in " + settings)
	}
	g := new(Gateway)
	if g.routes, err = route.NewTable(cfg, o.Window, log); err != nil {
		return nil, err
	}
	if g.store, err = store.Open(ctx, dir, dialects.Read); err != nil {
		g.routes.Close()
		return nil, err
	}
	g.handler = gateway.New(gateway.Options{
		Config: config.Follow(settings, cfg, log).Config, Routes: g.routes, Store: g.store, Log: log,
		Workspace: store.Workspace(cmp.Or(o.Workspace, "default")),
	})
	g.closing, g.stop = context.WithCancel(context.Background())
	g.release = sync.OnceValue(func() error {
		g.requests.Wait()
		g.handler.Close()
		g.routes.Close()
		return g.store.Close()
	})
	return g, nil
}

// ServeHTTP serves the model routes of `handoff serve`, and passes others on to
// the server. It has no console, and checks nobody's right to call it.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, end, err := g.begin(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer end()
	g.handler.ServeHTTP(w, r.WithContext(ctx))
}

// begin counts a request as in progress until end is called. Its context also
// ends when the gateway is closed.
func (g *Gateway) begin(parent context.Context) (ctx context.Context, end func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing.Err() != nil {
		return nil, nil, errClosed
	}
	g.requests.Add(1)
	ctx, cancel := context.WithCancelCause(parent)
	detach := context.AfterFunc(g.closing, func() { cancel(errClosed) })
	return ctx, func() {
		detach()
		cancel(nil)
		g.requests.Done()
	}, nil
}

// Close ends the requests and summaries in progress, and closes the data folder.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	return g.release()
}
