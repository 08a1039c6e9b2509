package route

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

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

// unmask gives status 404 to LM Studio's answer for a route that it lacks, which comes with 200.
func unmask(resp *http.Response) {
	const opening, longest = `{"error":"Unexpected endpoint`, 512
	if resp.StatusCode != http.StatusOK || resp.ContentLength <= 0 || resp.ContentLength > longest {
		return
	}
	body := bufio.NewReader(resp.Body)
	if start, _ := body.Peek(len(opening)); string(start) == opening { // what is shorter is something else
		resp.StatusCode = http.StatusNotFound
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
}

// A route that exists answers 404 too, of a model or a stored item that does not.
var aboutResource = regexp.MustCompile(`(?i)model|deployment|\bid\b`)

func (r *Refusal) missingRoute() bool {
	switch r.Status {
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	case http.StatusNotFound:
		e := wire.ReadError(string(r.Body))
		page := strings.HasPrefix(e.Text("message"), "<")
		return page || !aboutResource.MatchString(e.Text("code")+" "+e.Text("message"))
	}
	return false
}
