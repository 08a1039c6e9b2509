package dialects_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A reply is what a model says in one round.
type reply struct {
	id, thought, text string
	calls             []conversation.Call
	capped            bool
	usage             compact.Usage
}

// A server spells a reply in one dialect, as frames and as a body.
type server func(reply) (frames []string, body string)

type object = map[string]any

func halves(s string) []string { return []string{s[:len(s)/2], s[len(s)/2:]} }

func (r reply) ending(capped, called, stopped string) string {
	switch {
	case r.capped:
		return capped
	case len(r.calls) > 0:
		return called
	default:
		return stopped
	}
}

func chatServer(r reply) (frames []string, body string) {
	chunk := func(delta object, finish any) {
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		frames = append(frames, wire.FrameText("", wire.Marshal(object{"id": r.id, "choices": []object{choice}})))
	}
	m := object{"role": "assistant", "content": r.text}
	chunk(object{"role": "assistant", "content": ""}, nil)
	if r.thought != "" {
		m["reasoning_content"] = r.thought
		chunk(object{"reasoning_content": r.thought}, nil)
	}
	for _, piece := range halves(r.text) {
		chunk(object{"content": piece}, nil)
	}
	var calls []object
	for i, c := range r.calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
		m["tool_calls"] = calls
		chunk(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name}}}}, nil)
		for _, piece := range halves(c.Arguments) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	finish := r.ending("length", "tool_calls", "stop")
	chunk(object{}, finish)
	usage := object{"prompt_tokens": r.usage.Prompt, "completion_tokens": r.usage.Output, "prompt_tokens_details": object{"cached_tokens": r.usage.Cached}}
	frames = append(frames, wire.FrameText("", wire.Marshal(object{"id": r.id, "choices": []object{}, "usage": usage})), "data: [DONE]\n\n")
	return frames, wire.Marshal(object{"id": r.id, "choices": []object{{"index": 0, "message": m, "finish_reason": finish}}, "usage": usage})
}

func named(kind string, event object) string {
	return wire.EventText(kind, wire.Members(wire.Marshal(event)))
}

func messagesServer(r reply) (frames []string, body string) {
	usage := object{"input_tokens": r.usage.Prompt - r.usage.Cached, "cache_read_input_tokens": r.usage.Cached, "output_tokens": 1}
	m := object{"id": r.id, "type": "message", "role": "assistant", "content": []object{}, "usage": usage}
	frames = []string{named("message_start", object{"message": m}), named("ping", nil)}
	var blocks []string
	block := func(whole string, start object, deltas ...object) {
		frames = append(frames, named("content_block_start", object{"index": len(blocks), "content_block": start}))
		for _, delta := range deltas {
			frames = append(frames, named("content_block_delta", object{"index": len(blocks), "delta": delta}))
		}
		frames, blocks = append(frames, named("content_block_stop", object{"index": len(blocks)})), append(blocks, whole)
	}
	if r.thought != "" {
		block(wire.Marshal(object{"type": "thinking", "thinking": r.thought, "signature": "sig-" + r.id}), object{"type": "thinking", "thinking": ""},
			object{"type": "thinking_delta", "thinking": r.thought}, object{"type": "signature_delta", "signature": "sig-" + r.id})
	}
	text := halves(r.text) // an empty block, if there is none
	block(wire.Marshal(object{"type": "text", "text": r.text}), object{"type": "text", "text": ""},
		object{"type": "text_delta", "text": text[0]}, object{"type": "text_delta", "text": text[1]})
	for _, c := range r.calls {
		input := halves(c.Arguments)
		block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":%s}`, c.ID, c.Name, c.Arguments),
			object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": input[0]}, object{"type": "input_json_delta", "partial_json": input[1]})
	}
	m["stop_reason"], usage["output_tokens"] = r.ending("max_tokens", "tool_use", "end_turn"), r.usage.Output
	frames = append(frames,
		named("message_delta", object{"delta": object{"stop_reason": m["stop_reason"]}, "usage": object{"output_tokens": r.usage.Output}}),
		named("message_stop", nil))
	return frames, wire.Members(wire.Marshal(m)).With("content", wire.Array(blocks...)).String()
}

func responsesServer(r reply) (frames []string, body string) {
	response := object{"id": r.id, "object": "response", "status": "in_progress", "output": []object{}}
	send := func(kind string, event object) {
		event["sequence_number"] = len(frames)
		frames = append(frames, named("response."+kind, event))
	}
	send("created", object{"response": response})
	output := []object{}
	item := func(added object, field string, value any, delta, text string) {
		added["id"] = fmt.Sprint(r.id, "-", len(output))
		send("output_item.added", object{"output_index": len(output), "item": added})
		for _, piece := range slices.DeleteFunc(halves(text), func(s string) bool { return s == "" }) {
			send(delta+".delta", object{"output_index": len(output), "item_id": added["id"], "delta": piece})
		}
		added[field] = value
		send("output_item.done", object{"output_index": len(output), "item": added})
		output = append(output, added)
	}
	if r.thought != "" {
		item(object{"type": "reasoning"}, "summary", []object{{"type": "summary_text", "text": r.thought}}, "reasoning_summary_text", r.thought)
	}
	if r.text != "" || len(r.calls) == 0 {
		item(object{"type": "message", "role": "assistant"}, "content", []object{{"type": "output_text", "text": r.text}}, "output_text", r.text)
	}
	for _, c := range r.calls {
		item(object{"type": "function_call", "call_id": c.ID, "name": c.Name}, "arguments", c.Arguments, "function_call_arguments", c.Arguments)
	}
	status := r.ending("incomplete", "completed", "completed")
	response["status"], response["output"] = status, output
	response["usage"] = object{"input_tokens": r.usage.Prompt, "output_tokens": r.usage.Output, "input_tokens_details": object{"cached_tokens": r.usage.Cached}}
	if r.capped {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	send(status, object{"response": response})
	return frames, wire.Marshal(response)
}

// upTo returns the frames before the first that holds text.
func upTo(frames []string, text string) []string {
	return slices.Clip(frames[:slices.IndexFunc(frames, func(f string) bool { return strings.Contains(f, text) })])
}
