package ollama

import (
	"cmp"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// textType serves content in parts, which Ollama refuses, but which must not be lost.
const textType wire.TextType = "text"

// Read implements wire.Dialect. The ids of calls pass through, but are not read:
// clients drop them, make up their own, or leave them off the results. A result
// answers the first open call of the tool that it names.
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
	r := wire.Reading{Content: conversation.Content{Role: conversation.User, Images: len(m.Array("images"))}}
	switch strings.ToLower(m.Text("role")) {
	case "system":
		r.Role = conversation.System
	case "assistant":
		r.Role, r.Reasoning = conversation.Assistant, m.Text("thinking")
		for _, call := range m.Array("tool_calls") {
			r.Calls = append(r.Calls, readCall(call))
		}
	case "tool":
		r.Role, r.Tool = conversation.Tool, cmp.Or(m.Text("tool_name"), m.Text("name"))
	}
	r.Add(m.Get("content"))
	return r.Message(Name, raw)
}

func readCall(raw string) conversation.Call {
	f := wire.Members(raw).Object("function")
	return conversation.Call{Name: f.Text("name"), Arguments: wire.Arguments(f.Get("arguments"))}
}

func fromObject(m wire.Object) *conversation.Message { return message(m.String(), m) }

// Write implements wire.Dialect.
func (Dialect) Write(c conversation.Content) *conversation.Message {
	m := wire.Object{{Name: "role", Value: wire.Marshal(c.Role)}, {Name: "content", Value: wire.Marshal(c.Text)}}
	m = withText(m, "thinking", c.Reasoning)
	m = withText(m, "tool_name", c.Tool)
	m = withText(m, "tool_call_id", c.CallID)
	calls := make([]string, len(c.Calls))
	for i, call := range c.Calls {
		f := wire.Object{{Name: "name", Value: wire.Marshal(call.Name)}, {Name: "arguments", Value: spellArguments(call.Arguments)}}
		calls[i] = withText(nil, "id", call.ID).With("function", f.String()).String()
	}
	return fromObject(withList(m, "tool_calls", calls))
}

// spellArguments returns an object, since the server takes nothing else.
func spellArguments(text string) string {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") && wire.Check(trimmed) == nil {
		return trimmed
	}
	return withText(nil, "input", text).String()
}

// withText sets a member, or removes it if text is empty.
func withText(o wire.Object, name, text string) wire.Object {
	if text == "" {
		return o.Without(name)
	}
	return o.With(name, wire.Marshal(text))
}

// withList sets a member, or removes it if there are no elements.
func withList(o wire.Object, name string, elements []string) wire.Object {
	if len(elements) == 0 {
		return o.Without(name)
	}
	return o.With(name, wire.Array(elements...))
}

// withFunction sets a member of a raw call's function.
func withFunction(raw, name, value string) string {
	call := wire.Members(raw)
	return call.With("function", call.Object("function").With(name, value).String()).String()
}

// Respell implements wire.Dialect.
func (d Dialect) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	if original.Dialect != Name {
		return d.Write(short)
	}
	m := wire.Members(original.Raw)
	if wire.Rewords(original, short) {
		images := m.Array("images")
		m = m.With("content", textType.Shorten(m.Get("content"), short))
		m = withList(m, "images", images[:min(len(images), short.Images)])
	}
	if short.Reasoning != original.Reasoning {
		m = withText(m, "thinking", short.Reasoning)
	}
	calls := m.Array("tool_calls")
	for i, call := range short.Calls[:min(len(short.Calls), len(original.Calls))] {
		if call.Arguments != original.Calls[i].Arguments {
			calls[i] = withFunction(calls[i], "arguments", spellArguments(call.Arguments))
		}
	}
	return fromObject(withList(m, "tool_calls", calls))
}

// spell returns the raw messages, with our user text joined to its neighbours.
func spell(messages []*conversation.Message) []string {
	return wire.Spell(Dialect{}, messages, func(before, raw, after string) string {
		m := wire.Members(raw)
		return m.With("content", textType.Surround(before, cmp.Or(m.Get("content"), `""`), after)).String()
	})
}
