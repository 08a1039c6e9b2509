package messages

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// An entry is an element of a request's "messages". A user entry holds an event
// for each tool result, and then one for its other blocks. The Raw form of its
// first event is an entry, and that of the others is a bare array of blocks, so
// that entries can be rebuilt as the client sent them.

const textType wire.TextType = "text"

// An event is a Raw form, split.
type event struct {
	entry   wire.Object // nil if the event does not open an entry
	content string
}

func splitEvent(raw string) event {
	if isBare(raw) {
		return event{content: raw}
	}
	entry := wire.Members(raw)
	return event{entry, entry.Get("content")}
}

func isBare(raw string) bool { return strings.HasPrefix(raw, "[") }

func (e event) blocks() []string { return textType.Parts(e.content) }

// with returns the Raw form with other content.
func (e event) with(content string) string {
	if e.entry == nil {
		return content
	}
	return e.entry.With("content", content).String()
}

func blockType(raw string) string { return wire.Members(raw).Text("type") }

// readEntry reads an element of a request's messages.
func readEntry(raw string) ([]*conversation.Message, error) {
	if err := wire.Check(raw); err != nil {
		return nil, err
	}
	e := splitEvent(raw)
	if e.entry.Text("role") == "" || !wire.IsString(e.content) && !isBare(e.content) {
		return nil, errors.New(`a message must be an object with a "role", and a string or array as "content"`)
	}
	parts := e.parts()
	if len(parts) < 2 {
		return []*conversation.Message{message(raw)}, nil
	}
	parts[0] = e.with(parts[0])
	events := make([]*conversation.Message, len(parts))
	for i, part := range parts {
		events[i] = message(part)
	}
	return events, nil
}

// parts returns the blocks of each event in a user entry.
func (e event) parts() []string {
	if e.role() != conversation.User {
		return nil
	}
	var parts, others []string
	for _, block := range wire.Elements(e.content) {
		if blockType(block) == "tool_result" {
			parts = append(parts, wire.Array(block))
		} else {
			others = append(others, block)
		}
	}
	if len(others) > 0 {
		parts = append(parts, wire.Array(others...))
	}
	return parts
}

func (e event) role() conversation.Role {
	switch e.entry.Text("role") {
	case "assistant":
		return conversation.Assistant
	case "system":
		return conversation.System
	default:
		return conversation.User
	}
}

// Read implements wire.Dialect.
func (Dialect) Read(raw string) (*conversation.Message, error) {
	entry := raw
	if isBare(raw) {
		entry = userEntry(raw)
	}
	events, err := readEntry(entry)
	switch {
	case err != nil:
		return nil, err
	case len(events) > 1:
		return nil, fmt.Errorf("the message holds %d events, not one", len(events))
	}
	events[0].Raw = raw
	return events[0], nil
}

func userEntry(content string) string { return `{"role":"user","content":` + content + "}" }

// message reads a Raw form that is known to be valid.
func message(raw string) *conversation.Message {
	e := splitEvent(raw)
	r := wire.Reading{Content: conversation.Content{Role: e.role()}}
	clean := len(markers(raw)) == 0
	for _, rawBlock := range e.blocks() {
		block := wire.Members(rawBlock)
		clean = clean && !isEmptyText(block)
		switch {
		case block.Text("type") == "tool_result" && e.role() == conversation.User:
			r.Role, r.CallID, r.Failed = conversation.Tool, block.Text("tool_use_id"), block.Get("is_error") == "true"
			r.Add(block.Get("content"))
		case block.Text("type") == "tool_use" && e.role() == conversation.Assistant:
			r.Calls = append(r.Calls, conversation.Call{ID: block.Text("id"), Name: block.Text("name"), Arguments: wire.Arguments(block.Get("input"))})
		case isThinking(block):
			text := block.Text("thinking")
			r.Reasoning += text
			r.Extra += wire.Sealed(block.Get("signature")+block.Get("data"), text)
		default:
			r.AddPart(rawBlock)
		}
	}
	m := r.Message(Name, raw)
	m.Clean = clean
	return m
}

func isThinking(block wire.Object) bool {
	kind := block.Text("type")
	return kind == "thinking" || kind == "redacted_thinking"
}

// Write implements wire.Dialect. It leaves out reasoning, which only a server can sign.
func (Dialect) Write(c conversation.Content) *conversation.Message {
	blocks := textType.Parts(wire.Marshal(c.Text))
	switch c.Role {
	case conversation.Tool:
		result := wire.Members(`{"type":"tool_result"}`).With("tool_use_id", wire.Marshal(c.CallID)).With("content", wire.Marshal(c.Text))
		if c.Failed {
			result = result.With("is_error", "true")
		}
		return message(wire.Array(result.String()))
	case conversation.User:
		return message(wire.Array(blocks...))
	}
	for _, call := range c.Calls {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`,
			wire.Marshal(call.ID), wire.Marshal(call.Name), input(call.Arguments)))
	}
	return message(fmt.Sprintf(`{"role":%s,"content":%s}`, wire.Marshal(c.Role), wire.Array(blocks...)))
}

// input spells arguments as the object that the API insists on.
func input(arguments string) string {
	switch arguments = strings.TrimSpace(arguments); {
	case arguments == "":
		return "{}"
	case isObject(arguments):
		return arguments
	default:
		return `{"arguments":` + wire.Marshal(arguments) + "}"
	}
}

func isObject(raw string) bool {
	_, err := wire.SplitObject(raw)
	return err == nil && wire.Check(raw) == nil
}

// Respell implements wire.Dialect. Signed thinking stays whole. Cache markers
// are removed, since the client moves them and an excerpt never changes.
func (d Dialect) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	if original.Dialect != Name {
		return d.Write(short)
	}
	e := splitEvent(remark(original.Raw, func(string) string { return "" }))
	reworded := wire.Rewords(original, short)
	if reworded && original.Role != conversation.Tool {
		e.content = textType.Shorten(e.content, short)
	}
	if wire.IsString(e.content) {
		return message(e.with(e.content))
	}
	blocks, call, reasoning := e.blocks(), 0, short.Reasoning
	for i, raw := range blocks {
		switch block := wire.Members(raw); block.Text("type") {
		case "tool_result":
			if reworded {
				blocks[i] = block.With("content", textType.Shorten(block.Get("content"), short)).String()
			}
		case "tool_use":
			if call < min(len(short.Calls), len(original.Calls)) && short.Calls[call] != original.Calls[call] {
				blocks[i] = block.With("input", input(short.Calls[call].Arguments)).String()
			}
			call++
		case "thinking":
			if block.Text("signature") == "" && short.Reasoning != original.Reasoning {
				if blocks[i] = ""; reasoning != "" {
					blocks[i], reasoning = block.With("thinking", wire.Marshal(reasoning)).String(), ""
				}
			}
		}
	}
	return message(e.with(wire.Array(slices.DeleteFunc(blocks, func(raw string) bool { return raw == "" })...)))
}
