package chat

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A round assembles one reply of the model from its deltas.
type round struct {
	text, reasoning strings.Builder
	reasoningField  string
	details         []string // OpenRouter's reasoning, replayed as it came
	images          int
	calls           []*call
	finish          string
	done            bool
	usage           compact.Usage
	// whole is the message of a reply that was not streamed.
	whole wire.Object
}

type call struct {
	index, id, name string
	arguments       strings.Builder
	opening         wire.Object // its first delta, which may carry a signature
	hidden          bool
}

// addDelta takes a delta's text, and reports whether it had any.
func (r *round) addDelta(delta wire.Object) bool {
	before := r.text.Len() + r.reasoning.Len() + r.images
	text, images := readContent(delta)
	r.text.WriteString(text)
	r.images += images + len(delta.Array("images"))
	for _, name := range reasoningFields {
		if text := delta.Text(name); text != "" {
			r.reasoningField = name
			r.reasoning.WriteString(text)
			break
		}
	}
	r.details = append(r.details, delta.Array("reasoning_details")...)
	return r.text.Len()+r.reasoning.Len()+r.images > before
}

// addCall takes a piece of a tool call, and returns the call. Some servers
// leave out the index, or give every call the same; a new id tells them apart.
func (r *round) addCall(piece wire.Object, hidden []wire.Tool) *call {
	index, id, function := piece.Get("index"), piece.Text("id"), readFunction(piece.Object("function"))
	var c *call
	for _, known := range r.calls {
		if known.index == index && (id == "" || known.id == "" || known.id == id) {
			c = known
		}
	}
	if c == nil {
		c = &call{index: index, opening: piece.Without("index"), hidden: wire.Hides(hidden, function.Name)}
		r.calls = append(r.calls, c)
	}
	c.id, c.name = cmp.Or(c.id, id), cmp.Or(c.name, function.Name)
	c.arguments.WriteString(function.Arguments)
	return c
}

func (r *round) addUsage(chunk wire.Object) {
	number := func(o wire.Object, name string) int {
		n, _ := strconv.Atoi(o.Get(name)) // absent is 0
		return n
	}
	if usage := chunk.Object("usage"); usage != nil {
		r.usage.Prompt, r.usage.Output = number(usage, "prompt_tokens"), number(usage, "completion_tokens")
		r.usage.Cached = cmp.Or(number(usage.Object("prompt_tokens_details"), "cached_tokens"), number(usage, "prompt_cache_hit_tokens"), r.usage.Cached)
	}
	r.usage.Cached = cmp.Or(r.usage.Cached, number(chunk.Object("timings"), "cache_n"))
}

// visible returns the calls that are the client's.
func (r *round) visible() []*call {
	var calls []*call
	for _, c := range r.calls {
		if !c.hidden {
			calls = append(calls, c)
		}
	}
	return calls
}

// onlyHidden reports whether another round follows this one.
func (r *round) onlyHidden() bool { return len(r.calls) > 0 && len(r.visible()) == 0 }

// message spells the round's message with the given text and calls.
func (r *round) message(text, reasoning string, calls []*call) wire.Object {
	m := r.whole
	if m == nil {
		m = object(conversation.Content{Role: conversation.Assistant})
	}
	if r.whole == nil || text != r.text.String() {
		m = m.With("content", wire.Marshal(text))
	}
	if reasoning != "" {
		m = m.With(cmp.Or(r.reasoningField, reasoningFields[0]), wire.Marshal(reasoning))
	}
	if len(r.details) > 0 {
		m = m.With("reasoning_details", wire.Array(r.details...))
	}
	if len(calls) == 0 {
		return m.Without("tool_calls")
	}
	raws := make([]string, len(calls))
	for i, c := range calls {
		if raws[i] = c.opening.String(); r.whole == nil {
			raws[i] = callObject(c.opening, conversation.Call{ID: c.id, Name: c.name, Arguments: c.arguments.String()}).String()
		}
	}
	return m.With("tool_calls", wire.Array(raws...))
}
