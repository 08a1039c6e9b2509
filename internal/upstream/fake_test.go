package upstream

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// routes maps a request URI to a body, which may start with a status: "503 {}".
type routes map[string]string

// A fake answers from its routes, and with 404 elsewhere.
type fake struct {
	mu     sync.Mutex
	routes routes
	seen   []seenRequest
	before func(*http.Request) // runs before each answer; set it before the first
}

type seenRequest struct {
	uri    string
	header http.Header
	body   string
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.mu.Lock()
	f.seen = append(f.seen, seenRequest{r.RequestURI, r.Header, string(body)})
	f.mu.Unlock()
	if f.before != nil {
		f.before(r)
	}
	f.mu.Lock()
	reply, ok := f.routes[r.RequestURI]
	f.mu.Unlock()
	if !ok {
		reply = `404 {"error":{"message":"not found"}}`
	}
	first, rest, _ := strings.Cut(reply, " ")
	if status, err := strconv.Atoi(first); err == nil {
		w.WriteHeader(status)
		reply = rest
	}
	_, _ = io.WriteString(w, reply)
}

func (f *fake) set(uri, reply string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.routes[uri] = reply
}

// requests returns what was asked of uri, or of any route if it is empty.
func (f *fake) requests(uri string) []seenRequest {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.seen), func(r seenRequest) bool { return uri != "" && r.uri != uri })
}

func props(tokens int) string {
	return `{"default_generation_settings":{"n_ctx":` + strconv.Itoa(tokens) + `},"total_slots":4}`
}

func newServer(tb testing.TB, o Options) *Server {
	tb.Helper()
	if o.URL == "" {
		o.URL = "http://127.0.0.1"
	}
	s, err := New(o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// piped returns a Server that speaks HTTP to h in memory, so that it can run
// on synctest's clock.
func piped(tb testing.TB, o Options, h http.Handler) *Server {
	tb.Helper()
	l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	backend := &http.Server{Handler: h}
	go func() { _ = backend.Serve(l) }()
	tb.Cleanup(func() { _ = backend.Close() })
	s := newServer(tb, o)
	s.transport.pool.DialContext = l.dial
	return s
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func newLog() (*slog.Logger, *bytes.Buffer) {
	var b bytes.Buffer
	return slog.New(slog.NewTextHandler(&b, nil)), &b
}

func wantWindow(t *testing.T, s *Server, model string, want int) {
	t.Helper()
	if got := s.Window(t.Context(), model, nil); got.Tokens != want {
		t.Fatalf("Window(%q) = %+v, want %d tokens", model, got, want)
	}
}
