package translate

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
)

func (b *fromOllama) Reply(resp *http.Response) { restream(resp, &ollamaStream{model: b.model}) }

// An ollamaStream spells a reply as Ollama's lines. Text and reasoning pass on
// as they come, and each call once it is whole.
type ollamaStream struct {
	outbox
	model, created string
	calls          int
}

// ollamaSilence is a message that says nothing.
var ollamaSilence = wire.Members(`{"role":"assistant","content":""}`)

func (o *ollamaStream) chunk(message wire.Object) wire.Object {
	return wire.Object{}.
		With("model", wire.Marshal(o.model)).
		With("created_at", wire.Marshal(o.created)).
		With("message", message.String()).
		With("done", "false")
}

func (o *ollamaStream) send(chunk wire.Object) { o.events.WriteString(wire.LineText(chunk.String())) }

func (o *ollamaStream) begin(first wire.Object) {
	created, _ := strconv.ParseInt(first.Get("created"), 10, 64) // without a time, it is given as 0
	o.created = time.Unix(created, 0).UTC().Format(time.RFC3339)
}

func (*ollamaStream) open(*segment) {}

func (o *ollamaStream) extend(s *segment, piece string) {
	switch s.kind {
	case textSegment:
		o.send(o.chunk(ollamaSilence.With("content", piece)))
	case reasoningSegment:
		o.send(o.chunk(ollamaSilence.With("thinking", piece)))
	case callSegment:
	}
}

func (o *ollamaStream) close(s *segment) {
	if s.kind == callSegment {
		o.send(o.chunk(ollamaSilence.With("tool_calls", wire.Array(ollamaCall(s.id, o.calls, s.name, s.body.Text())))))
		o.calls++
	}
}

func (o *ollamaStream) end(finish string, u compact.Usage) {
	if finish != "length" {
		finish = "stop" // also after calls
	}
	o.send(o.chunk(ollamaSilence).
		With("done", "true").
		With("done_reason", wire.Marshal(finish)).
		With("prompt_eval_count", strconv.Itoa(u.Prompt)).
		With("eval_count", strconv.Itoa(u.Output)))
}

// failure keeps the details in the text, since one may be all that tells an overflow from a rate limit.
func (*ollamaStream) failure(_ int, e wire.Object) string {
	parts := []string{e.Text("message")}
	for _, detail := range []string{e.Text("type"), e.Text("code"), e.Object("metadata").Text("raw")} {
		if detail != "" {
			parts = append(parts, "("+detail+")")
		}
	}
	return `{"error":` + wire.Marshal(strings.Join(parts, " ")) + "}"
}

func (*ollamaStream) mediaType() string { return wire.LineStream }

func (*ollamaStream) errorEvent(body string) string { return wire.LineText(body) }
