package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

type messages struct{}

func (messages) route() string      { return "/messages" }
func (messages) countRoute() string { return "/messages/count_tokens" }

func (c messages) read(body object, r *Request) error {
	r.System = body.content("system").Text
	blocks := slices.Concat([]object{body}, body.list("tools"), body.list("system"))
	for i, o := range body.list("messages") {
		role, content := o.text("role"), o.list("content")
		if text := o.text("content"); text != "" {
			content = []object{{"type": "text", "text": text}}
		}
		if role != User && role != Assistant && role != System || len(content) == 0 {
			return fmt.Errorf("message %d: unexpected role, or no content", i)
		}
		blocks = append(blocks, content...)
		results := 0
		for ; results < len(content) && content[results].text("type") == "tool_result"; results++ {
			m := content[results].content("content")
			m.Role, m.CallID = Tool, content[results].text("tool_use_id")
			r.Messages = append(r.Messages, m)
		}
		for _, block := range content[results:] {
			if kind := block.text("type"); kind == "tool_result" || kind == "text" && block.text("text") == "" {
				return fmt.Errorf("message %d: an empty text block, or a result after other content", i)
			}
		}
		// The API merges text that follows results into their message.
		if rest := c.message(role, content[results:]); results > 0 && len(rest.Images) == 0 {
			r.Messages[len(r.Messages)-1].Text += rest.Text
		} else {
			r.Messages = append(r.Messages, rest)
		}
	}
	var err error
	r.openServerUse, err = openServerUse(body.list("messages"))
	return cmp.Or(err, checkMarkers(blocks), checkSystemMessages(body.list("messages")))
}

// openServerUse returns the id of a server tool's use that has no result yet.
// Only results may follow that, since anything else abandons the tool's use.
func openServerUse(sent []object) (open string, err error) {
	for i, msg := range sent {
		for _, block := range msg.list("content") {
			switch kind := block.text("type"); {
			case kind == "server_tool_use" && open == "":
				open = block.text("id")
			case kind == "web_search_tool_result" && block.text("tool_use_id") == open:
				open = ""
			case kind == "web_search_tool_result":
				return "", fmt.Errorf("message %d: a server tool's result without its use", i)
			case open != "" && (kind == "server_tool_use" || kind == "text" && msg.text("role") == User):
				return "", fmt.Errorf("message %d: follows a server tool's use without its result", i)
			}
		}
	}
	return open, nil
}

func checkSystemMessages(sent []object) error {
	for i, msg := range sent {
		if msg.text("role") != System {
			continue
		}
		if i == 0 || sent[i-1].text("role") == Assistant || i+1 < len(sent) && sent[i+1].text("role") == User {
			return fmt.Errorf("message %d: a system message must follow a user message, and precede a reply or the end", i)
		}
	}
	return nil
}

func checkMarkers(blocks []object) error {
	marked := slices.DeleteFunc(blocks, func(b object) bool { return b["cache_control"] == nil })
	if len(marked) > 4 {
		return fmt.Errorf("at most 4 blocks may have cache_control, not %d", len(marked))
	}
	if slices.ContainsFunc(marked, func(b object) bool { return b.text("type") == "thinking" }) {
		return errors.New("a thinking block cannot have cache_control")
	}
	return nil
}

func (messages) message(role string, blocks []object) Message {
	m := Message{Role: role}
	for _, b := range blocks {
		switch b.text("type") {
		case "thinking":
			m.Thoughts = append(m.Thoughts, Thought{b.text("thinking"), b.text("signature")})
		case "tool_use":
			m.Calls = append(m.Calls, ToolCall{b.text("id"), b.text("name"), marshal(b["input"])})
		default:
			m.add(b)
		}
	}
	return m
}

func (messages) spell(m Message) []object {
	if m.blocks != nil {
		return slices.Clone(m.blocks)
	}
	if m.Role == Tool {
		return []object{{"type": "tool_result", "tool_use_id": m.CallID, "content": m.Text}}
	}
	blocks := []object{}
	if m.serverResult != "" {
		blocks = append(blocks, object{"type": "web_search_tool_result", "tool_use_id": m.serverResult, "content": []object{}})
	}
	for _, t := range m.Thoughts {
		blocks = append(blocks, object{"type": "thinking", "thinking": t.Text, "signature": t.Signature})
	}
	if m.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": m.Text})
	}
	for _, image := range m.Images {
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": image}})
	}
	if m.serverUse != "" {
		blocks = append(blocks, object{"type": "server_tool_use", "id": m.serverUse, "name": "web_search", "input": object{"query": "carts"}})
	}
	for _, call := range m.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": decode(call.Arguments)})
	}
	return blocks
}

func (c messages) whole(a answer) object {
	cached := min(a.Cached, a.Prompt)
	return object{
		"id": "msg_" + a.id, "type": "message", "role": Assistant, "model": a.request.Model,
		"content": c.spell(a.Message), "stop_reason": a.stop("end_turn", "tool_use", "max_tokens"), "stop_sequence": nil,
		"usage": object{"input_tokens": a.Prompt - cached, "cache_read_input_tokens": cached, "cache_creation_input_tokens": 0, "output_tokens": a.Output},
	}
}

func (c messages) events(a answer) []string {
	whole := c.whole(a)
	opening := whole.with(object{"content": []object{}, "stop_reason": nil, "usage": whole.object("usage").with(object{"output_tokens": 0})})
	events := []string{event(object{"type": "message_start", "message": opening})}
	for i, block := range whole.list("content") {
		start := func(empty object) {
			events = append(events, event(object{"type": "content_block_start", "index": i, "content_block": block.with(empty)}))
		}
		send := func(kind, key string, pieces ...string) {
			for _, piece := range pieces {
				events = append(events, event(object{"type": "content_block_delta", "index": i, "delta": object{"type": kind, key: piece}}))
			}
		}
		switch block.text("type") {
		case "thinking":
			start(object{"thinking": "", "signature": ""})
			send("thinking_delta", "thinking", block.text("thinking"))
			send("signature_delta", "signature", block.text("signature"))
		case "text":
			start(object{"text": ""})
			send("text_delta", "text", halves(block.text("text"))...)
		case "web_search_tool_result":
			start(nil)
		default:
			start(object{"input": object{}})
			send("input_json_delta", "partial_json", halves(marshal(block["input"]))...)
		}
		events = append(events, event(object{"type": "content_block_stop", "index": i}))
	}
	return append(events,
		event(object{"type": "message_delta", "delta": object{"stop_reason": whole["stop_reason"], "stop_sequence": nil}, "usage": object{"output_tokens": a.Output}}),
		event(object{"type": "message_stop"}))
}

// request marks the system text and the last block for the cache, as Claude Code does.
func (c messages) request(client *Client) object {
	marker := object{"cache_control": object{"type": "ephemeral"}}
	body := object{"max_tokens": cmp.Or(client.Cap, 1024)}
	if client.System != "" {
		body["system"] = []object{marker.with(object{"type": "text", "text": client.System})}
	}
	for _, name := range client.Tools {
		body["tools"] = append(body.list("tools"), client.tool(name, "input_schema"))
	}
	var list []object
	for i, m := range client.History {
		blocks := c.spell(m)
		if i == len(client.History)-1 && len(blocks) > 0 {
			blocks[len(blocks)-1] = blocks[len(blocks)-1].with(marker)
		}
		switch {
		case m.Role == Tool && i > 0 && client.History[i-1].Role == Tool:
			list[len(list)-1]["content"] = append(list[len(list)-1].list("content"), blocks...)
		case m.Role == Tool:
			list = append(list, object{"role": User, "content": blocks})
		default:
			list = append(list, object{"role": m.Role, "content": blocks})
		}
	}
	return body.with(object{"messages": list})
}

func (messages) assemble(events []object) (object, error) {
	var usage, open object
	var blocks []object
	for i, e := range events {
		switch kind := e.text("type"); {
		case kind == "ping":
		case kind == "message_start" && usage == nil:
			usage = e.object("message").object("usage").with(nil)
		case kind == "content_block_start" && usage != nil && open == nil && e.number("index") == len(blocks):
			open = e.object("content_block")
		case kind == "content_block_delta" && open != nil && e.number("index") == len(blocks):
			for key := range e.object("delta").without("type") {
				open.extend(key, e.object("delta").text(key))
			}
		case kind == "content_block_stop" && open != nil && e.number("index") == len(blocks):
			if input := open.text("partial_json"); input != "" {
				open["input"] = decode(input)
			}
			blocks, open = append(blocks, open.without("partial_json")), nil
		case kind == "message_delta" && usage != nil && open == nil:
			usage = usage.with(e.object("usage"))
		case kind == "message_stop" && open == nil && i == len(events)-1:
			return object{"content": blocks, "usage": usage}, nil
		default:
			return nil, fmt.Errorf("event %d, %s, is out of order", i, kind)
		}
	}
	return nil, errors.New("the stream has no message_stop")
}

func (c messages) reply(body object) (Message, Usage) {
	// Clients drop empty text blocks, since the API refuses them.
	blocks := slices.DeleteFunc(body.list("content"), func(b object) bool { return b.text("type") == "text" && b.text("text") == "" })
	m, usage := c.message(Assistant, blocks), body.object("usage")
	m.blocks = blocks
	cached := usage.number("cache_read_input_tokens")
	return m, Usage{usage.number("input_tokens") + usage.number("cache_creation_input_tokens") + cached, cached, usage.number("output_tokens")}
}
