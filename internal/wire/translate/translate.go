// Package translate carries a finished request to a server that speaks another
// dialect, and its reply back, from raw JSON to raw JSON. Chat Completions is
// the hub: each other dialect is translated only to and from it.
package translate

import "net/http"

// A Bridge serves one request. Its errors and warnings quote no conversation text.
type Bridge interface {
	// Request translates a body, always to the same bytes. Dropped names what
	// could not be expressed. What cannot be dropped without changing the answer
	// is refused by name.
	Request(body string) (translated string, dropped []string, err error)
	// Reply changes the server's response, whether a stream, a whole reply or an
	// error, into one of the client's dialect. A stream is translated as it is read.
	Reply(resp *http.Response)
}
