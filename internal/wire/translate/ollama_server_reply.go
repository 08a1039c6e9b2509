package translate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/wire"
)

var errNotOllama = errors.New("the server's reply is not one of Ollama's /api/chat")

func (b *toOllama) Reply(resp *http.Response) {
	switch {
	case resp.StatusCode != http.StatusOK:
		rewriteWhole(resp, func(body string) (string, error) { return ollamaErrorAsChat(resp.StatusCode, body), nil })
	case b.stream:
		rewriteLive(resp, wire.EventStream, b.frames)
	default:
		rewriteWhole(resp, ollamaReplyAsChat)
	}
}

func ollamaErrorAsChat(status int, body string) string {
	return wire.OpenAIError(status, "", wire.ReadError(body).Text("message"))
}

func ollamaReplyAsChat(body string) (string, error) {
	event, err := wire.ReadEvent(body, errNotOllama)
	if _, failed := errors.AsType[*wire.StreamError](err); failed {
		return ollamaErrorAsChat(http.StatusInternalServerError, body), nil
	}
	if err != nil || event.Get("done") != "true" {
		return "", errNotOllama
	}
	c := newOllamaCompletion("chat.completion", event)
	message := c.message(event)
	message = message.With("content", cmp.Or(message.Get("content"), `""`))
	return c.withChoice("message", message, c.finishReason(event)).With("usage", ollamaUsage(event)).String(), nil
}

// frames turns Ollama's lines into events. A stream that breaks off gets no end.
func (b *toOllama) frames(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var c *ollamaCompletion
		for line, err := range wire.Lines(r) {
			var event wire.Object
			if err == nil {
				event, err = wire.ReadEvent(line.Data, errNotOllama)
			}
			if _, failed := errors.AsType[*wire.StreamError](err); failed {
				yield(wire.FrameText("", ollamaErrorAsChat(http.StatusInternalServerError, line.Data)), nil)
				return
			}
			if err != nil {
				yield("", err)
				return
			}
			if c == nil {
				c = newOllamaCompletion("chat.completion.chunk", event)
			}
			if !yield(c.chunks(event, b.wantsUsage), nil) {
				return
			}
		}
	}
}

// An ollamaCompletion spells one reply of Ollama's as Chat.
type ollamaCompletion struct {
	head  wire.Object // what each chunk repeats
	stamp string      // when the reply began, to the nanosecond, which makes its ids its own
	begun bool
	calls int
}

func newOllamaCompletion(object string, first wire.Object) *ollamaCompletion {
	c := &ollamaCompletion{stamp: first.Text("created_at")}
	created, _ := time.Parse(time.RFC3339Nano, c.stamp) // without a time, it is given as 0
	c.head = wire.Object{}.
		With("id", wire.Marshal(c.id("chatcmpl-", ""))).
		With("object", wire.Marshal(object)).
		With("created", strconv.FormatInt(max(0, created.Unix()), 10)).
		With("model", wire.Marshal(first.Text("model")))
	return c
}

// id returns an id for some part of the reply.
func (c *ollamaCompletion) id(prefix, part string) string {
	sum := sha256.Sum256([]byte(c.stamp + part))
	return fmt.Sprintf("%s%x", prefix, sum[:8])
}

func (c *ollamaCompletion) chunks(event wire.Object, withUsage bool) string {
	var out string
	if delta := c.message(event); len(delta) > 0 {
		out = wire.FrameText("", c.withChoice("delta", delta, "null").String())
	}
	if event.Get("done") != "true" {
		return out
	}
	out += wire.FrameText("", c.withChoice("delta", nil, c.finishReason(event)).String())
	if withUsage {
		out += wire.FrameText("", c.head.With("choices", "[]").With("usage", ollamaUsage(event)).String())
	}
	return out + wire.FrameText("", "[DONE]")
}

// message returns what an event adds to the reply. Ollama sends each call whole.
func (c *ollamaCompletion) message(event wire.Object) wire.Object {
	var m wire.Object
	if !c.begun {
		m, c.begun = m.With("role", `"assistant"`), true
	}
	in := event.Object("message")
	m = withText(m, "content", in.Get("content"))
	m = withText(m, "reasoning", in.Get("thinking")) // as Ollama's /v1 names it
	calls := in.Array("tool_calls")
	for i, raw := range calls {
		call, index := wire.Members(raw), strconv.Itoa(c.calls)
		id := cmp.Or(call.Text("id"), c.id("call_", index+raw))
		calls[i] = chatCallOf(id, call).With("index", index).String()
		c.calls++
	}
	if len(calls) > 0 {
		m = m.With("tool_calls", wire.Array(calls...))
	}
	return m
}

// chatCallOf spells a call of Ollama's as Chat, under an id.
func chatCallOf(id string, call wire.Object) wire.Object {
	f := call.Object("function")
	arguments := cmp.Or(wire.Arguments(f.Get("arguments")), "{}")
	function := fmt.Sprintf(`{"name":%s,"arguments":%s}`, wire.Marshal(f.Text("name")), wire.Marshal(arguments))
	return wire.Object{}.With("id", wire.Marshal(id)).With("type", `"function"`).With("function", function)
}

func (c *ollamaCompletion) withChoice(name string, message wire.Object, finish string) wire.Object {
	return c.head.With("choices", fmt.Sprintf(`[{"index":0,%q:%s,"finish_reason":%s}]`, name, message, finish))
}

func (c *ollamaCompletion) finishReason(last wire.Object) string {
	switch {
	case last.Text("done_reason") == "length":
		return `"length"`
	case c.calls > 0:
		return `"tool_calls"`
	}
	return `"stop"`
}

func ollamaUsage(last wire.Object) string {
	prompt, output := last.Count("prompt_eval_count"), last.Count("eval_count")
	var details string
	if cached := last.Count("prompt_eval_cached_count"); cached > 0 {
		details = fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, cached)
	}
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d%s}`, prompt, output, prompt+output, details)
}
