package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
)

// OpenAIError spells an error as both of OpenAI's APIs do.
func OpenAIError(status int, code, message string) string {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return Marshal(map[string]any{"error": map[string]any{"message": message, "type": kind, "param": nil, "code": code}})
}

// ReadError returns the error object in a body of any server's making. It
// always has a message, in the server's words, since clients act on those.
func ReadError(body string) Object {
	var e Object
	if Check(body) == nil {
		e = Members(body)
	}
	if inner := e.Object("error"); inner != nil {
		e = inner
	}
	if e.Text("message") != "" {
		return e
	}
	message := cmp.Or(e.Text("error"), strings.TrimSpace(body), "the server failed without a message")
	return e.Only("type", "code").With("message", Marshal(message))
}

var badSignature = regexp.MustCompile(`(?i)invalid .?signature.? in .?thinking`)

// RefusesThinking reports whether an error body says that replayed thinking was
// signed against another prompt.
func RefusesThinking(body []byte) bool { return badSignature.Match(body) }

// ReadEvent reads the JSON object of a frame or a whole reply. If that is an
// error, it gives a *StreamError; if it is no object, malformed.
func ReadEvent(raw string, malformed error) (Object, error) {
	event, err := SplitObject(raw)
	switch {
	case err != nil || Check(raw) != nil:
		return nil, malformed
	case event.Get("error") != "" || event.Text("type") == "error" || event.Text("object") == "error":
		return nil, &StreamError{Body: raw}
	}
	return event, nil
}
