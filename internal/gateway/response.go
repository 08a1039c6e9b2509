package gateway

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/wire"
)

// heartbeatAfter is how long a stream may stay silent. Until the first
// heartbeat, an error can still be sent with its own status.
const heartbeatAfter = 15 * time.Second

// A response is the answer to one client request. It sends nothing, not even
// the status, until there is something to say.
type response struct {
	w         http.ResponseWriter
	dialect   wire.Dialect
	stream    bool
	newAnswer func() wire.Answer

	// mu keeps heartbeats from coming between an answer and the wire.
	mu        sync.Mutex
	answer    wire.Answer
	heartbeat *time.Timer // nil unless streaming
	begun     bool
	unflushed bool
	closed    bool
}

func newResponse(w http.ResponseWriter, d wire.Dialect, r *wire.Request, hidden []wire.Tool) *response {
	out := &response{w: w, dialect: d, stream: r.Stream, newAnswer: func() wire.Answer { return d.NewAnswer(r, hidden) }}
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.answer = out.newAnswer(); r.Stream {
		out.heartbeat = time.AfterFunc(heartbeatAfter, out.beat)
	}
	return out
}

func (r *response) beat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.write(r.answer.Heartbeat())
		r.flush()
		r.heartbeat.Reset(heartbeatAfter)
	}
}

// close must be called before the handler returns.
func (r *response) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed = true; r.heartbeat != nil {
		r.heartbeat.Stop()
	}
}

func (r *response) setSession(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.w.Header().Set(SessionHeader, id)
}

func (r *response) write(text string) {
	if text == "" {
		return
	}
	if !r.begun {
		r.begun = true
		r.w.Header().Set("Content-Type", "application/json")
		if r.stream {
			r.w.Header().Set("Content-Type", r.dialect.StreamType())
			r.w.Header().Set("Cache-Control", "no-cache")
		}
	}
	r.unflushed = true
	_, _ = io.WriteString(r.w, text) // if the client has left, the request's context says so
}

func (r *response) flush() {
	if r.unflushed && r.stream {
		r.unflushed = false
		_ = http.NewResponseController(r.w).Flush() // as in write
		r.heartbeat.Reset(heartbeatAfter)
	}
}

// adopt passes on a server's headers, but for those about its own connection and bytes.
func (r *response) adopt(h http.Header) {
	for name, values := range h {
		switch name {
		case "Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Upgrade", "Content-Length", "Content-Encoding", SessionHeader:
		default:
			r.w.Header()[name] = values
		}
	}
}

// copyRound passes one round on to the client. It holds the lock except while
// it waits for the server, and flushes before each wait, and before the store's.
func (r *response) copyRound(resp *http.Response) (wire.Round, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.flush()
	r.adopt(resp.Header)
	body := resp.Body
	resp.Body = io.NopCloser(readerFunc(func(p []byte) (int, error) {
		r.flush()
		r.mu.Unlock()
		defer r.mu.Lock()
		return body.Read(p)
	}))
	return wire.ReadRound(resp, r.answer, wire.Limit{}, r.write)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// restart forgets a first round that the client has not seen. A stream's answer
// does that by itself, and may have sent heartbeats to remember.
func (r *response) restart(rounds int) {
	if !r.stream && rounds == 0 {
		r.answer = r.newAnswer()
	}
}

// say adds a round of the gateway's own.
func (r *response) say(text string, usage compact.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.write(r.answer.Say(text, usage))
	r.answer.End()
}

// echo returns the answer so far, as the client will send it back.
func (r *response) echo() *conversation.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.answer.Echo()
}

func (r *response) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.write(r.answer.Finish())
}

// fail ends the response with an error. A server's own is passed on as it came.
func (r *response) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	refusal := route.AsRefusal(err)
	switch {
	case refusal == nil && !r.begun:
		writeError(r.w, r.dialect, err)
	case refusal == nil:
		r.write(r.answer.Fail(problemOf(err).body(r.dialect)))
	case r.begun || r.stream && refusal.Status == http.StatusOK:
		r.write(r.answer.Fail(string(refusal.Body)))
	default:
		r.adopt(refusal.Header)
		r.w.WriteHeader(refusal.Status)
		_, _ = r.w.Write(refusal.Body) // as in write
	}
}
