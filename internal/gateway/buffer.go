package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/handoff/handoff/internal/wire"
)

// A buffer holds a request's body, then the body that goes upstream, and then
// serves another request. Allocating both afresh costs more than all the rest
// that the gateway does for a long history.
type buffer struct {
	bytes.Buffer
	// writers counts the connections that may still be sending the bytes.
	writers atomic.Int32
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// read returns a request's body, which is valid until the buffer is next used.
// Dialects copy whatever they keep.
func (b *buffer) read(w http.ResponseWriter, r *http.Request) (string, error) {
	tooLarge := func() error {
		return &problem{http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf("the request body is over the limit of %d MB", wire.MaxBody>>20)}
	}
	if r.ContentLength > wire.MaxBody {
		return "", tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", &problem{http.StatusUnsupportedMediaType, "invalid_request", "the request body is compressed: turn that off in the client"}
	}
	const additions = 16 << 10 // our tools, and the next turn of this conversation
	b.Reset()
	b.Grow(int(r.ContentLength) + additions)
	_, err := b.ReadFrom(http.MaxBytesReader(w, r.Body, wire.MaxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", tooLarge()
	} else if err != nil {
		return "", &problem{http.StatusBadRequest, "invalid_request", "cannot read the request: " + err.Error()}
	}
	return unsafe.String(unsafe.SliceData(b.Bytes()), b.Len()), nil
}

// space returns the buffer's memory for an outgoing body, or nil if it is not
// free: a server may answer before it has read all that it was sent.
func (b *buffer) space() []byte {
	if b.writers.Load() != 0 {
		return nil
	}
	return b.Bytes()[:0]
}

// sending returns the context for a request whose body may be in the buffer.
func (b *buffer) sending(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { b.writers.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { b.writers.Add(-1) },
	})
}

func (b *buffer) release() {
	if b.writers.Load() == 0 {
		buffers.Put(b)
	}
}
