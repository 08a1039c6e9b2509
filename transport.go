package handoff

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// RoundTrip answers a request that is addressed to the upstream, and streams
// the reply as it comes. It refuses a request for any other host or base path,
// whose key was not meant for this server. Errors of the model server and of the
// gateway are responses, in the request's own dialect.
func (g *Gateway) RoundTrip(req *http.Request) (*http.Response, error) {
	in, err := g.incoming(req)
	var end func()
	var ctx context.Context
	if err == nil {
		ctx, end, err = g.begin(req.Context())
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must
		}
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	body, pipe := io.Pipe()
	w := &pipedResponse{header: http.Header{}, body: pipe, begun: make(chan *http.Response, 1)}
	go func() {
		defer end()
		defer in.Body.Close()
		defer context.AfterFunc(ctx, func() { pipe.CloseWithError(context.Cause(ctx)) })()
		err := g.serve(w, in.WithContext(ctx))
		if ctx.Err() == nil {
			w.WriteHeader(http.StatusOK)
		}
		close(w.begun)
		pipe.CloseWithError(cmp.Or(context.Cause(ctx), err))
	}()
	resp, ok := <-w.begun
	if !ok {
		defer hangUp()
		return nil, context.Cause(ctx)
	}
	resp.Request, resp.Body = req, responseBody{body, hangUp}
	return resp, nil
}

// serve runs the handler as an http.Server would, and reports a reply that broke
// off. A ReverseProxy tells of that by a panic, and only if it sees a server.
func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		switch p := recover(); p {
		case nil:
		case http.ErrAbortHandler:
			err = io.ErrUnexpectedEOF
		default:
			panic(p)
		}
	}()
	g.handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), http.ServerContextKey, new(http.Server))))
	return nil
}

// incoming returns req as a gateway that stood in for the upstream would get it.
func (g *Gateway) incoming(req *http.Request) (*http.Request, error) {
	const route = "/models" // any route shows where the server's API begins
	upstream := g.routes.Default()
	root, api := upstream.URL("/"), strings.TrimSuffix(upstream.URL("/v1"+route).Path, route)
	rest, under := strings.CutPrefix(req.URL.Path, root.Path)
	if req.URL.Scheme != root.Scheme || !strings.EqualFold(req.URL.Host, root.Host) || !under {
		return nil, fmt.Errorf("handoff: the request to %s://%s is not for the upstream, %s: give both the same base URL",
			req.URL.Scheme, req.URL.Host, upstream)
	}
	if apiRest, ok := strings.CutPrefix(req.URL.Path, api+"/"); ok {
		rest = "v1/" + apiRest
	}
	in := req.Clone(req.Context())
	in.URL.Path, in.URL.RawPath = "/"+rest, ""
	in.Body = cmp.Or[io.ReadCloser](in.Body, http.NoBody)
	if in.ContentLength == 0 && in.Body != http.NoBody {
		in.ContentLength = -1 // a client says "unknown" with 0, and a server with -1
	}
	return in, nil
}

// A pipedResponse hands a handler's response to a reader in the same process.
type pipedResponse struct {
	header http.Header
	body   io.Writer
	// begun gets the response, without its body, once the status is known.
	begun chan *http.Response
	sent  bool
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	if w.sent || status < http.StatusOK {
		return
	}
	w.sent = true
	w.begun <- &http.Response{
		StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header.Clone(), ContentLength: -1,
	}
}

func (w *pipedResponse) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(p)
}

// Flush implements http.Flusher. A pipe holds nothing back but the status.
func (w *pipedResponse) Flush() { w.WriteHeader(http.StatusOK) }

// A responseBody ends its request when it is closed.
type responseBody struct {
	io.ReadCloser
	hangUp context.CancelFunc
}

func (b responseBody) Close() error {
	b.hangUp()
	return b.ReadCloser.Close()
}
