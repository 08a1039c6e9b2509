package dialects_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
)

// An answer is what a client makes of a response.
type received struct {
	// resent is the elements that it adds to its history.
	resent []string
	prompt int
	// wantsResults is set if the response says that it stopped for calls.
	wantsResults bool
}

// A client reads responses as strictly as any real one, and fails the test at
// what one of them would trip over.
type client struct {
	stream func(*testing.T, []wire.Frame) received
	whole  func(wire.Object) received
}

func (f fixture) frames(t testing.TB, stream string) []wire.Frame {
	t.Helper()
	split := wire.Frames
	if f.StreamType() == wire.LineStream {
		split = wire.Lines
	}
	var frames []wire.Frame
	for frame, err := range split(strings.NewReader(stream)) {
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, frame)
	}
	return frames
}

func require(t *testing.T, ok bool, rule string, f wire.Frame) {
	t.Helper()
	if !ok {
		t.Fatalf("%s, at:\n%s", rule, f.Raw)
	}
}

// extend appends the raw string piece to a member of o.
func extend(o wire.Object, name, piece string) wire.Object {
	if piece == "" {
		return o
	}
	if was := o.Get(name); wire.IsString(was) {
		piece = wire.Concat(was, piece)
	}
	return o.With(name, piece)
}

func chatStream(t *testing.T, frames []wire.Frame) (a received) {
	last := len(frames) - 1
	require(t, frames[last].Data == "[DONE]", "the stream must end with [DONE]", frames[last])
	var m wire.Object
	var calls []string
	finishes := 0
	for _, f := range frames[:last] {
		if f.Data == "" {
			continue
		}
		chunk := wire.Members(f.Data)
		require(t, chunk != nil && chunk.Get("id") == wire.Members(frames[0].Data).Get("id"), "chunks must share an id", f)
		if usage := chunk.Object("usage"); usage != nil {
			a.prompt = usage.Count("prompt_tokens")
		}
		for _, raw := range chunk.Array("choices") {
			choice := wire.Members(raw)
			require(t, finishes == 0, "nothing may follow the finish reason", f)
			if reason := choice.Text("finish_reason"); reason != "" {
				finishes, a.wantsResults = 1, reason == "tool_calls"
			}
			delta := choice.Object("delta")
			m = extend(extend(m, "role", delta.Get("role")), "content", delta.Get("content"))
			for _, raw := range delta.Array("tool_calls") {
				piece := wire.Members(raw)
				i := piece.Count("index")
				require(t, i <= len(calls), "calls must count up from 0", f)
				if i == len(calls) {
					calls = append(calls, raw)
					continue
				}
				call := wire.Members(calls[i])
				calls[i] = call.With("function", extend(call.Object("function"), "arguments", piece.Object("function").Get("arguments")).String()).String()
			}
		}
	}
	require(t, finishes == 1 && m.Text("role") == "assistant", "there must be one role and one finish reason", frames[last])
	a.resent = []string{m.With("tool_calls", wire.Array(calls...)).String()}
	return a
}

func chatWhole(body wire.Object) received {
	choice := wire.Members(body.Array("choices")[0])
	return received{[]string{choice.Get("message")}, body.Object("usage").Count("prompt_tokens"), choice.Text("finish_reason") == "tool_calls"}
}

func messagesStream(t *testing.T, frames []wire.Frame) received {
	var m wire.Object
	var blocks []wire.Object
	open := map[int]bool{}
	for n, f := range frames {
		event := wire.Members(f.Data)
		i := event.Count("index")
		require(t, event.Text("type") == f.Name, "a frame is named after its type", f)
		require(t, (n == 0) == (f.Name == "message_start"), "message_start comes first, and once", f)
		require(t, (n == len(frames)-2) == (f.Name == "message_delta"), "message_delta comes before the end, and once", f)
		require(t, (n == len(frames)-1) == (f.Name == "message_stop"), "message_stop comes last, and once", f)
		switch f.Name {
		case "message_start":
			m = event.Object("message")
		case "content_block_start":
			require(t, i == len(blocks), "blocks must count up from 0", f)
			blocks, open[i] = append(blocks, event.Object("content_block")), true
		case "content_block_delta":
			require(t, open[i], "a delta needs an open block", f)
			for _, field := range event.Object("delta").Has("text", "thinking", "signature", "partial_json") {
				kind := blocks[i].Text("type")
				require(t, (field == "text") == (kind == "text") && (field == "partial_json") == strings.HasSuffix(kind, "tool_use"), "a delta must suit its block", f)
				blocks[i] = extend(blocks[i], field, event.Object("delta").Get(field))
			}
		case "content_block_stop":
			require(t, open[i], "only an open block can stop", f)
			delete(open, i)
		case "message_delta":
			require(t, len(open) == 0, "every block must stop", f)
			usage := m.Object("usage")
			for _, count := range event.Object("usage") {
				usage = usage.With(count.Name, count.Value)
			}
			m = m.With("usage", usage.String()).With("stop_reason", event.Object("delta").Get("stop_reason"))
		}
	}
	var content []string
	for _, b := range blocks {
		if input := b.Text("partial_json"); input != "" {
			b = b.With("input", input)
		}
		content = append(content, b.Without("partial_json").String())
	}
	return messagesWhole(m.With("content", wire.Array(content...)))
}

func messagesWhole(m wire.Object) received {
	usage := m.Object("usage")
	prompt := usage.Count("input_tokens") + usage.Count("cache_read_input_tokens") + usage.Count("cache_creation_input_tokens")
	return received{[]string{m.Only("role", "content").String()}, prompt, m.Text("stop_reason") == "tool_use"}
}

func responsesStream(t *testing.T, frames []wire.Frame) received {
	var items []string // "" while open
	var text, streamed strings.Builder
	for n, f := range frames {
		event := wire.Members(f.Data)
		i := event.Count("output_index")
		require(t, event.Text("type") == f.Name, "a frame is named after its type", f)
		require(t, event.Get("sequence_number") == strconv.Itoa(n), "frames must count up from 0", f)
		require(t, (n == 0) == (f.Name == "response.created"), "response.created comes first, and once", f)
		require(t, (n == len(frames)-1) == (f.Name == "response.completed" || f.Name == "response.incomplete"), "the terminal event comes last, and once", f)
		switch {
		case f.Name == "response.output_item.added":
			require(t, i == len(items), "items must count up from 0", f)
			items = append(items, "")
		case event.Get("response") != "":
			require(t, event.Object("response").Get("id") == wire.Members(frames[0].Data).Object("response").Get("id"), "events must share an id", f)
		default:
			require(t, event.Get("output_index") != "" && i < len(items) && items[i] == "", "an event needs an open item", f)
		}
		switch item := event.Object("item"); f.Name {
		case "response.output_text.delta":
			streamed.WriteString(event.Text("delta"))
		case "response.output_item.done":
			if items[i] = item.String(); item.Text("type") == "message" {
				for _, part := range item.Array("content") {
					text.WriteString(wire.Members(part).Text("text"))
				}
			}
		}
	}
	last := frames[len(frames)-1]
	a := responsesWhole(wire.Members(last.Data).Object("response"))
	require(t, slices.Equal(items, a.resent), fmt.Sprintf("the output must be the streamed items %q", items), last)
	require(t, text.String() == streamed.String(), "deltas must add up to the messages", last)
	return a
}

func responsesWhole(response wire.Object) received {
	output := response.Array("output")
	calls := slices.ContainsFunc(output, func(item string) bool { return wire.Members(item).Get("call_id") != "" })
	return received{output, response.Object("usage").Count("input_tokens"), calls}
}
