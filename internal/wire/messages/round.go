package messages

import (
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
)

// A round assembles one reply of the model from its events.
type round struct {
	head   wire.Object // the message as message_start has it
	ending wire.Object // the message_delta event
	usage  wire.Object
	blocks []*block
	done   bool
	// body is a reply that was not streamed.
	body string
}

func (r *round) stopReason() string { return r.ending.Object("delta").Text("stop_reason") }

func (r *round) find(index string) *block {
	for _, b := range slices.Backward(r.blocks) {
		if b.index == index {
			return b
		}
	}
	return nil
}

// addUsage takes counts, which are cumulative.
func (r *round) addUsage(usage wire.Object) {
	for _, m := range usage {
		if m.Value != "null" {
			r.usage = r.usage.With(m.Name, m.Value)
		}
	}
}

func (r *round) counts() compact.Usage {
	cached := r.usage.Count("cache_read_input_tokens")
	return compact.Usage{
		Prompt: r.usage.Count("input_tokens") + r.usage.Count("cache_creation_input_tokens") + cached,
		Cached: cached,
		Output: r.usage.Count("output_tokens"),
	}
}

// A block is a content block of a reply.
type block struct {
	index     string      // the server's
	start     wire.Object // as content_block_start has it, with what is streamed left empty
	kind      string
	body      wire.Pieces // its text, thinking or input
	signature string
	citations []string
	hidden    bool

	shown, open bool // to the client
	position    int  // the client's index
}

// A channel is how one member of a block is streamed.
type channel struct{ delta, field, member, empty string }

var (
	textChannel      = channel{"text_delta", "text", "text", `""`}
	thinkingChannel  = channel{"thinking_delta", "thinking", "thinking", `""`}
	signatureChannel = channel{"signature_delta", "signature", "signature", `""`}
	inputChannel     = channel{"input_json_delta", "partial_json", "input", "{}"}
)

func (c channel) spell(piece string) wire.Object {
	return wire.Object{{Name: "type", Value: wire.Marshal(c.delta)}, {Name: c.field, Value: piece}}
}

// channels returns the block's body and signature, as far as it has them.
func (b *block) channels() []channel {
	switch b.kind {
	case "text":
		return []channel{textChannel}
	case "thinking":
		return []channel{thinkingChannel, signatureChannel}
	case "tool_use", "server_tool_use", "mcp_tool_use":
		return []channel{inputChannel}
	}
	return nil
}

// newBlock returns a block, and as deltas any content that it starts with.
func newBlock(index string, start wire.Object) (b *block, deltas []wire.Object) {
	b = &block{index: index, start: start, kind: start.Text("type")}
	for _, c := range b.channels() {
		piece := start.Get(c.member)
		if piece == "" || wire.Compact(piece) == c.empty {
			continue
		}
		if c == inputChannel {
			piece = wire.Marshal(piece)
		}
		b.start, deltas = b.start.With(c.member, c.empty), append(deltas, c.spell(piece))
	}
	return b, deltas
}

func (b *block) add(delta wire.Object) {
	switch delta.Text("type") {
	case signatureChannel.delta:
		if delta.Text("signature") != "" {
			b.signature = delta.Get("signature")
		}
	case "citations_delta":
		if citation := delta.Get("citation"); citation != "" {
			b.citations = append(b.citations, citation)
		}
	case textChannel.delta, thinkingChannel.delta, inputChannel.delta:
		if channels := b.channels(); channels != nil {
			b.body.Add(delta.Get(channels[0].field))
		}
	default: // such as compaction_delta, which has the block's members whole
		for _, m := range delta.Without("type") {
			b.start = b.start.With(m.Name, m.Value)
		}
	}
}

// silent reports whether the block is text or thinking that has none yet.
func (b *block) silent() bool {
	return (b.kind == "text" || b.kind == "thinking") && b.body.Empty() && b.signature == "" && b.citations == nil
}

func (b *block) String() string {
	whole := b.start
	switch channels := b.channels(); {
	case channels == nil:
	case channels[0] != inputChannel:
		whole = whole.With(channels[0].member, b.body.Raw())
	case isObject(b.body.Text()):
		whole = whole.With("input", b.body.Text())
	default: // it has none, or was cut short
		whole = whole.With("input", "{}")
	}
	if b.signature != "" {
		whole = whole.With("signature", b.signature)
	}
	if b.citations != nil {
		whole = whole.With("citations", wire.Array(append(whole.Array("citations"), b.citations...)...))
	}
	return whole.String()
}

// content spells the blocks that say anything.
func content(blocks []*block) string {
	var raws []string
	for _, b := range blocks {
		if !b.silent() {
			raws = append(raws, b.String())
		}
	}
	return wire.Array(raws...)
}
