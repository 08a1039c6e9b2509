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

// An answer forwards frames byte for byte where it can. It removes hidden calls,
// the end of a hidden round and usage that the client did not ask for, and gives
// the frames of later rounds the id of the first.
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

func (a *answer) Begin() {
	a.round, a.spoke, a.continues, a.held, a.finished = new(round), false, a.started, nil, false
}

var errNotChat = errors.New("the server's reply is not a chat completion")

func (a *answer) Frame(f wire.Frame) (string, error) {
	switch f.Data {
	case "[DONE]": // alone, it is no reply
		a.round.done = a.round.begun
		return "", nil
	case "": // a keep-alive; until the model speaks, Heartbeat stands in for it
		if a.spoke && a.request.Stream {
			return f.Raw, nil
		}
		return "", nil
	}
	chunk, err := wire.ReadEvent(f.Data, errNotChat)
	if err != nil {
		return "", err
	}
	switch changed, keep := a.take(chunk); {
	case !keep || !a.request.Stream:
	case changed == nil:
		a.held = append(a.held, heldChunk{chunk, f.Raw})
	default:
		a.held = append(a.held, heldChunk{chunk: changed})
	}
	a.round.bytes += len(f.Raw)
	if a.spoke = a.spoke || a.round.bytes > wire.MaxHeld; !a.spoke {
		return "", nil
	}
	return a.release(), nil
}

func (a *answer) release() string {
	var out strings.Builder
	for _, h := range a.held {
		switch {
		case a.continues:
			out.WriteString(wire.FrameText("", a.continued(h.chunk).String()))
		case h.frame == "":
			out.WriteString(wire.FrameText("", h.chunk.String()))
		default:
			out.WriteString(h.frame)
		}
		a.started, a.id = true, cmp.Or(a.id, h.chunk.Text("id"))
	}
	a.held = a.held[:0]
	return out.String()
}

// continued fits a chunk to those before it. SDKs drop chunks of another id,
// and some append a second role to the first.
func (a *answer) continued(chunk wire.Object) wire.Object {
	if choices := chunk.Array("choices"); len(choices) == 1 {
		choice := wire.Members(choices[0])
		chunk = chunk.With("choices", wire.Array(choice.With("delta", choice.Object("delta").Without("role").String()).String()))
	}
	return chunk.With("id", wire.Marshal(a.id))
}

// take adds a chunk to the round. It returns the chunk as the client is to see
// it, or nil if that is as it came, and whether the client is to see it at all.
func (a *answer) take(chunk wire.Object) (changed wire.Object, keep bool) {
	AddUsage(&a.round.usage, chunk)
	choices := chunk.Array("choices")
	a.round.begun = a.round.begun || len(choices) > 0 || a.round.usage.Prompt > 0
	if len(choices) == 0 {
		return nil, chunk.Get("usage") == "" || a.wantsUsage && !a.round.onlyHidden()
	}
	choice := wire.Members(choices[0])
	if index := choice.Get("index"); index != "" && index != "0" {
		return nil, true
	}
	delta := choice.Object("delta")
	var shown []string
	for _, raw := range delta.Array("tool_calls") {
		piece := wire.Members(raw)
		if c := a.round.addCall(piece, a.hidden); !c.hidden {
			shown = append(shown, piece.With("index", strconv.Itoa(slices.Index(a.round.visible(), c))).String())
		}
	}
	a.spoke = a.round.addDelta(delta) || a.spoke || len(shown) > 0
	if finish := choice.Text("finish_reason"); finish != "" {
		a.round.finish, a.finished = finish, !a.round.onlyHidden()
	}
	if len(a.round.visible()) == len(a.round.calls) {
		return nil, true
	}
	if delta = delta.Without("tool_calls"); len(shown) > 0 {
		delta = delta.With("tool_calls", wire.Array(shown...))
	}
	if choice = choice.With("delta", delta.String()); a.round.onlyHidden() {
		choice, chunk = choice.With("finish_reason", "null"), chunk.Without("usage")
	}
	choices[0] = choice.String()
	return chunk.With("choices", wire.Array(choices...)), true
}

func (a *answer) Whole(body string) (string, error) {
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
	a.round.body, a.round.whole, a.round.done = chunk, m, true
	return a.Frame(wire.Frame{Raw: wire.FrameText("", streamed), Data: streamed})
}

func (a *answer) Say(text string, usage compact.Usage) string {
	a.Begin()
	choice := fmt.Sprintf(`[{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]`, wire.Marshal(text))
	out, _ := a.Whole(a.head("chat.completion").With("choices", choice).With("usage", spellUsage(usage)).String()) // ours is well formed
	return out
}

func spellUsage(u compact.Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		u.Prompt, u.Output, u.Prompt+u.Output, u.Cached)
}

func (a *answer) Output() string {
	texts := []string{a.round.text.Text(), a.round.reasoning.Text()}
	for _, c := range a.round.calls {
		texts = append(texts, c.arguments.Text())
	}
	if c := a.round.legacy; c != nil {
		texts = append(texts, c.arguments.Text())
	}
	return strings.Join(texts, "")
}

func (a *answer) End() wire.Round {
	round := a.round
	complete := round.done || round.finish != ""
	if complete || a.request.Stream {
		a.text.Add(round.text.Raw())
		a.reasoning.Add(round.reasoning.Raw())
	}
	m := fromObject(round.message(&round.text, &round.reasoning, round.calls))
	m.Images = max(m.Images, round.images)
	return wire.Round{Message: m, Usage: round.usage, Complete: complete, Capped: round.finish == "length"}
}

func (a *answer) Echo() *conversation.Message { return fromObject(a.echo()) }

func (a *answer) echo() wire.Object { return a.round.message(&a.text, &a.reasoning, a.round.visible()) }

func (a *answer) Finish() string {
	if !a.request.Stream {
		return a.wholeAnswer()
	}
	out := a.release()
	if !a.finished {
		out += a.frame(nil, a.finishReason())
	}
	if a.wantsUsage && a.round.onlyHidden() {
		out += wire.FrameText("", a.head("chat.completion.chunk").With("choices", "[]").With("usage", spellUsage(a.round.usage)).String())
	}
	return out + "data: [DONE]\n\n"
}

func (a *answer) finishReason() string {
	switch {
	case a.finished || a.round.finish == "length":
		return wire.Marshal(a.round.finish)
	case len(a.round.visible()) > 0:
		return `"tool_calls"`
	default:
		return `"stop"`
	}
}

func (a *answer) wholeAnswer() string {
	body := a.round.body
	if body == nil { // the server streamed, unasked
		body = a.head("chat.completion").With("usage", spellUsage(a.round.usage))
	} else if a.text.Raw() == a.round.text.Raw() && len(a.round.visible()) == len(a.round.calls) {
		return body.String()
	}
	return body.With("choices", fmt.Sprintf(`[{"index":0,"message":%s,"finish_reason":%s}]`, a.echo(), a.finishReason())).String()
}

// Heartbeat is an empty delta: some clients do not count comments as traffic.
func (a *answer) Heartbeat() string {
	switch {
	case !a.request.Stream:
		return ""
	case a.finished && a.spoke: // no delta may follow the finish reason
		return ": keep-alive\n\n"
	}
	a.continues = a.continues || !a.started
	return a.frame(wire.Object{{Name: "content", Value: `""`}}, "null")
}

func (a *answer) Fail(body string) string {
	return wire.FrameText("", `{"error":`+wire.ReadError(body).String()+"}")
}

func (a *answer) frame(delta wire.Object, finish string) string {
	if !a.started {
		a.started, delta = true, delta.With("role", `"assistant"`)
	}
	choices := fmt.Sprintf(`[{"index":0,"delta":%s,"finish_reason":%s}]`, delta, finish)
	return wire.FrameText("", a.head("chat.completion.chunk").With("choices", choices).String())
}

func (a *answer) head(kind string) wire.Object {
	if a.id == "" {
		a.id = "chatcmpl-" + rand.Text()
	}
	return wire.Object{
		{Name: "id", Value: wire.Marshal(a.id)},
		{Name: "object", Value: wire.Marshal(kind)},
		{Name: "created", Value: strconv.FormatInt(time.Now().Unix(), 10)},
		{Name: "model", Value: wire.Marshal(a.request.Model)},
	}
}
