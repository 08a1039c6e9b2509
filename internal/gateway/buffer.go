package gateway

import (
	"bytes"
	"errors"
	"net/http"
	"sync"
	"unsafe"
)

// A buffer holds a request's body until that is parsed, and then serves another.
// Allocating one afresh costs more than the rest that is done for a long history.
type buffer struct{ bytes.Buffer }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// read returns a request's body, which is valid until the buffer is next used.
// Dialects copy whatever they keep. It sets r's length, which a chunked request lacks.
func (b *buffer) read(w http.ResponseWriter, r *http.Request, most int64) (string, error) {
	if r.ContentLength > most {
		return "", errTooLarge
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", &problem{http.StatusUnsupportedMediaType, "invalid_request", "the request body is compressed: turn that off in the client"}
	}
	const nextTurns = 16 << 10
	b.Reset()
	b.Grow(int(r.ContentLength) + nextTurns)
	_, err := b.ReadFrom(http.MaxBytesReader(w, r.Body, most))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", errTooLarge
	} else if err != nil {
		return "", &problem{http.StatusBadRequest, "invalid_request", "cannot read the request: " + err.Error()}
	}
	r.ContentLength = int64(b.Len())
	return unsafe.String(unsafe.SliceData(b.Bytes()), b.Len()), nil
}
