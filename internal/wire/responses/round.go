package responses

import (
	"cmp"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
)

// A round assembles one reply of the model from its events.
type round struct {
	response  wire.Object // as the newest event had it
	items     []*item
	done      bool
	spoke     bool // to the client
	held      []event
	heldBytes int
	// body is a reply that was not streamed.
	body string
}

// An event is a frame that the client is to see.
type event struct {
	kind   string
	fields wire.Object
	item   *item // that it is about, or nil
}

// An item is an output item of a reply.
type item struct {
	index  string // the server's, if it gives any
	fields wire.Object
	deltas wire.Pieces
	done   bool
	hidden bool
}

// find returns the item that an event is about, or nil. llama.cpp gives no
// indexes, and names a call by its call id.
func (r *round) find(event wire.Object) *item {
	index, about := event.Get("output_index"), event.Object("item")
	id := cmp.Or(event.Text("item_id"), about.Text("id"), about.Text("call_id"))
	for _, it := range slices.Backward(r.items) {
		if id != "" && it.named(id) && (index == "" || it.index == "" || it.index == index) {
			return it
		}
	}
	for _, it := range slices.Backward(r.items) {
		if it.index == index && !it.done {
			return it
		}
	}
	return nil
}

func (it *item) named(id string) bool {
	return it.fields.Text("id") == id || it.fields.Text("call_id") == id
}

func (r *round) usage() compact.Usage {
	usage := r.response.Object("usage")
	return compact.Usage{
		Prompt: usage.Count("input_tokens"),
		Cached: usage.Object("input_tokens_details").Count("cached_tokens"),
		Output: usage.Count("output_tokens"),
	}
}

// capped does not rely on the status, which llama.cpp always gives as completed.
// A reply that is longer than the limit was not cut by it.
func (r *round) capped(requested int) bool {
	limit := cmp.Or(r.response.Count("max_output_tokens"), requested)
	return r.response.Object("incomplete_details").Text("reason") == "max_output_tokens" || limit > 0 && r.usage().Output == limit
}

// String spells the item. One that was never finished has what did arrive.
func (it *item) String() string {
	fields := it.fields
	if it.done || it.deltas.Empty() {
		return fields.String()
	}
	switch text := it.deltas.Text(); kindOf(fields) {
	case replied:
		fields = fields.With("content", wire.Array(outputText.Part(text)))
	case reasoned:
		fields = withReasoning(fields, text)
	case called:
		fields = fields.With(argumentsField(fields), it.deltas.Raw())
	}
	return fields.String()
}

// silent reports whether the item is a message or reasoning that has nothing yet.
func (it *item) silent() bool {
	if !it.deltas.Empty() {
		return false
	}
	switch kindOf(it.fields) {
	case replied:
		return message(it.String()).Text == ""
	case reasoned:
		return reasoningText(it.fields) == "" && (!it.done || it.fields.Text("encrypted_content") == "")
	default:
		return false
	}
}

func output(items []*item) string {
	raws := make([]string, len(items))
	for i, it := range items {
		raws[i] = it.String()
	}
	return wire.Array(raws...)
}

// replay returns the events that would have streamed a finished item, between
// the one that adds it and the one that ends it, and the item as it is added.
func replay(whole wire.Object) (added wire.Object, events []event) {
	id := wire.Marshal(cmp.Or(whole.Text("id"), whole.Text("call_id")))
	add := func(kind string, fields wire.Object) {
		events = append(events, event{kind: "response." + kind, fields: fields.With("item_id", id)})
	}
	switch name := whole.Text("type"); {
	case kindOf(whole) == replied:
		for i, raw := range outputText.Parts(whole.Get("content")) {
			part, at := wire.Members(raw), wire.Object{{Name: "content_index", Value: wire.Marshal(i)}}
			if text := part.Get("text"); text == "" {
				add("content_part.added", at.With("part", raw))
			} else {
				add("content_part.added", at.With("part", part.With("text", `""`).String()))
				add("output_text.delta", at.With("delta", text))
				add("output_text.done", at.With("text", text))
			}
			add("content_part.done", at.With("part", raw))
		}
		return whole.With("content", "[]"), events
	case name == "function_call" || name == "custom_tool_call":
		field := argumentsField(whole)
		value, prefix := cmp.Or(whole.Get(field), `""`), name+"_"+field
		add(prefix+".delta", wire.Object{{Name: "delta", Value: value}})
		add(prefix+".done", wire.Object{{Name: field, Value: value}})
		return whole.With(field, `""`), events
	}
	return whole, nil
}
