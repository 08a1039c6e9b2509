// Package ollama is the dialect of Ollama's own /api/chat.
package ollama

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Name is the dialect's name in settings and in the store.
const Name = "ollama"

// Dialect implements wire.Dialect.
type Dialect struct{}

// Name implements wire.Dialect.
func (Dialect) Name() string { return Name }

// Path implements wire.Dialect.
func (Dialect) Path() string { return "/api/chat" }

// StreamType implements wire.Dialect.
func (Dialect) StreamType() string { return wire.LineStream }

// Authorize implements wire.Dialect.
func (Dialect) Authorize(h http.Header, key string) { wire.Bearer(h, key) }

// ErrorBody implements wire.Dialect. Ollama's errors have no code.
func (Dialect) ErrorBody(_ int, _, message string) string { return errorBody(message) }

func errorBody(message string) string { return `{"error":` + wire.Marshal(message) + "}" }

var layout = wire.Layout{List: "messages", Read: func(raw string) ([]*conversation.Message, error) {
	m, err := Dialect{}.Read(raw)
	return []*conversation.Message{m}, err
}}

// Parse implements wire.Dialect. A request without messages loads or unloads a model.
func (Dialect) Parse(body string, memo *wire.Memo) (*wire.Request, error) {
	r, items, err := layout.Split(body, memo)
	if err != nil {
		return nil, err
	}
	if items == nil && r.Fields.Get("messages") != "" {
		return nil, wire.Explain(body, errors.New(`"messages" must be an array`))
	}
	for _, item := range items {
		r.Add(item.Messages[0])
	}
	options, think := r.Fields.Object("options"), r.Fields.Get("think")
	r.Fields = r.Fields.With("messages", "[]")
	r.Stream = r.Fields.Get("stream") != "false"
	r.OutputCap, r.Window = options.Count("num_predict"), options.Count("num_ctx")
	r.Thinking = think != "" && think != "false"
	r.Constrained = len(constraints(r.Fields)) > 0
	return r, nil
}

// constraints names the fields that keep a model from answering in free text.
func constraints(fields wire.Object) []string {
	if fields.Get("format") == `""` {
		return nil
	}
	return fields.Has("format")
}

// Controls implements wire.Dialect.
func (Dialect) Controls(r *wire.Request) (present, dropped []string) {
	sampling := r.Fields.Object("options").Has("temperature", "top_p", "top_k", "min_p", "seed", "stop", "num_ctx")
	return append(r.Fields.Has("tools", "think"), sampling...), constraints(r.Fields)
}

// Blank implements wire.Dialect.
func (Dialect) Blank(model string) *wire.Request { return wire.Blank(model, "messages") }

// Envelope implements wire.Dialect.
func (Dialect) Envelope(r *wire.Request) string {
	return r.Fields.Only("model", "messages", "tools").Splice("messages", spell(r.System)).String()
}

// Encode implements wire.Dialect.
func (Dialect) Encode(r *wire.Request, out wire.Outgoing) wire.Body {
	fields := wire.WithTools(r.Fields, r, out, toolFormat, "null")
	if out.NoCalls { // there is no tool choice
		fields = fields.Without("tools", "tool_choice")
	}
	if out.Summary {
		fields = fields.Without("format").With("stream", "true")
	}
	if out.Summary || out.Turn { // or the server drops old messages in silence
		fields = fields.With("truncate", "false")
	}
	if out.NoThinking {
		fields = fields.With("think", "false")
	} else if out.LowEffort && fields.Text("think") != "" {
		fields = fields.With("think", `"low"`)
	}
	fields = withOption(fields, "num_ctx", r.Window)
	fields = withOption(fields, "num_predict", out.OutputCap)
	return fields.Splice("messages", spell(slices.Concat(r.System, out.Messages)))
}

const toolFormat = `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`

// withOption sets an option, unless n is 0.
func withOption(fields wire.Object, name string, n int) wire.Object {
	if n == 0 {
		return fields
	}
	return fields.With("options", fields.Object("options").With(name, strconv.Itoa(n)).String())
}
