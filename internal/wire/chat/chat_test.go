package chat_test

import (
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

var dialect chat.Dialect

func parse(t *testing.T, fields string) *wire.Request {
	t.Helper()
	r, err := dialect.Parse(`{"messages":[],`+fields+"}", nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestControls(t *testing.T) {
	for _, tc := range []struct {
		fields string
		out    wire.Outgoing
		want   string
	}{
		{`"model":"qwen"`, wire.Outgoing{OutputCap: 9}, `"model":"qwen","max_tokens":9`},
		{`"model":"qwen"`, wire.Outgoing{OutputCap: 9, SelfHosted: true}, `"model":"qwen","max_tokens":9`},
		{`"model":"gpt-5"`, wire.Outgoing{OutputCap: 9}, `"model":"gpt-5","max_tokens":9`},
		{`"max_tokens":50`, wire.Outgoing{OutputCap: 9, NewCapField: true}, `"max_completion_tokens":9`},
		{`"max_completion_tokens":50`, wire.Outgoing{OutputCap: 9}, `"max_completion_tokens":9`},
		{`"max_completion_tokens":50`, wire.Outgoing{OutputCap: 9, SelfHosted: true}, `"max_completion_tokens":9,"max_tokens":9`},
		{`"stream":true`, wire.Outgoing{Turn: true}, `"stream":true,"stream_options":{"include_usage":true}`},
		{`"stream":false`, wire.Outgoing{Turn: true}, `"stream":false`},
		{`"n":2,"grammar":"g","seed":1`, wire.Outgoing{Summary: true}, `"seed":1,"stream":true,"stream_options":{"include_usage":true}`},
		{`"reasoning_effort":"high"`, wire.Outgoing{NoThinking: true}, `"reasoning_effort":"low"`},
		{`"seed":1`, wire.Outgoing{NoThinking: true, SelfHosted: true}, `"seed":1,"chat_template_kwargs":{"enable_thinking":false}`},
	} {
		if got, want := dialect.Encode(parse(t, tc.fields), tc.out).String(), `{"messages":[],`+tc.want+"}"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func forwarded(t *testing.T, answer wire.Answer, chunks ...string) (sent string) {
	t.Helper()
	answer.Begin()
	for _, chunk := range chunks {
		out, err := answer.Frame(wire.Frame{Raw: "data: " + chunk + "\n\n", Data: chunk})
		if err != nil {
			t.Fatal(err)
		}
		sent += out
	}
	return sent
}

func TestAPlainStreamPassesAsItCameLessTheUsageWeAskedFor(t *testing.T) {
	const chunk = `{ "id": "a", "choices": [ {"delta": {"content": "\u0048i"}, "finish_reason": "stop"} ] }`
	answer := dialect.NewAnswer(parse(t, `"stream":true`), nil)
	sent := forwarded(t, answer, chunk, `{"id":"a","choices":[],"usage":{"prompt_tokens":9},"timings":{"cache_n":4}}`, "[DONE]")
	if usage := answer.End().Usage; usage.Prompt != 9 || usage.Cached != 4 {
		t.Errorf("usage: %+v", usage)
	}
	if got, want := sent+answer.Finish(), "data: "+chunk+"\n\ndata: [DONE]\n\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCallsOfOtherShapesAreAssembled(t *testing.T) {
	for _, deltas := range [][2]string{
		{`{"function_call":{"name":"f","arguments":"a"}}`, `{"function_call":{"arguments":"b"}}`},
		{`{"tool_calls":[{"index":0,"type":"custom","custom":{"name":"f","input":"a"}}]}`, `{"tool_calls":[{"index":0,"custom":{"input":"b"}}]}`},
	} {
		answer := dialect.NewAnswer(parse(t, `"stream":true`), nil)
		forwarded(t, answer, `{"choices":[{"delta":`+deltas[0]+"}]}", `{"choices":[{"delta":`+deltas[1]+"}]}")
		if got := answer.End(); got.FullText() != "f ab" {
			t.Errorf("got %s", got.Raw)
		}
	}
}
