package harness

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// An Exchange is a request and as much of its reply as the caller stayed for.
type Exchange struct {
	Path    string
	Header  http.Header // of the request
	Request []byte
	Status  int // 0 if either side left before the reply began
	Reply   []byte
}

// A Recorder is a reverse proxy that keeps what passes through it.
type Recorder struct {
	URL string

	server *httptest.Server
	proxy  *httputil.ReverseProxy

	mu        sync.Mutex
	exchanges []Exchange
}

// Record starts a Recorder in front of upstream.
func Record(t *testing.T, upstream string) *Recorder {
	t.Helper()
	target, err := url.Parse(upstream)
	if err != nil {
		t.Fatal(err)
	}
	r := &Recorder{proxy: &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.SetURL(target)
		p.Out.Close = p.In.Close
	}}}
	// llama-server closes a connection after a stream without announcing it, so a
	// request that reuses one can fail. The caller must meet that as it would
	// without the Recorder: as a connection lost before any reply.
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	r.proxy.Transport = transport
	r.proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	r.server = httptest.NewServer(http.HandlerFunc(r.forward))
	r.URL = r.server.URL
	t.Cleanup(r.server.Close)
	return r
}

// Finish waits for requests in flight, stops the Recorder, and returns its
// exchanges in the order in which they ended.
func (r *Recorder) Finish() []Exchange {
	r.server.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.exchanges
}

func (r *Recorder) forward(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))

	exchange := Exchange{Path: req.URL.Path, Header: req.Header.Clone(), Request: body}
	// Deferred, because the proxy panics to abort a reply that was cut off.
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.exchanges = append(r.exchanges, exchange)
	}()
	r.proxy.ServeHTTP(replyTee{w, &exchange}, req)
}

// replyTee copies a reply into an Exchange as it is written.
type replyTee struct {
	http.ResponseWriter
	exchange *Exchange
}

func (w replyTee) WriteHeader(status int) {
	w.exchange.Status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w replyTee) Write(p []byte) (int, error) {
	w.exchange.Reply = append(w.exchange.Reply, p...)
	return w.ResponseWriter.Write(p)
}

// Unwrap lets the proxy flush event streams.
func (w replyTee) Unwrap() http.ResponseWriter { return w.ResponseWriter }
