package fakemodel

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// A Reply is what a Script has the server do. Text that exceeds the request's
// cap, or the window, is cut short.
type Reply struct {
	Text, Thinking string
	// Calls get an ID if they have none.
	Calls []ToolCall
	// Capped ends the reply as if at the output limit.
	Capped bool
	// Prompt, if not 0, is reported in place of the prompt's true size.
	Prompt int

	// Status, if not 0, makes the reply an error with Text for its message.
	Status int
	Header http.Header
	Fault  Fault
}

// A Fault is a way to break a reply.
type Fault int

// The faults. All but Reset and CloseAfter strike in the middle of the reply.
const (
	_ Fault = iota
	// Reset drops the connection before the status.
	Reset
	// Tear drops it within an event.
	Tear
	// Stall sends nothing more until the client leaves.
	Stall
	// ErrorEvent ends a stream with an error.
	ErrorEvent
	// CloseAfter drops the connection after a whole reply that promised to keep
	// it alive, as llama-server does after a stream.
	CloseAfter
)

// Usage is a server's count for one call. Prompt includes Cached.
type Usage struct{ Prompt, Cached, Output int }

// An answer is a reply, ready to be spelt in a dialect.
type answer struct {
	Message
	Usage
	request *Request
	id      string
	capped  bool
}

func (o Options) answer(c Call, r Reply, n int) answer {
	a := answer{request: c.Request, id: strconv.Itoa(n), capped: r.Capped}
	a.Message = Message{Role: Assistant, Text: r.Text, Calls: slices.Clone(r.Calls)}
	for i, call := range a.Calls {
		a.Calls[i] = ToolCall{cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", n, i)), call.Name, cmp.Or(call.Arguments, "{}")}
		if c.Dialect == OllamaChat {
			a.Calls[i].ID = call.Name
		}
	}
	if o.Thinking && r.Thinking == "" {
		r.Thinking = fmt.Sprintf("Thought %d.", n)
	}
	if r.Thinking != "" {
		a.Thoughts = []Thought{{r.Thinking, sign(c.Request, len(c.Messages), r.Thinking)}}
		if o.UnboundThinking {
			a.Thoughts[0].Signature = fmt.Sprintf("00000000-0000-4000-8000-%012d", n)
		}
	}
	if a.serverResult = c.openServerUse; o.ServerTools && len(a.Calls) > 0 {
		a.serverUse = "srvtoolu_" + a.id
	}
	if c.Overflow {
		c.Prompt = o.Window / 2
	}
	limit := min(cmp.Or(c.Cap, o.Window), o.Window-c.Prompt)
	a.Usage = Usage{Prompt: cmp.Or(r.Prompt, c.Prompt), Cached: c.Cached, Output: o.tokens(r.Thinking + r.Text)}
	if a.Output > limit {
		text := []rune(a.Text)
		a.Text, a.Calls, a.Output, a.capped = string(text[:len(text)*limit/a.Output]), nil, limit, true
	}
	return a
}

// stop picks a dialect's word for why the answer ended.
func (a answer) stop(done, calls, capped string) string {
	switch {
	case a.capped:
		return capped
	case len(a.Calls) > 0:
		return calls
	}
	return done
}

// halves splits text for streaming.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, isEmpty)
}

func (r Reply) send(w http.ResponseWriter, a answer) {
	d := a.request.Dialect
	maps.Copy(w.Header(), r.Header)
	if r.Status != 0 {
		writeJSON(w, r.Status, d.errorBody(r.Text))
		return
	}
	kind, parts := "application/json", halves(marshal(d.codec().whole(a)))
	if a.request.Stream {
		kind, parts = d.streamType(), d.codec().events(a)
	}
	w.Header().Set("Content-Type", kind)
	// The middle is after the first piece of text, in every dialect.
	middle := len(parts) / 2
	if first := slices.IndexFunc(parts, isTextDelta); a.request.Stream && first >= 0 {
		middle = first + 1
	}
	switch r.Fault {
	case Reset:
		panic(http.ErrAbortHandler)
	case Tear:
		writeParts(w, append(parts[:middle], parts[middle][:len(parts[middle])/2])...)
		panic(http.ErrAbortHandler)
	case Stall:
		writeParts(w, parts[:middle]...)
		<-a.request.Gone
	case ErrorEvent:
		writeParts(w, append(parts[:middle], d.errorEvent(d.errorBody("the model crashed")))...)
	case CloseAfter:
		sendAndClose(w, kind, parts)
	default:
		writeParts(w, parts...)
	}
}

func sendAndClose(w http.ResponseWriter, kind string, parts []string) {
	conn, out, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	fmt.Fprintf(out, "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nKeep-Alive: timeout=5\r\nTransfer-Encoding: chunked\r\n\r\n", kind)
	for _, part := range append(parts, "") {
		fmt.Fprintf(out, "%x\r\n%s\r\n", len(part), part)
	}
	_ = out.Flush() // as in writeParts
}

func (d Dialect) writeEvents(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", d.streamType())
	writeParts(w, events...)
}

// writeParts ignores errors: a client is free to leave.
func writeParts(w http.ResponseWriter, parts ...string) {
	for _, part := range parts {
		_, _ = io.WriteString(w, part)
		_ = http.NewResponseController(w).Flush()
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, marshal(body)) // as in writeParts
}
