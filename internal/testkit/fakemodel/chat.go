package fakemodel

import (
	"errors"
	"fmt"
)

type chat struct{}

func (chat) route() string      { return "/chat/completions" }
func (chat) countRoute() string { return "/chat/completions/input_tokens" }

func (c chat) read(body object, r *Request) error {
	r.wantsUsage = body.object("stream_options")["include_usage"] == true
	if body["stream_options"] != nil && !r.Stream {
		return errors.New("stream_options needs stream")
	}
	for i, o := range body.list("messages") {
		m := c.message(o)
		if m.Role != System && m.Role != User && m.Role != Assistant && m.Role != Tool {
			return fmt.Errorf("message %d: unexpected message role", i)
		}
		r.Messages = append(r.Messages, m)
	}
	return nil
}

func (chat) message(o object) Message {
	m := o.content("content")
	m.Role, m.CallID = roleOf(o), o.text("tool_call_id")
	if o["reasoning_content"] != nil {
		m.Thoughts = []Thought{{Text: o.text("reasoning_content")}}
	}
	for _, call := range o.list("tool_calls") {
		m.Calls = append(m.Calls, ToolCall{call.text("id"), call.object("function").text("name"), call.object("function").text("arguments")})
	}
	return m
}

func (c chat) spell(m Message) object {
	o := object{"role": m.Role, "content": m.Text}
	if m.Role == Tool {
		o["tool_call_id"] = m.CallID
	}
	if len(m.Images) > 0 {
		parts := []object{{"type": "text", "text": m.Text}}
		for _, image := range m.Images {
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": imagePrefix + image}})
		}
		o["content"] = parts
	}
	for _, t := range m.Thoughts {
		o.extend("reasoning_content", t.Text)
	}
	for _, call := range m.Calls {
		o["tool_calls"] = append(o.list("tool_calls"), c.call(call))
	}
	return o
}

func (chat) call(c ToolCall) object {
	return object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}}
}

func (c chat) whole(a answer) object {
	return object{
		"id": "chatcmpl-" + a.id, "object": "chat.completion", "created": 1, "model": a.request.Model,
		"choices": []object{{"index": 0, "message": c.spell(a.Message), "finish_reason": a.stop("stop", "tool_calls", "length")}},
		"usage": object{
			"prompt_tokens": a.Prompt, "completion_tokens": a.Output, "total_tokens": a.Prompt + a.Output,
			"prompt_tokens_details": object{"cached_tokens": a.Cached},
		},
	}
}

func (c chat) events(a answer) (events []string) {
	head := c.whole(a).with(object{"object": "chat.completion.chunk", "choices": []object{}})
	send := func(delta object, finish any) {
		events = append(events, event(head.without("usage").with(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})))
	}
	send(object{"role": Assistant}, nil)
	for _, t := range a.Thoughts {
		send(object{"reasoning_content": t.Text}, nil)
	}
	for _, piece := range halves(a.Text) {
		send(object{"content": piece}, nil)
	}
	for i, call := range a.Calls {
		send(object{"tool_calls": []object{c.call(ToolCall{ID: call.ID, Name: call.Name}).with(object{"index": i})}}, nil)
		for _, piece := range halves(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	send(object{}, a.stop("stop", "tool_calls", "length"))
	if a.request.wantsUsage {
		events = append(events, event(head))
	}
	return append(events, "data: [DONE]\n\n")
}

func (c chat) request(client *Client) object {
	body := object{}
	var list []object
	if client.System != "" {
		list = append(list, c.spell(Message{Role: System, Text: client.System}))
	}
	for _, m := range client.History {
		list = append(list, c.spell(m))
	}
	for _, name := range client.Tools {
		body["tools"] = append(body.list("tools"), object{"type": "function", "function": client.tool(name, "parameters")})
	}
	if client.Cap > 0 {
		body["max_tokens"] = client.Cap
	}
	if client.Stream {
		body["stream_options"] = object{"include_usage": true}
	}
	return body.with(object{"messages": list})
}

func (chat) assemble(events []object) (object, error) {
	message, body, finishes := object{"role": Assistant}, object{}, 0
	var calls []object
	for _, e := range events {
		if e.text("id") != events[0].text("id") {
			return nil, errors.New("the chunks have different ids")
		}
		if e["usage"] != nil {
			body["usage"] = e["usage"]
		}
		for _, choice := range e.list("choices") {
			delta := choice.object("delta")
			for _, key := range []string{"content", "reasoning_content"} {
				if delta[key] != nil {
					message.extend(key, delta.text(key))
				}
			}
			for _, piece := range delta.list("tool_calls") {
				switch i := piece.number("index"); {
				case i == len(calls):
					calls = append(calls, piece)
				case i > len(calls):
					return nil, errors.New("a tool call's index skips one")
				default:
					calls[i].object("function").extend("arguments", piece.object("function").text("arguments"))
				}
			}
			if choice.text("finish_reason") != "" {
				finishes++
			}
		}
	}
	if finishes != 1 {
		return nil, fmt.Errorf("the stream has %d finish reasons", finishes)
	}
	return body.with(object{"choices": []object{{"message": message.with(object{"tool_calls": calls})}}}), nil
}

func (c chat) reply(body object) (m Message, u Usage) {
	for _, choice := range body.list("choices") {
		m = c.message(choice.object("message"))
	}
	usage := body.object("usage")
	return m, Usage{usage.number("prompt_tokens"), usage.object("prompt_tokens_details").number("cached_tokens"), usage.number("completion_tokens")}
}
