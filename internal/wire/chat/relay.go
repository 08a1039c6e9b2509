package chat

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A relay forwards frames byte for byte, unless they hold a hidden call, the
// end of a hidden round, or usage that only the gateway asked for.
type relay struct {
	request    *wire.Request
	hidden     []wire.Tool
	wantsUsage bool
	id         string // of the frames that the client has seen

	round    *round
	spoke    bool // in this round
	held     strings.Builder
	body     wire.Object // the last reply that was not streamed
	finished bool        // the client has its finish reason

	text, reasoning strings.Builder // of the rounds that have ended
	rounds          int
}

// NewRelay implements wire.Dialect.
func (Dialect) NewRelay(r *wire.Request, hidden []wire.Tool) wire.Relay {
	wantsUsage := r.Fields.Object("stream_options").Get("include_usage") == "true"
	return &relay{request: r, hidden: hidden, wantsUsage: wantsUsage, round: new(round)}
}

func (r *relay) Begin() {
	r.round, r.spoke, r.finished = new(round), false, false
	r.held.Reset()
}

var errNotChat = errors.New("the server's reply is not a chat completion")

func (r *relay) Frame(f wire.Frame) (string, error) {
	switch f.Data {
	case "[DONE]":
		r.round.done = true
		return "", nil
	case "": // a keep-alive; before the first word, ours do that job
		if r.spoke {
			return f.Raw, nil
		}
		return "", nil
	}
	chunk, err := readChunk(f.Data)
	if err != nil {
		return "", err
	}
	changed, keep := r.take(chunk)
	// After a heartbeat or a hidden round the id must stay: SDKs drop chunks of another.
	if id := chunk.Text("id"); r.id != "" && id != r.id {
		if changed == nil {
			changed = chunk
		}
		changed = changed.With("id", wire.Marshal(r.id))
	}
	switch {
	case keep && changed == nil:
		r.held.WriteString(f.Raw)
	case keep:
		r.held.WriteString(wire.FrameText("", changed.String()))
	}
	if !r.spoke {
		return "", nil
	}
	if r.id == "" {
		r.id = chunk.Text("id")
	}
	return r.release(), nil
}

func (r *relay) release() string {
	out := r.held.String()
	r.held.Reset()
	return out
}

func readChunk(raw string) (wire.Object, error) {
	chunk, err := wire.SplitObject(raw)
	switch {
	case err != nil || wire.Check(raw) != nil:
		return nil, errNotChat
	case chunk.Get("error") != "" || chunk.Text("object") == "error":
		return nil, &wire.StreamError{Body: raw}
	}
	return chunk, nil
}

// take adds a chunk to the round. It returns the chunk as the client is to see
// it, or nil if that is as it came, and whether the client is to see it at all.
func (r *relay) take(chunk wire.Object) (changed wire.Object, keep bool) {
	r.round.addUsage(chunk)
	choices := chunk.Array("choices")
	if len(choices) == 0 {
		return nil, chunk.Get("usage") == "" || r.wantsUsage && !r.round.onlyHidden()
	}
	choice, _ := wire.SplitObject(choices[0])
	if index := choice.Get("index"); index != "" && index != "0" {
		return nil, true
	}
	delta := choice.Object("delta")
	spoke, pieces := r.round.addDelta(delta), delta.Array("tool_calls")
	r.spoke = r.spoke || spoke || len(pieces) > 0 || delta.Get("function_call") != ""
	var shown []string
	for _, raw := range pieces {
		piece, _ := wire.SplitObject(raw)
		if c := r.round.addCall(piece, r.hidden); !c.hidden {
			shown = append(shown, piece.With("index", strconv.Itoa(slices.Index(r.round.visible(), c))).String())
		}
	}
	finish := choice.Text("finish_reason")
	if finish != "" {
		r.round.finish, r.finished = finish, !r.round.onlyHidden()
	}
	if len(r.round.visible()) == len(r.round.calls) {
		return nil, true
	}
	if delta = delta.Without("tool_calls"); len(shown) > 0 {
		delta = delta.With("tool_calls", wire.Array(shown...))
	}
	if choice = choice.With("delta", delta.String()); r.round.onlyHidden() {
		choice, chunk = choice.With("finish_reason", "null"), chunk.Without("usage")
	}
	choices[0] = choice.String()
	return chunk.With("choices", wire.Array(choices...)), true
}

func (r *relay) Whole(body string) (string, error) {
	chunk, err := readChunk(body)
	if err != nil {
		return "", err
	}
	choices := chunk.Array("choices")
	if len(choices) == 0 {
		return "", errNotChat
	}
	choice, _ := wire.SplitObject(choices[0])
	m := choice.Object("message").With("role", `"assistant"`)
	// Number the calls, as deltas are, so that one path assembles both forms.
	delta, calls := m, m.Array("tool_calls")
	for i, raw := range calls {
		call, _ := wire.SplitObject(raw)
		calls[i] = call.With("index", strconv.Itoa(i)).String()
	}
	if len(calls) > 0 {
		delta = m.With("tool_calls", wire.Array(calls...))
	}
	streamed := chunk.With("object", `"chat.completion.chunk"`).With("choices", wire.Array(choice.Without("message").With("delta", delta.String()).String()))
	out, err := r.Frame(wire.Frame{Raw: wire.FrameText("", streamed.String()), Data: streamed.String()})
	r.body, r.round.whole, r.round.done = chunk, m, true
	if !r.request.Stream {
		out = ""
	}
	return out, err
}

func (r *relay) Say(text string, usage compact.Usage) string {
	r.Begin()
	choice := fmt.Sprintf(`[{"index":0,"message":%s,"finish_reason":"stop"}]`, Dialect{}.Write(conversation.Content{Role: conversation.Assistant, Text: text}).Raw)
	out, _ := r.Whole(r.head("chat.completion").With("choices", choice).With("usage", spellUsage(usage)).String()) // ours is well formed
	return out
}

func spellUsage(u compact.Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, u.Prompt, u.Output, u.Prompt+u.Output)
}

func (r *relay) End() wire.Round {
	round := r.round
	if r.spoke {
		r.text.WriteString(round.text.String())
		r.reasoning.WriteString(round.reasoning.String())
		r.rounds++
	}
	m := fromObject(round.message(round.text.String(), round.reasoning.String(), round.calls))
	m.Images = max(m.Images, round.images)
	return wire.Round{Message: m, Usage: round.usage, Complete: round.done || round.finish != "", Capped: round.finish == "length"}
}

func (r *relay) Echo() *conversation.Message { return fromObject(r.echo()) }

func (r *relay) echo() wire.Object {
	return r.round.message(r.text.String(), r.reasoning.String(), r.round.visible())
}

func (r *relay) Finish() string {
	if !r.request.Stream {
		return r.wholeAnswer()
	}
	out := r.release()
	if r.round.onlyHidden() || !r.finished && !r.spoke {
		out += r.frame(`{}`, `"stop"`)
	}
	return out + "data: [DONE]\n\n"
}

func (r *relay) wholeAnswer() string {
	if r.body != nil && r.rounds <= 1 && len(r.round.visible()) == len(r.round.calls) {
		return r.body.String()
	}
	body, finish := r.body, r.round.finish
	if body == nil { // the server streamed, unasked
		body = r.head("chat.completion").With("usage", spellUsage(r.round.usage))
	}
	if finish == "" || r.round.onlyHidden() {
		finish = "stop"
	}
	return body.With("choices", fmt.Sprintf(`[{"index":0,"message":%s,"finish_reason":%s}]`, r.echo(), wire.Marshal(finish))).String()
}

// Heartbeat is an empty delta: some clients do not count comments as traffic.
func (r *relay) Heartbeat() string { return r.frame(`{"role":"assistant","content":""}`, "null") }

func (r *relay) Fail(body string) string {
	if e, err := wire.SplitObject(body); err != nil || wire.Check(body) != nil {
		body = Dialect{}.ErrorBody(502, "upstream_error", body)
	} else if e.Get("error") == "" { // SGLang's flat form
		body = `{"error":` + body + "}"
	}
	return wire.FrameText("", body)
}

func (r *relay) frame(delta, finish string) string {
	choices := fmt.Sprintf(`[{"index":0,"delta":%s,"finish_reason":%s}]`, delta, finish)
	return wire.FrameText("", r.head("chat.completion.chunk").With("choices", choices).String())
}

func (r *relay) head(kind string) wire.Object {
	if r.id == "" {
		r.id = "chatcmpl-" + rand.Text()
	}
	return wire.Object{
		{Name: "id", Value: wire.Marshal(r.id)},
		{Name: "object", Value: wire.Marshal(kind)},
		{Name: "created", Value: strconv.FormatInt(time.Now().Unix(), 10)},
		{Name: "model", Value: wire.Marshal(r.request.Model)},
	}
}
