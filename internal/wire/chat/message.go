package chat

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

const textType wire.TextType = "text"

var reasoningFields = []string{"reasoning_content", "reasoning"}

// Read implements wire.Dialect.
func (Dialect) Read(raw string) (*conversation.Message, error) {
	if err := wire.Check(raw); err != nil {
		return nil, err
	}
	m, err := wire.SplitObject(raw)
	if err != nil || m.Text("role") == "" {
		return nil, errors.New(`a message must be an object with a "role"`)
	}
	return message(raw, m), nil
}

func message(raw string, m wire.Object) *conversation.Message {
	r := wire.Reading{Content: conversation.Content{Role: conversation.User, CallID: m.Text("tool_call_id")}}
	switch strings.ToLower(m.Text("role")) {
	case "system", "developer":
		r.Role = conversation.System
	case "assistant":
		r.Role, r.Reasoning, r.Calls = conversation.Assistant, readReasoning(m), readCalls(m)
	case "tool", "function":
		r.Role = conversation.Tool
	}
	r.Add(m.Get("content"))
	r.Add(m.Get("refusal"))
	return r.Message(Name, raw)
}

func readReasoning(m wire.Object) string {
	if text := cmp.Or(m.Text(reasoningFields[0]), m.Text(reasoningFields[1])); text != "" {
		return text
	}
	var text strings.Builder
	for _, raw := range m.Array("reasoning_details") {
		detail := wire.Members(raw)
		text.WriteString(detail.Text("text") + detail.Text("summary"))
	}
	return text.String()
}

func readCalls(m wire.Object) []conversation.Call {
	var calls []conversation.Call
	for _, raw := range m.Array("tool_calls") {
		call := wire.Members(raw)
		kind, field := callShape(call)
		calls = append(calls, readCall(call.Text("id"), call.Object(kind), field))
	}
	if legacy := m.Object("function_call"); legacy != nil {
		calls = append(calls, readCall("", legacy, "arguments"))
	}
	return calls
}

// callShape names the member of a call that describes it, and the member of
// that which holds the arguments.
func callShape(call wire.Object) (kind, field string) {
	if call.Get("custom") != "" {
		return "custom", "input"
	}
	return "function", "arguments"
}

func readCall(id string, f wire.Object, field string) conversation.Call {
	return conversation.Call{ID: id, Name: f.Text("name"), Arguments: wire.Arguments(f.Get(field))}
}

// Write implements wire.Dialect.
func (Dialect) Write(c conversation.Content) *conversation.Message { return fromObject(object(c)) }

func fromObject(m wire.Object) *conversation.Message { return message(m.String(), m) }

func object(c conversation.Content) wire.Object {
	m := wire.Object{{Name: "role", Value: wire.Marshal(c.Role)}, {Name: "content", Value: wire.Marshal(c.Text)}}
	if c.CallID != "" {
		m = m.With("tool_call_id", wire.Marshal(c.CallID))
	}
	if c.Reasoning != "" {
		m = m.With(reasoningFields[0], wire.Marshal(c.Reasoning))
	}
	if len(c.Calls) == 0 {
		return m
	}
	calls := make([]string, len(c.Calls))
	for i, call := range c.Calls {
		calls[i] = fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`,
			wire.Marshal(call.ID), wire.Marshal(call.Name), wire.Marshal(call.Arguments))
	}
	return m.With("tool_calls", wire.Array(calls...))
}

// Respell implements wire.Dialect.
func (d Dialect) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	if original.Dialect != Name {
		return d.Write(short)
	}
	m := wire.Members(original.Raw)
	if wire.Rewords(original, short) {
		m = m.Without("refusal").With("content", textType.Shorten(m.Get("content"), short))
	}
	for _, name := range reasoningFields {
		if m.Text(name) != "" { // DeepSeek insists on the field, but takes an empty one
			m = m.With(name, wire.Marshal(short.Reasoning))
		}
	}
	calls := m.Array("tool_calls")
	for i, raw := range calls[:min(len(calls), len(short.Calls))] {
		if arguments := short.Calls[i].Arguments; arguments != original.Calls[i].Arguments {
			call := wire.Members(raw)
			kind, field := callShape(call)
			calls[i] = call.With(kind, call.Object(kind).With(field, wire.Marshal(arguments)).String()).String()
		}
	}
	if len(calls) > 0 {
		m = m.With("tool_calls", wire.Array(calls...))
	}
	return fromObject(m)
}

// spell returns the raw messages, with our user text joined to its neighbours.
func spell(messages []*conversation.Message) []string {
	return wire.Spell(Dialect{}, messages, func(before, raw, after string) string {
		m := wire.Members(raw)
		return m.With("content", textType.Surround(before, m.Get("content"), after)).String()
	})
}
