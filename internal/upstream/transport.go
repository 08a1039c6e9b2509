package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	idleTimeout = 10 * time.Minute // a long prefill on a CPU is silent for minutes
)

// ErrIdle means that the server sent nothing for too long.
var ErrIdle = errors.New("the server sent nothing for 10 minutes")

// Post sends a body, given in pieces, to a path, which may end in a query. It
// follows no redirect and has no deadline but [ErrIdle]. The caller closes the
// response body.
func (s *Server) Post(ctx context.Context, path string, header http.Header, body ...string) (*http.Response, error) {
	return s.send(ctx, http.MethodPost, path, header, body...)
}

func (s *Server) send(ctx context.Context, method, path string, header http.Header, body ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.URL(path).String(), nil)
	if err != nil {
		return nil, fmt.Errorf("upstream %s: %w", s, err)
	}
	setBody(req, body)
	if header != nil {
		req.Header = header.Clone()
	}
	// These describe the client's connection and body, not ours.
	for _, name := range []string{
		"Accept-Encoding", "Connection", "Expect", "Keep-Alive",
		"Proxy-Authorization", "Proxy-Connection", "Te", "Upgrade",
	} {
		req.Header.Del(name)
	}
	if req.ContentLength > 0 && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	// Servers drop idle connections within seconds. An empty key is not sent,
	// but lets net/http resend a request that met one as it closed.
	if req.Header.Get("Idempotency-Key") == "" {
		req.Header["Idempotency-Key"] = nil
	}
	reused := false
	req = req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = c.Reused }}))
	for {
		resp, err := s.transport.RoundTrip(req)
		// It does not if it was still writing the body. Each try uses up an idle connection.
		if failed, ok := errors.AsType[*net.OpError](err); !ok || !reused || failed.Op == "dial" || req.GetBody == nil {
			return resp, err
		}
		req = req.Clone(req.Context())
		req.Body, _ = req.GetBody() // it cannot fail
	}
}

// A transport adds the base URL's credentials and query to each request,
// times out on inactivity, and names the server in its errors.
type transport struct {
	address address
	pool    *http.Transport
}

func newTransport(a address) *transport {
	pool := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * dialTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     90 * time.Second,
		ReadBufferSize:      16 << 10,
		DisableCompression:  true,
	}
	if !a.local() {
		pool.Proxy = http.ProxyFromEnvironment
	}
	return &transport{address: a, pool: pool}
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(idleTimeout, func() { cancel(ErrIdle) })
	resp, err := t.pool.RoundTrip(t.authorize(req.WithContext(ctx)))
	timer.Stop()
	if err != nil {
		defer cancel(nil)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("upstream %s: %w", t.address, interruption(ctx))
		}
		return nil, fmt.Errorf("cannot reach upstream %s: %w", t.address, err)
	}
	// A redirect may repeat the base URL's query, which is not for the client.
	if target, _, ok := strings.Cut(resp.Header.Get("Location"), "?"); ok && t.address.query != "" {
		resp.Header.Set("Location", target)
	}
	body := &watchedBody{ReadCloser: resp.Body, ctx: ctx, cancel: cancel, timer: timer}
	if w, upgraded := resp.Body.(io.Writer); upgraded {
		resp.Body = struct {
			io.ReadCloser
			io.Writer
		}{body, w}
	} else {
		resp.Body = body
	}
	return resp, nil
}

// authorize applies the base URL's secrets at the last moment, so that no URL
// that a caller could print holds them. They win over the client's key, since
// agents send one even where none is needed.
func (t *transport) authorize(req *http.Request) *http.Request {
	a := t.address
	if a.user == nil && a.query == "" {
		return req
	}
	req = req.Clone(req.Context())
	if a.user != nil {
		password, _ := a.user.Password()
		req.SetBasicAuth(a.user.Username(), password)
	}
	req.URL.RawQuery = a.withQuery(req.URL.RawQuery)
	return req
}

// interruption tells our timeout from the caller's cancellation.
func interruption(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), ErrIdle) {
		return ErrIdle
	}
	return ctx.Err()
}

// A watchedBody runs the idle timer only during Read: a slow reader is not a
// silent server.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(idleTimeout)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		err = interruption(b.ctx)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
