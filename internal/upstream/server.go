// Package upstream holds what we know of one model server: where its routes
// are, the window it serves, how it reports an overflow, and whose turn it is.
package upstream

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
)

// Options describe a server. Only URL is required.
type Options struct {
	Name    string
	URL     string         // with or without /v1
	Local   *bool          // nil decides by the address
	Window  int            // a limit for every model; 0 is none
	Windows map[string]int // limits by model
	Log     *slog.Logger   // nil discards

	// NoNumCtx leaves Ollama's window to Ollama, for requests that cannot name one.
	NoNumCtx bool
}

// A Server is one model server. It is safe for concurrent use.
type Server struct {
	name      string
	address   address
	local     bool
	limit     int
	limits    map[string]int
	noNumCtx  bool
	log       *slog.Logger
	transport *transport
	gate      gate
	offered   offered
	deepSeek  atomic.Bool // its model list has said so

	// Probes are shared, so they belong to the server and not to a request.
	lifetime context.Context
	stop     context.CancelFunc
	probes   sync.WaitGroup

	mu     sync.Mutex
	kind   kind
	models map[string]*modelState
}

// New checks the options. It does not contact the server.
func New(o Options) (*Server, error) {
	addr, err := parseAddress(o.URL)
	if err != nil {
		return nil, err
	}
	s := &Server{
		name:     o.Name,
		address:  addr,
		local:    addr.local(),
		limit:    o.Window,
		limits:   maps.Clone(o.Windows),
		noNumCtx: o.NoNumCtx,
		log:      o.Log,
		models:   map[string]*modelState{},
	}
	if o.Local != nil {
		s.local = *o.Local
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.transport = newTransport(addr)
	s.lifetime, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Name returns the name that the configuration gives the server.
func (s *Server) Name() string { return s.name }

// String returns the base URL, without credentials or a query.
func (s *Server) String() string { return s.address.String() }

// Local reports whether summaries and turns must take turns on this server.
func (s *Server) Local() bool { return s.local }

// URL returns the server's URL for a path as a client sent it. API routes may
// come with or without /v1; any other path is taken from the server's root.
func (s *Server) URL(path string) *url.URL { return s.address.resolve(path) }

// Transport returns the transport behind [Server.Post], for passing other
// requests through.
func (s *Server) Transport() http.RoundTripper { return s.transport }

// Close ends any probes and closes idle connections.
func (s *Server) Close() {
	s.mu.Lock() // no probe may start between stop and Wait
	s.stop()
	s.mu.Unlock()
	s.probes.Wait()
	s.Rest()
}

// Rest closes idle connections.
func (s *Server) Rest() { s.transport.pool.CloseIdleConnections() }
