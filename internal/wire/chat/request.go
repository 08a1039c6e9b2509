// Package chat is the OpenAI Chat Completions dialect.
package chat

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Name is the dialect's name in settings and in the store.
const Name = "chat"

// Dialect implements wire.Dialect.
type Dialect struct{}

// Name implements wire.Dialect.
func (Dialect) Name() string { return Name }

// Path implements wire.Dialect.
func (Dialect) Path() string { return "/v1/chat/completions" }

// StreamType implements wire.Dialect.
func (Dialect) StreamType() string { return wire.EventStream }

// Authorize implements wire.Dialect.
func (Dialect) Authorize(h http.Header, key string) { wire.Bearer(h, key) }

// ErrorBody implements wire.Dialect.
func (Dialect) ErrorBody(status int, code, message string) string {
	return wire.OpenAIError(status, code, message)
}

// The two names of the output cap.
const oldCap, newCap = "max_tokens", "max_completion_tokens"

var layout = wire.Layout{List: "messages", Read: func(raw string) ([]*conversation.Message, error) {
	m, err := Dialect{}.Read(raw)
	return []*conversation.Message{m}, err
}}

// Parse implements wire.Dialect.
func (Dialect) Parse(body string, memo *wire.Memo) (*wire.Request, error) {
	r, items, err := layout.Split(body, memo)
	if err != nil {
		return nil, err
	}
	if items == nil {
		return nil, wire.Explain(body, errors.New(`"messages" must be an array`))
	}
	for _, item := range items {
		r.Add(item.Messages[0])
	}
	r.OutputCap = cmp.Or(r.Fields.Count(newCap), r.Fields.Count(oldCap))
	r.Thinking = asksForThinking(r.Fields)
	r.Constrained = len(constraints(r.Fields)) > 0 || r.Fields.Text("tool_choice") == "none"
	r.SessionHint = r.Fields.Text("prompt_cache_key")
	return r, nil
}

// Blank implements wire.Dialect.
func (Dialect) Blank(model string) *wire.Request { return wire.Blank(model, "messages") }

// Envelope implements wire.Dialect.
func (Dialect) Envelope(r *wire.Request) string {
	return r.Fields.Only("model", "messages", "tools").Splice("messages", spell(r.System)).String()
}

// Encode implements wire.Dialect.
func (Dialect) Encode(r *wire.Request, out wire.Outgoing) wire.Body {
	fields := r.Fields
	if out.Summary {
		fields = fields.Without(constraints(fields)...).With("stream", "true")
	}
	fields = wire.WithTools(fields, r, out, toolFormat, `"none"`)
	if out.OutputCap > 0 {
		fields = withCap(fields, out)
	}
	if out.Summary || out.Turn && r.Stream {
		fields = fields.With("stream_options", fields.Object("stream_options").With("include_usage", "true").String())
	}
	if out.NoThinking {
		fields = withoutThinking(fields, out)
	} else if out.LowEffort {
		fields = withLowEffort(fields)
	}
	return fields.Splice("messages", spell(slices.Concat(r.System, out.Messages)))
}

const toolFormat = `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`

// withCap uses the client's name for the cap, or else the old one, which is all
// that some local servers know.
func withCap(fields wire.Object, out wire.Outgoing) wire.Object {
	names := fields.Has(oldCap, newCap)
	switch {
	case out.NewCapField:
		fields, names = fields.Without(oldCap), []string{newCap}
	case len(names) == 0 || out.SelfHosted:
		names = append(names, oldCap)
	}
	for _, name := range names {
		fields = fields.With(name, strconv.Itoa(out.OutputCap))
	}
	return fields
}
