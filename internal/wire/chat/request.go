// Package chat is the OpenAI Chat Completions dialect.
package chat

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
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

// Authorize implements wire.Dialect.
func (Dialect) Authorize(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

// ErrorBody implements wire.Dialect.
func (Dialect) ErrorBody(status int, code, message string) string {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return wire.Marshal(map[string]any{"error": map[string]any{"message": message, "type": kind, "param": nil, "code": code}})
}

var capFields = []string{"max_tokens", "max_completion_tokens"}

// Parse implements wire.Dialect.
func (d Dialect) Parse(body string, memo *wire.Memo) (*wire.Request, error) {
	fields, err := wire.SplitBody(body, "messages", "tools")
	if err != nil {
		return nil, err
	}
	r := &wire.Request{
		Model:       fields.Text("model"),
		Stream:      fields.Get("stream") == "true",
		Thinking:    asksForThinking(fields),
		Constrained: len(constraints(fields)) > 0 || fields.Text("tool_choice") == "none",
		SessionHint: fields.Text("prompt_cache_key"),
	}
	for _, name := range capFields {
		if n, err := strconv.ParseFloat(fields.Get(name), 64); err == nil && n >= 1 {
			r.OutputCap = int(min(n, 1<<30))
		}
	}
	if r.Tools, err = memo.Tools(fields.Get("tools"), readTools); err != nil {
		return nil, wire.Explain(body, err)
	}
	raws, err := wire.SplitArray(fields.Get("messages"))
	if err != nil {
		return nil, wire.Explain(body, errors.New(`"messages" must be an array`))
	}
	r.Messages = make([]*conversation.Message, 0, len(raws))
	for i, raw := range raws {
		read, err := memo.Messages(raw, d.readOne)
		if err != nil {
			return nil, wire.Explain(body, fmt.Errorf("messages[%d]: %w", i, err))
		}
		if read[0].Role == conversation.System && len(r.Messages) == 0 {
			r.System = append(r.System, read[0])
		} else {
			r.Messages = append(r.Messages, read[0])
		}
	}
	if r.Fields = fields.With("messages", "[]"); r.Tools.Raw != "" {
		r.Fields = r.Fields.With("tools", r.Tools.Raw)
	}
	return r, nil
}

func (d Dialect) readOne(raw string) ([]*conversation.Message, error) {
	m, err := d.Read(raw)
	return []*conversation.Message{m}, err
}

func readTools(raw string) (*wire.ToolList, error) {
	list := &wire.ToolList{Raw: raw}
	if raw == "" {
		return list, nil
	}
	var tools []struct {
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	}
	if err := wire.Unmarshal(raw, &tools); err != nil {
		return nil, fmt.Errorf("tools: %w", err)
	}
	for _, tool := range tools {
		list.Names = append(list.Names, tool.Function.Name)
	}
	if len(tools) > 0 {
		list.Tokens = tokens.Estimate(wire.Compact(raw))
	}
	return list, nil
}

// Blank implements wire.Dialect.
func (Dialect) Blank(model string) *wire.Request {
	fields := wire.Object{{Name: "model", Value: wire.Marshal(model)}, {Name: "messages", Value: "[]"}}
	return &wire.Request{Fields: fields, Model: model, Tools: &wire.ToolList{}}
}

// Envelope implements wire.Dialect.
func (Dialect) Envelope(r *wire.Request) string {
	return string(r.Fields.Only("model", "messages", "tools").Splice("messages", spell(r.System)))
}

// Encode implements wire.Dialect.
func (Dialect) Encode(r *wire.Request, out wire.Outgoing) []byte {
	fields := r.Fields
	if len(out.Tools) > 0 {
		fields = fields.With("tools", wire.Array(append(fields.Array("tools"), spellTools(out.Tools)...)...))
	}
	if out.OutputCap > 0 {
		fields = withCap(fields, r.Model, out.OutputCap)
	}
	if out.Summary {
		fields = fields.Without(constraints(fields)...).With("stream", "true")
		if len(r.Tools.Names)+len(out.Tools) == 0 { // vLLM refuses an empty list
			fields = fields.Without("tools", "tool_choice", "parallel_tool_calls")
		}
	}
	if out.Summary || out.Turn && r.Stream {
		fields = fields.With("stream_options", fields.Object("stream_options").With("include_usage", "true").String())
	}
	if out.NoCalls {
		fields = fields.With("tool_choice", `"none"`)
	}
	if out.NoThinking {
		fields = withoutThinking(fields, out.SelfHosted)
	}
	return fields.Splice("messages", spell(slices.Concat(r.System, out.Messages)))
}

func spellTools(tools []wire.Tool) []string {
	raws := make([]string, len(tools))
	for i, t := range tools {
		raws[i] = fmt.Sprintf(`{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`,
			wire.Marshal(t.Name), wire.Marshal(t.Description), t.Parameters)
	}
	return raws
}

// OpenAI's reasoning models refuse max_tokens; some local servers know nothing else.
var needsNewCapField = regexp.MustCompile(`^(o\d|gpt-[5-9])`)

func withCap(fields wire.Object, model string, limit int) wire.Object {
	names := slices.DeleteFunc(slices.Clone(capFields), func(name string) bool { return fields.Get(name) == "" })
	if len(names) == 0 {
		names = capFields[:1]
		if needsNewCapField.MatchString(model) {
			names = capFields[1:]
		}
	}
	for _, name := range names {
		fields = fields.With(name, strconv.Itoa(limit))
	}
	return fields
}
