package upstream

import (
	"context"
	"io"
	"net"
	"net/http"
	"unsafe"
)

// A pieces is a request body that is sent from where its parts already lie.
type pieces struct{ net.Buffers }

func (*pieces) Close() error { return nil }

func setBody(req *http.Request, parts []string) {
	for _, part := range parts {
		req.ContentLength += int64(len(part))
	}
	if req.ContentLength > 0 {
		req.Body, req.GetBody = view(parts), func() (io.ReadCloser, error) { return view(parts), nil }
	}
}

func view(parts []string) *pieces {
	buffers := make(net.Buffers, len(parts))
	for i, part := range parts {
		buffers[i] = unsafe.Slice(unsafe.StringData(part), len(part)) // only ever read
	}
	return &pieces{buffers}
}

// A gatherer hands pieces to the kernel together. Left to itself, net/http
// would copy them, and wake the server for every 32 KB.
type gatherer struct{ *net.TCPConn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return gatherer{tcp}, nil
	}
	return conn, err
}

// ReadFrom looks through the limit that net/http puts on a body, as
// net.TCPConn does to find a file. For pieces that limit is their length.
func (g gatherer) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*pieces); ok {
			n, err := body.WriteTo(g.TCPConn)
			limited.N -= n
			return n, err
		}
	}
	return g.TCPConn.ReadFrom(r)
}
