package chat

import (
	"cmp"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A round assembles one reply of the model from its deltas.
type round struct {
	text, reasoning wire.Pieces
	reasoningField  string
	details         []string // OpenRouter's reasoning, replayed as it came
	images          int
	calls           []*call
	sorter          CallSorter
	legacy          *call // a function_call
	finish          string
	begun, done     bool
	bytes           int // of its frames
	usage           compact.Usage
	// body and whole are a reply that was not streamed, and its message.
	body, whole wire.Object
}

type call struct {
	id, name  string
	arguments wire.Pieces
	opening   wire.Object // its first delta, which may carry a signature
	hidden    bool
}

// add takes a piece of the call's name and arguments.
func (c *call) add(f wire.Object, field string) {
	c.name = cmp.Or(c.name, f.Text("name"))
	arguments := f.Get(field)
	if !wire.IsString(arguments) {
		arguments = wire.Marshal(arguments)
	}
	c.arguments.Add(arguments)
}

func (c *call) function(field string) string {
	return wire.Object{{Name: "name", Value: wire.Marshal(c.name)}, {Name: field, Value: c.arguments.Raw()}}.String()
}

// addDelta takes all of a delta but its tool calls, and reports whether it said anything.
func (r *round) addDelta(delta wire.Object) bool {
	content := delta.Get("content")
	var parts wire.Reading
	if !wire.IsString(content) {
		parts.Role = conversation.Assistant
		parts.Add(content)
		content = wire.Marshal(parts.Joined())
	}
	images := parts.Images + len(delta.Array("images"))
	r.images += images
	spoke := r.text.Add(content) || images > 0
	spoke = r.text.Add(delta.Get("refusal")) || spoke
	for _, name := range reasoningFields {
		if r.reasoning.Add(delta.Get(name)) {
			r.reasoningField, spoke = name, true
			break
		}
	}
	if f := delta.Object("function_call"); f != nil {
		r.legacy, spoke = cmp.Or(r.legacy, new(call)), true
		r.legacy.add(f, "arguments")
	}
	details := delta.Array("reasoning_details")
	r.details = append(r.details, details...)
	return spoke || len(details) > 0 || parts.Extra > 0
}

// addCall takes a piece of a tool call, and returns the call.
func (r *round) addCall(piece wire.Object, hidden []wire.Tool) *call {
	kind, field := callShape(piece)
	at := r.sorter.Place(piece)
	if at == len(r.calls) {
		r.calls = append(r.calls, &call{opening: piece.Without("index"), hidden: wire.Hides(hidden, piece.Object(kind).Text("name"))})
	}
	c := r.calls[at]
	c.id = cmp.Or(c.id, piece.Text("id"))
	c.add(piece.Object(kind), field)
	return c
}

// visible returns the calls that are the client's.
func (r *round) visible() []*call {
	return slices.DeleteFunc(slices.Clone(r.calls), func(c *call) bool { return c.hidden })
}

// onlyHidden reports whether another round follows this one.
func (r *round) onlyHidden() bool { return len(r.calls) > 0 && len(r.visible()) == 0 }

// message spells the round's message with the given text and calls.
func (r *round) message(text, reasoning *wire.Pieces, calls []*call) wire.Object {
	m := r.whole.With("role", `"assistant"`)
	if r.whole == nil || text.Raw() != r.text.Raw() {
		m = m.Without("refusal").With("content", text.Raw())
	}
	if !reasoning.Empty() {
		m = m.With(cmp.Or(r.reasoningField, reasoningFields[0]), reasoning.Raw())
	}
	if len(r.details) > 0 {
		m = m.With("reasoning_details", wire.Array(r.details...))
	}
	if r.legacy != nil {
		m = m.With("function_call", r.legacy.function("arguments"))
	}
	if len(calls) == 0 {
		return m.Without("tool_calls")
	}
	raws := make([]string, len(calls))
	for i, c := range calls {
		spelled := c.opening
		if kind, field := callShape(spelled); r.whole == nil {
			spelled = spelled.With("id", wire.Marshal(c.id)).With("type", wire.Marshal(kind)).With(kind, c.function(field))
		}
		raws[i] = spelled.String()
	}
	return m.With("tool_calls", wire.Array(raws...))
}

// AddUsage takes into u what a chunk or a whole reply reports.
func AddUsage(u *compact.Usage, chunk wire.Object) {
	if usage := chunk.Object("usage"); usage != nil {
		u.Prompt, u.Output = usage.Count("prompt_tokens"), usage.Count("completion_tokens")
		u.Cached = cmp.Or(usage.Object("prompt_tokens_details").Count("cached_tokens"), usage.Count("prompt_cache_hit_tokens"), u.Cached)
	}
	u.Cached = cmp.Or(u.Cached, chunk.Object("timings").Count("cache_n"))
}
