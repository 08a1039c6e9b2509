package ollama

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// An answer forwards chunks without their hidden calls. Clients stop reading at
// the chunk that is done, so it holds that back until the answer is finished.
// A reply that is not streamed is such a chunk alone.
type answer struct {
	request *wire.Request
	hidden  []wire.Tool
	round   *round

	text, thinking wire.Pieces // of the rounds that have ended
}

// NewAnswer implements wire.Dialect.
func (Dialect) NewAnswer(r *wire.Request, hidden []wire.Tool) wire.Answer {
	return &answer{request: r, hidden: hidden, round: new(round)}
}

func (a *answer) Begin() { a.round = new(round) }

var errNotOllama = errors.New("the server's reply is not one of Ollama's /api/chat")

func (a *answer) Frame(f wire.Frame) (string, error) {
	if f.Data == "" || a.round.last != nil {
		return "", nil
	}
	chunk, err := wire.ReadEvent(f.Data, errNotOllama)
	if err != nil {
		return "", err
	}
	if len(chunk.Has("message", "done")) == 0 {
		return "", errNotOllama
	}
	if m := chunk.Object("message"); m != nil {
		chunk = chunk.With("message", a.round.add(m, a.hidden).String())
	}
	if chunk.Get("done") == "true" {
		if a.round.last = chunk; !a.round.onlyHidden() {
			return "", nil
		}
		// The answer goes on, so what this chunk says is sent without its ending.
		a.round.last = chunk.With("message", assistant(`""`).String())
		chunk = chunk.Only("model", "created_at", "message", "logprobs").With("done", "false")
	}
	if !a.request.Stream || !a.round.spoke() {
		return "", nil
	}
	return wire.LineText(chunk.String()), nil
}

func (a *answer) Whole(body string) (string, error) { return a.Frame(wire.Frame{Data: body}) }

func (a *answer) Say(text string, usage compact.Usage) string {
	a.Begin()
	out, _ := a.Whole(a.chunk(text).String()) // ours is well formed
	a.round.last = a.ending(usage)
	return out
}

func (a *answer) Output() string {
	texts := []string{a.round.text.Text(), a.round.thinking.Text()}
	for _, call := range a.round.calls {
		texts = append(texts, readCall(call).Arguments)
	}
	return strings.Join(texts, "")
}

func (a *answer) End() wire.Round {
	r := a.round
	complete := r.last != nil
	if complete || a.request.Stream {
		a.text.Add(r.text.Raw())
		a.thinking.Add(r.thinking.Raw())
	}
	m := fromObject(r.message(&r.text, &r.thinking, r.calls))
	return wire.Round{Message: m, Usage: r.usage(), Complete: complete, Capped: r.last.Text("done_reason") == "length"}
}

func (a *answer) Echo() *conversation.Message { return fromObject(a.echo()) }

func (a *answer) echo() wire.Object { return a.round.message(&a.text, &a.thinking, a.round.shown) }

func (a *answer) Finish() string {
	last := a.round.last
	if last == nil {
		last = a.ending(compact.Usage{})
	}
	if a.request.Stream {
		return wire.LineText(last.String())
	}
	return wire.LineText(last.With("message", a.echo().String()).String()) // Ollama's Go client reads this by the line too
}

// Heartbeat is a chunk without text: clients take every line for JSON.
func (a *answer) Heartbeat() string {
	if !a.request.Stream {
		return ""
	}
	return wire.LineText(a.chunk("").String())
}

func (a *answer) Fail(body string) string {
	return wire.LineText(errorBody(wire.ReadError(body).Text("message")))
}

// chunk returns a chunk of our own.
func (a *answer) chunk(text string) wire.Object {
	return wire.Object{
		{Name: "model", Value: wire.Marshal(a.request.Model)},
		{Name: "created_at", Value: wire.Marshal(time.Now().UTC().Format(time.RFC3339Nano))},
		{Name: "message", Value: assistant(wire.Marshal(text)).String()},
		{Name: "done", Value: "false"},
	}
}

// ending returns a last chunk of our own.
func (a *answer) ending(u compact.Usage) wire.Object {
	return a.chunk("").With("done", "true").With("done_reason", `"stop"`).
		With("prompt_eval_count", strconv.Itoa(u.Prompt)).With("eval_count", strconv.Itoa(u.Output))
}
