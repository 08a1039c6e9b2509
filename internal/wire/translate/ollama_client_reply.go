package translate

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

func (b *fromOllama) Reply(resp *http.Response) {
	switch {
	case resp.StatusCode != http.StatusOK:
		rewriteWhole(resp, func(body string) (string, error) { return chatErrorAsOllama(body), nil })
	case strings.HasPrefix(resp.Header.Get("Content-Type"), wire.EventStream):
		rewriteLive(resp, wire.LineStream, b.lines)
	default:
		rewriteWhole(resp, b.whole)
	}
}

// chatErrorAsOllama keeps the code in the text, since it may be all that marks an overflow.
func chatErrorAsOllama(body string) string {
	e := wire.ReadError(body)
	message := e.Text("message")
	if code := e.Text("code"); code != "" {
		message += " (" + code + ")"
	}
	return `{"error":` + wire.Marshal(message) + "}\n"
}

// errorLine passes on an error that the server sent under status 200. Any other stays an error.
func errorLine(err error) (string, error) {
	if failure, ok := errors.AsType[*wire.StreamError](err); ok {
		return chatErrorAsOllama(failure.Body), nil
	}
	return "", err
}

// assembler returns what puts a Chat reply together, however loosely its server spells it.
func (b *fromOllama) assembler() wire.Answer {
	d := chat.Dialect{}
	answer := d.NewAnswer(d.Blank(b.model), nil)
	answer.Begin()
	return answer
}

func (b *fromOllama) whole(body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", nil
	}
	answer := b.assembler()
	if _, err := answer.Whole(body); err != nil {
		return errorLine(err)
	}
	round := answer.End()
	message := withOllamaCalls(ollamaSaid(wire.Marshal(round.Text), wire.Marshal(round.Reasoning)), round)
	return b.lastLine(wire.Members(body), message, round), nil
}

// lines passes text and reasoning on as they come. Calls follow once they are whole.
func (b *fromOllama) lines(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		answer, silence := b.assembler(), ollamaSaid("", "")
		var chunk wire.Object
		for frame, err := range wire.Frames(r) {
			if err == nil {
				_, err = answer.Frame(frame)
			}
			if err != nil {
				yield(errorLine(err))
				return
			}
			next := wire.Members(frame.Data)
			choices := next.Array("choices")
			if len(choices) == 0 {
				continue
			}
			chunk = next
			delta := wire.Members(choices[0]).Object("delta")
			said := ollamaSaid(cmp.Or(delta.Get("content"), delta.Get("refusal")), cmp.Or(delta.Get("reasoning_content"), delta.Get("reasoning")))
			if !slices.Equal(said, silence) && !yield(b.event(chunk, said).String()+"\n", nil) {
				return
			}
		}
		round := answer.End()
		if !round.Complete {
			return
		}
		var calls string
		if len(round.Calls) > 0 {
			calls = b.event(chunk, withOllamaCalls(silence, round)).String() + "\n"
		}
		yield(calls+b.lastLine(chunk, silence, round), nil)
	}
}

// ollamaSaid spells the model's message from raw strings, which may be absent.
func ollamaSaid(text, reasoning string) wire.Object {
	m := wire.Object{}.With("role", `"assistant"`).With("content", `""`)
	return withText(withText(m, "content", text), "thinking", reasoning)
}

func withOllamaCalls(message wire.Object, round wire.Round) wire.Object {
	if len(round.Calls) == 0 {
		return message
	}
	calls := make([]string, len(round.Calls))
	for i, call := range round.Calls {
		calls[i] = ollamaCall(call.ID, i, call.Name, call.Arguments)
	}
	return message.With("tool_calls", wire.Array(calls...))
}

func (b *fromOllama) event(chunk, message wire.Object) wire.Object {
	created, _ := strconv.ParseInt(chunk.Get("created"), 10, 64) // without a time, it is given as 0
	return wire.Object{}.
		With("model", wire.Marshal(b.model)).
		With("created_at", wire.Marshal(time.Unix(created, 0).UTC().Format(time.RFC3339))).
		With("message", message.String()).
		With("done", "false")
}

func (b *fromOllama) lastLine(chunk, message wire.Object, round wire.Round) string {
	reason := `"stop"` // also after calls
	if round.Capped {
		reason = `"length"`
	}
	last := b.event(chunk, message).
		With("done", "true").
		With("done_reason", reason).
		With("prompt_eval_count", strconv.Itoa(round.Usage.Prompt)).
		With("eval_count", strconv.Itoa(round.Usage.Output))
	return last.String() + "\n"
}
