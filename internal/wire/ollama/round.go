package ollama

import (
	"strconv"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
)

// A round assembles one reply of the model from its chunks.
type round struct {
	text, thinking wire.Pieces
	images         []string
	// calls arrive whole. Shown is those that are the client's, as it sees them.
	calls, shown []string
	// last is the chunk that ended the round, without its hidden calls.
	last wire.Object
}

// add takes a chunk's message, and returns it as the client is to see it.
func (r *round) add(m wire.Object, hidden []wire.Tool) wire.Object {
	r.text.Add(m.Get("content"))
	r.thinking.Add(m.Get("thinking"))
	r.images = append(r.images, m.Array("images")...)
	before := len(r.shown)
	for _, call := range m.Array("tool_calls") {
		r.calls = append(r.calls, call)
		f := wire.Members(call).Object("function")
		if wire.Hides(hidden, f.Text("name")) {
			continue
		}
		if f.Get("index") != "" {
			call = withFunction(call, "index", strconv.Itoa(len(r.shown)))
		}
		r.shown = append(r.shown, call)
	}
	return withList(m, "tool_calls", r.shown[before:])
}

// spoke reports whether the model has said something that the client is to see.
func (r *round) spoke() bool {
	return !r.text.Empty() || !r.thinking.Empty() || len(r.images)+len(r.shown) > 0
}

// onlyHidden reports whether another round follows this one.
func (r *round) onlyHidden() bool { return len(r.calls) > 0 && len(r.shown) == 0 }

func (r *round) usage() compact.Usage {
	return compact.Usage{Prompt: r.last.Count("prompt_eval_count"), Cached: r.last.Count("prompt_eval_cached_count"), Output: r.last.Count("eval_count")}
}

// message spells the round's message with the given text and calls.
func (r *round) message(text, thinking *wire.Pieces, calls []string) wire.Object {
	m := assistant(text.Raw())
	if !thinking.Empty() {
		m = m.With("thinking", thinking.Raw())
	}
	return withList(withList(m, "images", r.images), "tool_calls", calls)
}

// assistant returns a reply whose content is a raw string.
func assistant(content string) wire.Object {
	return wire.Object{{Name: "role", Value: `"assistant"`}, {Name: "content", Value: content}}
}
