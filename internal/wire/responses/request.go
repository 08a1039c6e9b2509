// Package responses is the OpenAI Responses dialect.
package responses

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Name is the dialect's name in settings and in the store.
const Name = "responses"

// Dialect implements wire.Dialect.
type Dialect struct{}

// Name implements wire.Dialect.
func (Dialect) Name() string { return Name }

// Path implements wire.Dialect.
func (Dialect) Path() string { return "/v1/responses" }

// StreamType implements wire.Dialect.
func (Dialect) StreamType() string { return wire.EventStream }

// Authorize implements wire.Dialect.
func (Dialect) Authorize(h http.Header, key string) { wire.Bearer(h, key) }

// ErrorBody implements wire.Dialect.
func (Dialect) ErrorBody(status int, code, message string) string {
	return wire.OpenAIError(status, code, message)
}

var layout = wire.Layout{List: "input", Read: readAlone, Join: readChecked, System: "instructions"}

// Parse implements wire.Dialect.
func (Dialect) Parse(body string, memo *wire.Memo) (*wire.Request, error) {
	r, items, err := layout.Split(body, memo)
	if err != nil {
		return nil, err
	}
	r.Opaque = len(r.Fields.Has("previous_response_id", "conversation")) > 0 || r.Fields.Get("background") == "true"
	if err := readInput(r, items); err != nil {
		return nil, wire.Explain(body, err)
	}
	r.OutputCap = r.Fields.Count("max_output_tokens")
	r.Thinking = asksForThinking(r.Fields)
	r.Constrained = len(constraints(r.Fields)) > 0 || r.Fields.Text("tool_choice") == "none"
	r.SessionHint = r.Fields.Text("prompt_cache_key")
	return r, nil
}

const userOpening = `{"role":"user","content":`

func readInput(r *wire.Request, items []*wire.Item) error {
	input := r.Fields.Get("input")
	switch {
	case input == "" && (r.Opaque || r.Fields.Get("prompt") != ""):
		r.Opaque = true
		return nil
	case wire.IsString(input):
		return layout.ReadField(r, "input", conversation.User)
	case items == nil:
		return errors.New(`"input" must be a string or an array`)
	}
	for _, item := range items {
		m := item.Messages[0]
		r.Add(m)
		r.Opaque = r.Opaque || m.Role == conversation.User && m.Text == "" && !isRun(m.Raw) && kindOf(wire.Members(m.Raw)) == serverHeld
	}
	return nil
}

// Blank implements wire.Dialect.
func (Dialect) Blank(model string) *wire.Request {
	r := wire.Blank(model, "input")
	r.Fields = r.Fields.With("store", "false")
	return r
}

// Envelope implements wire.Dialect.
func (Dialect) Envelope(r *wire.Request) string {
	fields := r.Fields.Only("model", "instructions", "tools").With("input", "[]")
	tools := fields.Array("tools")
	for i, raw := range tools {
		// The tool for a remote MCP server holds the keys to it.
		if tool := wire.Members(raw); len(tool.Has("authorization", "headers")) > 0 {
			tools[i] = tool.Without("authorization", "headers").String()
			fields = fields.With("tools", wire.Array(tools...))
		}
	}
	return fields.Splice("input", spell(systemItems(r))).String()
}

// systemItems returns the system text that is part of the input.
func systemItems(r *wire.Request) []*conversation.Message {
	return r.System[len(r.Fields.Has("instructions")):]
}

// toolFormat turns strict mode off, since that makes optional arguments required.
const toolFormat = `{"type":"function","name":%s,"description":%s,"parameters":%s,"strict":false}`

// leastCap is the smallest max_output_tokens that the API takes.
const leastCap = 16

// Encode implements wire.Dialect. Carried reasoning stays, since servers refuse
// an item that has lost the reasoning before it.
func (Dialect) Encode(r *wire.Request, out wire.Outgoing) wire.Body {
	fields := r.Fields
	if out.Summary {
		fields = unconstrained(fields).With("stream", "true")
	}
	fields = wire.WithTools(fields, r, out, toolFormat, `"none"`)
	if out.OutputCap > 0 {
		fields = fields.With("max_output_tokens", strconv.Itoa(max(out.OutputCap, leastCap)))
	}
	if out.Turn && len(out.Tools) > 0 && r.Thinking {
		fields = withReplayableReasoning(fields)
	}
	if out.NoThinking {
		fields = withoutThinking(fields, out)
	} else if out.LowEffort {
		fields = withLowEffort(fields)
	}
	messages := slices.Concat(systemItems(r), out.Messages)
	if out.Turn || out.Summary {
		messages = withoutLoneReasoning(messages)
	}
	items := spell(messages)
	input := fields.Get("input")
	if input == "" && len(items) == 0 || wire.IsString(input) && len(items) == 1 && items[0] == userOpening+input+"}" {
		return wire.Body{fields.String()}
	}
	return fields.With("input", "[]").Splice("input", items)
}

// withoutLoneReasoning drops reasoning that ends a reply, which servers refuse.
// The cap leaves that behind, and so does Codex when it retries a broken stream.
func withoutLoneReasoning(messages []*conversation.Message) []*conversation.Message {
	for i, m := range messages {
		if m.Clean || m.Dialect != Name || !isRun(m.Raw) {
			continue
		}
		items := wire.Elements(m.Raw)
		end := len(items)
		for end > 0 && wire.Members(items[end-1]).Text("type") == "reasoning" {
			end--
		}
		if end < len(items) {
			messages[i] = message(wire.Array(items[:end]...))
		}
	}
	return messages
}

// spell returns the raw items. An element may be several, with their commas.
func spell(messages []*conversation.Message) []string {
	raws := wire.Spell(Dialect{}, messages, surround)
	for i, raw := range raws {
		if isRun(raw) {
			raws[i] = raw[1 : len(raw)-1]
		}
	}
	return slices.DeleteFunc(raws, func(raw string) bool { return raw == "" })
}

func surround(before, raw, after string) string {
	item := wire.Members(raw)
	field := textField(item)
	if field == "" {
		return ""
	}
	return item.With(field, inputText.Surround(before, item.Get(field), after)).String()
}
