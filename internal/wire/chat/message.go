package chat

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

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
	c := conversation.Content{Role: conversation.User, CallID: m.Text("tool_call_id")}
	switch m.Text("role") {
	case "system", "developer":
		c.Role = conversation.System
	case "assistant":
		c.Role, c.Reasoning, c.Calls = conversation.Assistant, readReasoning(m), readCalls(m)
	case "tool", "function":
		c.Role = conversation.Tool
	}
	c.Text, c.Images = readContent(m)
	return conversation.NewMessage(Name, raw, c)
}

func readContent(m wire.Object) (text string, attachments int) {
	parts := m.Array("content")
	if parts == nil {
		return cmp.Or(m.Text("content"), m.Text("refusal")), 0
	}
	var texts []string
	for _, raw := range parts {
		if part, _ := wire.SplitObject(raw); isAttachment(part) {
			attachments++
		} else if text := cmp.Or(part.Text("text"), part.Text("refusal")); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n"), attachments
}

func isAttachment(part wire.Object) bool {
	return !slices.Contains([]string{"text", "input_text", "output_text", "refusal", "thinking"}, part.Text("type"))
}

func readReasoning(m wire.Object) string {
	if text := cmp.Or(m.Text(reasoningFields[0]), m.Text(reasoningFields[1])); text != "" {
		return text
	}
	var text strings.Builder
	for _, raw := range m.Array("reasoning_details") {
		detail, _ := wire.SplitObject(raw)
		text.WriteString(detail.Text("text") + detail.Text("summary"))
	}
	return text.String()
}

func readCalls(m wire.Object) []conversation.Call {
	var calls []conversation.Call
	for _, raw := range m.Array("tool_calls") {
		call, _ := wire.SplitObject(raw)
		read := readFunction(call.Object("function"))
		if custom := call.Object("custom"); custom != nil {
			read = conversation.Call{Name: custom.Text("name"), Arguments: custom.Text("input")}
		}
		read.ID = call.Text("id")
		calls = append(calls, read)
	}
	if legacy := m.Object("function_call"); legacy != nil {
		calls = append(calls, readFunction(legacy))
	}
	return calls
}

func readFunction(f wire.Object) conversation.Call {
	arguments := f.Text("arguments")
	if raw := f.Get("arguments"); strings.HasPrefix(raw, "{") { // Ollama's clients
		arguments = raw
	}
	return conversation.Call{Name: f.Text("name"), Arguments: arguments}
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
		calls[i] = callObject(nil, call).String()
	}
	return m.With("tool_calls", wire.Array(calls...))
}

// callObject spells a call over the other members of base.
func callObject(base wire.Object, call conversation.Call) wire.Object {
	function := wire.Object{{Name: "name", Value: wire.Marshal(call.Name)}, {Name: "arguments", Value: wire.Marshal(call.Arguments)}}
	return base.With("id", wire.Marshal(call.ID)).With("type", `"function"`).With("function", function.String())
}

// Respell implements wire.Dialect.
func (Dialect) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	m, _ := wire.SplitObject(original.Raw)
	if short.Text != original.Text || short.Images != original.Images {
		m = m.With("content", shortContent(m.Array("content"), short))
	}
	for _, name := range reasoningFields {
		if m.Text(name) != "" { // DeepSeek insists on the field, but takes an empty one
			m = m.With(name, wire.Marshal(short.Reasoning))
		}
	}
	calls := m.Array("tool_calls")
	for i, raw := range calls {
		if arguments := short.Calls[i].Arguments; arguments != original.Calls[i].Arguments {
			call, _ := wire.SplitObject(raw)
			kind, field := "function", "arguments"
			if call.Get("custom") != "" {
				kind, field = "custom", "input"
			}
			calls[i] = call.With(kind, call.Object(kind).With(field, wire.Marshal(arguments)).String()).String()
		}
	}
	if len(calls) > 0 {
		m = m.With("tool_calls", wire.Array(calls...))
	}
	return fromObject(m)
}

func shortContent(parts []string, short conversation.Content) string {
	if short.Images == 0 {
		return wire.Marshal(short.Text)
	}
	kept := slices.DeleteFunc(parts, func(raw string) bool {
		part, _ := wire.SplitObject(raw)
		return !isAttachment(part)
	})[:short.Images]
	if short.Text != "" {
		kept = slices.Insert(kept, 0, textPart(short.Text))
	}
	return wire.Array(kept...)
}

func textPart(text string) string { return `{"type":"text","text":` + wire.Marshal(text) + "}" }

// spell returns the raw messages, with our user text joined to its neighbours.
func spell(messages []*conversation.Message) []string {
	raws := make([]string, 0, len(messages))
	ours := "" // user text that waits for a user message to join
	flush := func() {
		if ours != "" {
			raws, ours = append(raws, object(conversation.Content{Role: conversation.User, Text: ours}).String()), ""
		}
	}
	for i, m := range messages {
		switch {
		case m.Raw == "" && m.Role == conversation.User:
			switch {
			case ours != "":
				ours += "\n\n" + m.Text
			case i > 0 && (messages[i-1].Role == conversation.User || messages[i-1].Role == conversation.Tool):
				raws[len(raws)-1] = addText(raws[len(raws)-1], "", "\n\n"+m.Text)
			default:
				ours = m.Text
			}
		case ours != "" && m.Role == conversation.User:
			raws, ours = append(raws, addText(m.Raw, ours+"\n\n", "")), ""
		case m.Raw == "":
			flush()
			raws = append(raws, object(m.Content).String())
		default:
			flush()
			raws = append(raws, m.Raw)
		}
	}
	flush()
	return raws
}

// addText puts text before or after a raw message's content.
func addText(raw, before, after string) string {
	m, _ := wire.SplitObject(raw)
	content := m.Get("content")
	switch {
	case strings.HasPrefix(content, `"`):
		content = wire.Concat(wire.Concat(wire.Marshal(before), content), wire.Marshal(after))
	case before != "":
		content = wire.Array(append([]string{textPart(before)}, m.Array("content")...)...)
	default:
		content = wire.Array(append(m.Array("content"), textPart(after))...)
	}
	return m.With("content", content).String()
}
