package fakemodel

import (
	"errors"
	"fmt"
	"strings"
)

type responses struct{}

func (responses) route() string      { return "/responses" }
func (responses) countRoute() string { return "/responses/input_tokens" }

func (c responses) read(body object, r *Request) error {
	r.System = body.text("instructions")
	items := body.list("input")
	if text := body.text("input"); text != "" {
		items = []object{{"role": User, "content": text}}
	}
	for i, item := range items {
		if item.text("type") == "reasoning" && (i == len(items)-1 || !fromModel(items[i+1])) {
			return fmt.Errorf("item %d: reasoning was provided without its required following item", i)
		}
	}
	r.Messages = c.messages(items)
	return nil
}

func fromModel(item object) bool {
	return item.text("role") == Assistant || item.text("type") == "reasoning" || strings.HasSuffix(item.text("type"), "_call")
}

// messages takes each run of the model's items for one message.
func (responses) messages(items []object) (list []Message) {
	for i, item := range items {
		if !fromModel(item) {
			m := item.content("content")
			if m.Role = roleOf(item); strings.HasSuffix(item.text("type"), "_call_output") {
				m = item.content("output")
				m.Role, m.CallID = Tool, item.text("call_id")
			}
			list = append(list, m)
			continue
		}
		if i == 0 || !fromModel(items[i-1]) {
			list = append(list, Message{Role: Assistant})
		}
		switch m := &list[len(list)-1]; item.text("type") {
		case "reasoning":
			m.Thoughts = append(m.Thoughts, Thought{item.content("summary").Text, item.text("encrypted_content")})
		case "function_call", "custom_tool_call":
			m.Calls = append(m.Calls, ToolCall{item.text("call_id"), item.text("name"), item.text("arguments") + item.text("input")})
		default:
			m.Text += item.content("content").Text
		}
	}
	return list
}

func (responses) spell(m Message) []object {
	switch {
	case m.blocks != nil:
		return m.blocks
	case m.Role == Tool:
		return []object{{"type": "function_call_output", "call_id": m.CallID, "output": m.Text}}
	case m.Role != Assistant:
		parts := []object{{"type": "input_text", "text": m.Text}}
		for _, image := range m.Images {
			parts = append(parts, object{"type": "input_image", "image_url": imagePrefix + image})
		}
		return []object{{"type": "message", "role": strings.Replace(m.Role, System, "developer", 1), "content": parts}}
	}
	items := []object{}
	for _, t := range m.Thoughts {
		items = append(items, object{"type": "reasoning", "summary": []object{{"type": "summary_text", "text": t.Text}}, "encrypted_content": t.Signature})
	}
	if m.Text != "" {
		items = append(items, object{"type": "message", "role": Assistant, "content": []object{outputText(m.Text)}})
	}
	for _, call := range m.Calls {
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func (c responses) whole(a answer) object {
	items := c.spell(a.Message)
	for i, item := range items {
		item["id"], item["status"] = fmt.Sprintf("item_%s_%d", a.id, i), "completed"
	}
	body := object{
		"id": "resp_" + a.id, "object": "response", "created_at": 1, "model": a.request.Model,
		"status": a.stop("completed", "completed", "incomplete"), "output": items,
		"usage": object{
			"input_tokens": a.Prompt, "output_tokens": a.Output, "total_tokens": a.Prompt + a.Output,
			"input_tokens_details": object{"cached_tokens": a.Cached}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
	if a.capped {
		body["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return body
}

func (c responses) events(a answer) (events []string) {
	send := func(kind string, fields object) {
		events = append(events, event(fields.with(object{"type": "response." + kind, "sequence_number": len(events)})))
	}
	whole := c.whole(a)
	send("created", object{"response": whole.without("usage").without("incomplete_details").with(object{"status": "in_progress", "output": []object{}})})
	for i, item := range whole.list("output") {
		at := object{"output_index": i, "item_id": item["id"]}
		add := func(empty object) {
			send("output_item.added", object{"output_index": i, "item": item.with(empty).with(object{"status": "in_progress"})})
		}
		switch item.text("type") {
		case "reasoning":
			add(object{"summary": []object{}, "encrypted_content": nil})
			at["summary_index"] = 0
			send("reasoning_summary_part.added", at.with(object{"part": object{"type": "summary_text", "text": ""}}))
			send("reasoning_summary_text.delta", at.with(object{"delta": item.content("summary").Text}))
		case "message":
			add(object{"content": []object{}})
			at["content_index"] = 0
			send("content_part.added", at.with(object{"part": outputText("")}))
			for _, piece := range halves(a.Text) {
				send("output_text.delta", at.with(object{"delta": piece}))
			}
			send("output_text.done", at.with(object{"text": a.Text}))
			send("content_part.done", at.with(object{"part": outputText(a.Text)}))
		default:
			add(object{"arguments": ""})
			for _, piece := range halves(item.text("arguments")) {
				send("function_call_arguments.delta", at.with(object{"delta": piece}))
			}
			send("function_call_arguments.done", at.with(object{"arguments": item["arguments"]}))
		}
		send("output_item.done", object{"output_index": i, "item": item})
	}
	send(whole.text("status"), object{"response": whole})
	return events
}

func (c responses) request(client *Client) object {
	body := object{"store": false}
	if client.System != "" {
		body["instructions"] = client.System
	}
	if client.Cap > 0 {
		body["max_output_tokens"] = client.Cap
	}
	for _, name := range client.Tools {
		body["tools"] = append(body.list("tools"), client.tool(name, "parameters").with(object{"type": "function"}))
	}
	var items []object
	for _, m := range client.History {
		items = append(items, c.spell(m)...)
	}
	return body.with(object{"input": items})
}

// assemble takes the items from their own events, as Codex does.
func (responses) assemble(events []object) (object, error) {
	var items []object
	for i, e := range events {
		kind := strings.TrimPrefix(e.text("type"), "response.")
		if (kind == "created") != (i == 0) || e["output_index"] != nil && e.number("output_index") != len(items) {
			return nil, fmt.Errorf("event %d, %s, is out of order", i, kind)
		}
		if kind == "output_item.done" {
			items = append(items, e.object("item"))
		}
		if response := e.object("response"); kind == "completed" || kind == "incomplete" {
			if i != len(events)-1 || len(response.list("output")) != len(items) {
				return nil, errors.New("the final response is not the sum of its events")
			}
			return response.with(object{"output": items}), nil
		}
	}
	return nil, errors.New("the stream has no final response")
}

func (c responses) reply(body object) (Message, Usage) {
	m, usage := Message{Role: Assistant}, body.object("usage")
	if list := c.messages(body.list("output")); len(list) > 0 {
		m = list[0]
	}
	m.blocks = body.list("output")
	return m, Usage{usage.number("input_tokens"), usage.object("input_tokens_details").number("cached_tokens"), usage.number("output_tokens")}
}
