package chat

import (
	"cmp"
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

// An answer forwards frames byte for byte, unless they hold a hidden call, the
// end of a hidden round, or usage that only the gateway asked for, or unless
// they continue an answer that began without them.
type answer struct {
	request    *wire.Request
	hidden     []wire.Tool
	wantsUsage bool
	started    bool   // the client has seen a frame
	id         string // of the frames that it has seen

	round     *round
	spoke     bool // to the client, in this round
	continues bool // the round did not start the answer
	held      []heldChunk
	finished  bool // the round's finish reason is the client's

	text, reasoning wire.Pieces // of the rounds that have ended
}

type heldChunk struct {
	chunk wire.Object
	frame string // if the chunk is as it came
}

// NewAnswer implements wire.Dialect.
func (Dialect) NewAnswer(r *wire.Request, hidden []wire.Tool) wire.Answer {
	wantsUsage := r.Fields.Object("stream_options").Get("include_usage") == "true"
	return &answer{request: r, hidden: hidden, wantsUsage: wantsUsage, round: new(round)}
}

func (r *answer) Begin() {
	r.round, r.spoke, r.continues, r.held, r.finished = new(round), false, r.started, nil, false
}

var errNotChat = errors.New("the server's reply is not a chat completion")

func (r *answer) Frame(f wire.Frame) (string, error) {
	switch f.Data {
	case "[DONE]": // alone, it is no reply
		r.round.done = r.round.begun
		return "", nil
	case "": // a keep-alive; before the first word, ours do that job
		if r.spoke && r.request.Stream {
			return f.Raw, nil
		}
		return "", nil
	}
	chunk, err := wire.ReadEvent(f.Data, errNotChat)
	if err != nil {
		return "", err
	}
	switch changed, keep := r.take(chunk); {
	case !keep || !r.request.Stream:
	case changed == nil:
		r.held = append(r.held, heldChunk{chunk, f.Raw})
	default:
		r.held = append(r.held, heldChunk{chunk: changed})
	}
	r.round.bytes += len(f.Raw)
	if r.spoke = r.spoke || r.round.bytes > wire.MaxHeld; !r.spoke {
		return "", nil
	}
	return r.release(), nil
}

func (r *answer) release() string {
	var out strings.Builder
	for _, h := range r.held {
		switch {
		case r.continues:
			out.WriteString(wire.FrameText("", r.continued(h.chunk).String()))
		case h.frame == "":
			out.WriteString(wire.FrameText("", h.chunk.String()))
		default:
			out.WriteString(h.frame)
		}
		r.started, r.id = true, cmp.Or(r.id, h.chunk.Text("id"))
	}
	r.held = r.held[:0]
	return out.String()
}

// continued fits a chunk to those before it. SDKs drop chunks of another id,
// and some append a second role to the first.
func (r *answer) continued(chunk wire.Object) wire.Object {
	if choices := chunk.Array("choices"); len(choices) == 1 {
		choice := wire.Members(choices[0])
		chunk = chunk.With("choices", wire.Array(choice.With("delta", choice.Object("delta").Without("role").String()).String()))
	}
	return chunk.With("id", wire.Marshal(r.id))
}

// take adds a chunk to the round. It returns the chunk as the client is to see
// it, or nil if that is as it came, and whether the client is to see it at all.
func (r *answer) take(chunk wire.Object) (changed wire.Object, keep bool) {
	r.round.addUsage(chunk)
	choices := chunk.Array("choices")
	r.round.begun = r.round.begun || len(choices) > 0 || r.round.usage.Prompt > 0
	if len(choices) == 0 {
		return nil, chunk.Get("usage") == "" || r.wantsUsage && !r.round.onlyHidden()
	}
	choice := wire.Members(choices[0])
	if index := choice.Get("index"); index != "" && index != "0" {
		return nil, true
	}
	delta := choice.Object("delta")
	var shown []string
	for _, raw := range delta.Array("tool_calls") {
		piece := wire.Members(raw)
		if c := r.round.addCall(piece, r.hidden); !c.hidden {
			shown = append(shown, piece.With("index", strconv.Itoa(slices.Index(r.round.visible(), c))).String())
		}
	}
	r.spoke = r.round.addDelta(delta) || r.spoke || len(shown) > 0
	if finish := choice.Text("finish_reason"); finish != "" {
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

func (r *answer) Whole(body string) (string, error) {
	chunk, err := wire.ReadEvent(body, errNotChat)
	if err != nil {
		return "", err
	}
	choices := chunk.Array("choices")
	if len(choices) == 0 {
		return "", errNotChat
	}
	choice := wire.Members(choices[0])
	m := choice.Object("message").With("role", `"assistant"`)
	// Number the calls, as deltas are, so that one path assembles both forms.
	delta, calls := m, m.Array("tool_calls")
	for i, raw := range calls {
		calls[i] = wire.Members(raw).With("index", strconv.Itoa(i)).String()
	}
	if len(calls) > 0 {
		delta = m.With("tool_calls", wire.Array(calls...))
	}
	choice = choice.Without("message").With("index", "0").With("delta", delta.String())
	streamed := chunk.With("object", `"chat.completion.chunk"`).With("choices", wire.Array(choice.String())).String()
	r.round.body, r.round.whole, r.round.done = chunk, m, true
	return r.Frame(wire.Frame{Raw: wire.FrameText("", streamed), Data: streamed})
}

func (r *answer) Say(text string, usage compact.Usage) string {
	r.Begin()
	choice := fmt.Sprintf(`[{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]`, wire.Marshal(text))
	out, _ := r.Whole(r.head("chat.completion").With("choices", choice).With("usage", spellUsage(usage)).String()) // ours is well formed
	return out
}

func spellUsage(u compact.Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		u.Prompt, u.Output, u.Prompt+u.Output, u.Cached)
}

func (r *answer) Output() string {
	texts := []string{r.round.text.Text(), r.round.reasoning.Text()}
	for _, c := range r.round.calls {
		texts = append(texts, c.arguments.Text())
	}
	if c := r.round.legacy; c != nil {
		texts = append(texts, c.arguments.Text())
	}
	return strings.Join(texts, "")
}

func (r *answer) End() wire.Round {
	round := r.round
	complete := round.done || round.finish != ""
	if complete || r.request.Stream {
		r.text.Add(round.text.Raw())
		r.reasoning.Add(round.reasoning.Raw())
	}
	m := fromObject(round.message(&round.text, &round.reasoning, round.calls))
	m.Images = max(m.Images, round.images)
	return wire.Round{Message: m, Usage: round.usage, Complete: complete, Capped: round.finish == "length"}
}

func (r *answer) Echo() *conversation.Message { return fromObject(r.echo()) }

func (r *answer) echo() wire.Object { return r.round.message(&r.text, &r.reasoning, r.round.visible()) }

func (r *answer) Finish() string {
	if !r.request.Stream {
		return r.wholeAnswer()
	}
	out := r.release()
	if !r.finished {
		out += r.frame(nil, r.finishReason())
	}
	if r.wantsUsage && r.round.onlyHidden() {
		out += wire.FrameText("", r.head("chat.completion.chunk").With("choices", "[]").With("usage", spellUsage(r.round.usage)).String())
	}
	return out + "data: [DONE]\n\n"
}

func (r *answer) finishReason() string {
	switch {
	case r.finished || r.round.finish == "length":
		return wire.Marshal(r.round.finish)
	case len(r.round.visible()) > 0:
		return `"tool_calls"`
	default:
		return `"stop"`
	}
}

func (r *answer) wholeAnswer() string {
	body := r.round.body
	if body == nil { // the server streamed, unasked
		body = r.head("chat.completion").With("usage", spellUsage(r.round.usage))
	} else if r.text.Raw() == r.round.text.Raw() && len(r.round.visible()) == len(r.round.calls) {
		return body.String()
	}
	return body.With("choices", fmt.Sprintf(`[{"index":0,"message":%s,"finish_reason":%s}]`, r.echo(), r.finishReason())).String()
}

// Heartbeat is an empty delta: some clients do not count comments as traffic.
func (r *answer) Heartbeat() string {
	switch {
	case !r.request.Stream:
		return ""
	case r.finished && r.spoke: // no delta may follow the finish reason
		return ": keep-alive\n\n"
	}
	r.continues = r.continues || !r.started
	return r.frame(wire.Object{{Name: "content", Value: `""`}}, "null")
}

func (r *answer) Fail(body string) string {
	return wire.FrameText("", `{"error":`+wire.ReadError(body).String()+"}")
}

func (r *answer) frame(delta wire.Object, finish string) string {
	if !r.started {
		r.started, delta = true, delta.With("role", `"assistant"`)
	}
	choices := fmt.Sprintf(`[{"index":0,"delta":%s,"finish_reason":%s}]`, delta, finish)
	return wire.FrameText("", r.head("chat.completion.chunk").With("choices", choices).String())
}

func (r *answer) head(kind string) wire.Object {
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
