package translate

import (
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

const longestError = 1 << 20

// restream replaces a Chat Completions response with the events that s spells.
// A whole reply becomes a stream too, since a wire.Answer makes of either what
// its client asked for.
func restream(resp *http.Response, s speller) {
	source := http.MaxBytesReader(nil, resp.Body, wire.MaxBody)
	streamed := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
	frames := wire.Frames(source)
	if !streamed || resp.StatusCode != http.StatusOK {
		most := int64(wire.MaxBody + 1) // so that source reports the excess
		if resp.StatusCode != http.StatusOK {
			most = longestError
		}
		raw, err := io.ReadAll(io.LimitReader(source, most))
		body := strings.TrimSpace(string(raw))
		if resp.StatusCode = statusOf(resp.StatusCode, body); resp.StatusCode != http.StatusOK {
			source.Close() // what did arrive is the best there is
			resp.Header.Set("Content-Type", "application/json")
			resp.Body = io.NopCloser(strings.NewReader(s.failure(resp.StatusCode, serverError(body))))
			return
		}
		frames = wholeFrame(body, err)
	}
	resp.Header.Set("Content-Type", s.mediaType())
	next, stop := iter.Pull2((&completion{speller: s}).events(frames))
	resp.Body = &pulledBody{next: next, stop: stop, source: source}
}

// statusOf returns the status that a whole reply deserves. OpenRouter sends
// errors under 200, which other dialects' clients would take for replies.
func statusOf(status int, body string) int {
	if status != http.StatusOK || wire.Members(body).Get("error") == "" {
		return status
	}
	if code := wire.ReadError(body).Count("code"); code/100 == 4 || code/100 == 5 {
		return code
	}
	return http.StatusBadGateway
}

// serverError returns the error object in a body. Gemini wraps it in an array.
func serverError(body string) wire.Object {
	if wrapped := wire.Elements(body); len(wrapped) == 1 {
		body = wrapped[0]
	}
	return wire.ReadError(body).Without("object")
}

// wholeFrame reads a reply that is not streamed as a stream of one chunk.
func wholeFrame(body string, err error) iter.Seq2[wire.Frame, error] {
	return func(yield func(wire.Frame, error) bool) {
		if yield(wire.Frame{Data: body}, err) {
			yield(wire.Frame{Data: "[DONE]"}, nil)
		}
	}
}

// events translates a stream. One that is cut short is left without an end.
func (c *completion) events(frames iter.Seq2[wire.Frame, error]) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		done := false
		for frame, err := range frames {
			// Reading on to the end keeps the connection.
			if done = done || frame.Data == "[DONE]"; !done && err == nil && frame.Data != "" {
				err = c.take(frame.Data)
			}
			if failed, ok := errors.AsType[*wire.StreamError](err); ok {
				yield(c.errorEvent(c.failure(http.StatusInternalServerError, serverError(failed.Body))), nil)
				return
			}
			if !yield(c.flush(), err) || err != nil {
				return
			}
		}
		if c.begun && (done || c.finish != "") {
			c.conclude()
			yield(c.flush(), nil)
		}
	}
}

// A pulledBody translates no further than it is read.
type pulledBody struct {
	next   func() (string, error, bool)
	stop   func()
	source io.Closer
	unread string
	err    error
}

func (b *pulledBody) Read(p []byte) (int, error) {
	for b.unread == "" {
		if b.err != nil {
			return 0, b.err
		}
		var more bool
		if b.unread, b.err, more = b.next(); !more {
			b.err = io.EOF
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *pulledBody) Close() error {
	b.stop()
	return b.source.Close()
}
