package dialects_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/ollama"
)

func ollamaServer(r reply) (frames []string, body string) {
	chunk := func(m object) object { return object{"model": r.id, "message": m, "done": false} }
	send := func(chunk object) { frames = append(frames, wire.LineText(wire.Marshal(chunk))) }
	send(chunk(object{"role": "assistant", "content": ""}))
	if r.thought != "" {
		send(chunk(object{"role": "assistant", "content": "", "thinking": r.thought}))
	}
	for _, piece := range halves(r.text) {
		send(chunk(object{"role": "assistant", "content": piece}))
	}
	var calls []object
	for i, c := range r.calls {
		calls = append(calls, object{"id": c.ID, "function": object{"index": i, "name": c.Name, "arguments": json.RawMessage(c.Arguments)}})
		send(chunk(object{"role": "assistant", "content": "", "tool_calls": calls[i:]}))
	}
	last := object{
		"model": r.id, "message": object{"role": "assistant", "content": ""}, "done": true, "done_reason": r.ending("length", "stop", "stop"),
		"prompt_eval_count": r.usage.Prompt, "prompt_eval_cached_count": r.usage.Cached, "eval_count": r.usage.Output,
	}
	send(last)
	last["message"] = object{"role": "assistant", "content": r.text, "thinking": r.thought, "tool_calls": calls}
	return frames, wire.Marshal(last)
}

func ollamaStream(t *testing.T, frames []wire.Frame) received {
	m := wire.Members(`{"role":"assistant"}`)
	var chunk wire.Object
	var calls []string
	for i, f := range frames {
		chunk = wire.Members(f.Data)
		require(t, (chunk.Get("done") == "true") == (i == len(frames)-1), "the last chunk, and no other, must be done", f)
		piece := chunk.Object("message")
		require(t, piece.Text("role") == "assistant", "each chunk must have a message with a role", f)
		m = extend(extend(m, "content", piece.Get("content")), "thinking", piece.Get("thinking"))
		for _, raw := range piece.Array("tool_calls") {
			require(t, wire.Members(raw).Object("function").Count("index") == len(calls), "calls must be numbered without gaps", f)
			calls = append(calls, wire.Members(raw).Without("id").String()) // as the Python client does
		}
	}
	return ollamaWhole(chunk.With("message", m.With("tool_calls", wire.Array(calls...)).String()))
}

func ollamaWhole(body wire.Object) received {
	return received{[]string{body.Get("message")}, body.Count("prompt_eval_count"), len(body.Object("message").Array("tool_calls")) > 0}
}

func (f fixture) isOllama() bool { return f.Name() == ollama.Name }

// asRead returns contents as the dialect reads them: Ollama's have names in place of ids.
func (f fixture) asRead(list ...conversation.Content) []conversation.Content {
	if !f.isOllama() {
		return list
	}
	list, tools := slices.Clone(list), map[string]string{}
	for i, c := range list {
		list[i].CallID, list[i].Tool, list[i].Calls = "", tools[c.CallID], slices.Clone(c.Calls)
		for j, call := range c.Calls {
			list[i].Calls[j].ID, tools[call.ID] = "", call.Name
		}
	}
	return list
}

func TestOllamaOptions(t *testing.T) {
	f := fixtureFor(ollama.Dialect{})
	r := f.parse(t, f.file(t, "loop.json"))
	equal(t, "window", 16384, r.Window)
	for _, out := range []wire.Outgoing{{Turn: true, OutputCap: 50}, {Summary: true, OutputCap: 50}} {
		sent := f.sent(t, r, out).Fields
		equal(t, "options, truncate", []string{`{"num_predict":50,"num_ctx":16384,"temperature":0.2}`, "false"}, []string{sent.Get("options"), sent.Get("truncate")})
	}
	equal(t, "fields without calls", []string{}, f.sent(t, r, wire.Outgoing{NoCalls: true, Tools: ourTools}).Fields.Has("tools", "tool_choice"))
	equal(t, "no limit", 0, f.parse(t, f.file(t, "unusual.json")).OutputCap)
}
