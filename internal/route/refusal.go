package route

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/handoff/handoff/internal/wire"
)

// A Refusal is a server's own error. Its body may quote the conversation, so
// it is no part of the error's text.
type Refusal struct {
	// Status is 200 if the error came in place of a reply.
	Status int
	Header http.Header
	Body   []byte
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the server answered with an error (HTTP %d)", r.Status)
}

// readRefusal reads a response whose status is not 200.
func readRefusal(resp *http.Response) *Refusal {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // what did arrive is the best there is
	return &Refusal{Status: resp.StatusCode, Header: resp.Header, Body: body}
}

// AsRefusal returns the server's error in err, or nil if it holds none.
func AsRefusal(err error) *Refusal {
	if inStream, ok := errors.AsType[*wire.StreamError](err); ok {
		return &Refusal{Status: http.StatusOK, Body: []byte(inStream.Body)}
	}
	refusal, _ := errors.AsType[*Refusal](err)
	return refusal
}
