package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
)

// ollama is /api/chat. The server gives calls ids, and the client drops them, as
// Ollama's Python client does. On both ends a call's ID is therefore its tool's name.
type ollama struct{}

func (ollama) route() string      { return "/api/chat" }
func (ollama) countRoute() string { return "" }

func (c ollama) read(body object, r *Request) error {
	options := body.object("options")
	r.Stream, r.NoCalls = body["stream"] != false, body["tools"] == nil
	r.Cap, r.Window = max(0, options.number("num_predict")), options.number("num_ctx")
	r.refusesTruncation = body["truncate"] == false
	for i, o := range body.list("messages") {
		if _, ok := o["content"].(string); !ok && o["content"] != nil {
			return fmt.Errorf("message %d: content must be a string", i)
		}
		for _, call := range o.list("tool_calls") {
			if call.object("function").object("arguments") == nil {
				return fmt.Errorf("message %d: arguments must be an object", i)
			}
		}
		r.Messages = append(r.Messages, c.message(o))
	}
	return nil
}

func (ollama) message(o object) Message {
	m := Message{Role: o.text("role"), Text: o.text("content"), CallID: o.text("tool_name")}
	if thought := o.text("thinking"); thought != "" {
		m.Thoughts = []Thought{{Text: thought}}
	}
	images, _ := o["images"].([]any)
	for _, image := range images {
		m.Images = append(m.Images, fmt.Sprint(image))
	}
	for _, call := range o.list("tool_calls") {
		f := call.object("function")
		m.Calls = append(m.Calls, ToolCall{f.text("name"), f.text("name"), marshal(f["arguments"])})
	}
	return m
}

func (ollama) spell(m Message) object {
	o := object{"role": m.Role, "content": m.Text}
	if m.Role == Tool {
		o["tool_name"] = m.CallID
	}
	if len(m.Images) > 0 {
		o["images"] = m.Images
	}
	for _, t := range m.Thoughts {
		o.extend("thinking", t.Text)
	}
	for _, call := range m.Calls {
		o["tool_calls"] = append(o.list("tool_calls"), object{"function": object{"name": call.Name, "arguments": decode(call.Arguments).with(nil)}})
	}
	return o
}

func (ollama) chunk(a answer, message object) object {
	message = object{"role": Assistant, "content": ""}.with(message)
	return object{"model": a.request.Model, "created_at": "2026-01-01T00:00:00Z", "message": message, "done": false}
}

func (c ollama) whole(a answer) object {
	message := c.spell(a.Message)
	for i, call := range message.list("tool_calls") {
		call["id"], call.object("function")["index"] = fmt.Sprintf("call_%s_%d", a.id, i), i
	}
	return c.chunk(a, message).with(object{
		"done": true, "done_reason": a.stop("stop", "stop", "length"),
		"prompt_eval_count": a.Prompt, "prompt_eval_cached_count": a.Cached, "eval_count": a.Output,
	})
}

func (c ollama) events(a answer) (lines []string) {
	send := func(message object) { lines = append(lines, line(c.chunk(a, message))) }
	for _, t := range a.Thoughts {
		send(object{"thinking": t.Text})
	}
	for _, piece := range halves(a.Text) {
		send(object{"content": piece})
	}
	whole := c.whole(a)
	for _, call := range whole.object("message").list("tool_calls") {
		send(object{"tool_calls": []object{call}})
	}
	return append(lines, line(whole.with(object{"message": object{"role": Assistant, "content": ""}})))
}

func line(data object) string { return marshal(data) + "\n" }

func (c ollama) request(client *Client) object {
	body, options := chat{}.request(client).without("max_tokens").without("stream_options"), object{}
	var list []object
	if client.System != "" {
		list = append(list, c.spell(Message{Role: System, Text: client.System}))
	}
	tools := map[string]string{} // by id, for a history that was written by hand
	for _, m := range client.History {
		for _, call := range m.Calls {
			tools[call.ID] = call.Name
		}
		m.CallID = cmp.Or(tools[m.CallID], m.CallID)
		list = append(list, c.spell(m))
	}
	for name, n := range map[string]int{"num_predict": client.Cap, "num_ctx": client.Window} {
		if n > 0 {
			options[name] = n
		}
	}
	return body.with(object{"messages": list, "options": options})
}

func (ollama) assemble(events []object) (object, error) {
	message := object{"role": Assistant}
	for i, e := range events {
		if (e["done"] == true) != (i == len(events)-1) {
			return nil, errors.New("the last chunk, and no other, must be done")
		}
		piece := e.object("message")
		message.extend("content", piece.text("content"))
		message.extend("thinking", piece.text("thinking"))
		for _, call := range piece.list("tool_calls") {
			if call.object("function").number("index") != len(message.list("tool_calls")) {
				return nil, errors.New("a tool call's index skips one")
			}
			message["tool_calls"] = append(message.list("tool_calls"), call)
		}
	}
	if len(events) == 0 {
		return nil, errors.New("the stream is empty")
	}
	return events[len(events)-1].with(object{"message": message}), nil
}

func (c ollama) reply(body object) (Message, Usage) {
	return c.message(body.object("message")), Usage{body.number("prompt_eval_count"), body.number("prompt_eval_cached_count"), body.number("eval_count")}
}
