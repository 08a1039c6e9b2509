package messages

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// An answer shows the client one message, made of the blocks of every round. It
// opens the message and each block only when there is something to put in it.
type answer struct {
	request *wire.Request
	hidden  []wire.Tool
	round   *round

	started bool     // the client has message_start
	shown   []*block // by the client's index
	filler  *block   // the empty text that the last heartbeat opened
	out     strings.Builder
}

// NewAnswer implements wire.Dialect.
func (Dialect) NewAnswer(r *wire.Request, hidden []wire.Tool) wire.Answer {
	return &answer{request: r, hidden: hidden, round: new(round)}
}

func (r *answer) Begin() {
	if !r.request.Stream && !r.complete() {
		r.shown = slices.DeleteFunc(r.shown, func(b *block) bool { return slices.Contains(r.round.blocks, b) })
	}
	r.round = new(round)
}

func (r *answer) complete() bool { return r.round.done || r.round.stopReason() != "" }

var errNotMessage = errors.New("the server's reply is not a message")

func (r *answer) Frame(f wire.Frame) (string, error) {
	if f.Data == "" || f.Data == "[DONE]" { // a comment, or a habit from another dialect
		return "", nil
	}
	event, err := wire.ReadEvent(f.Data, errNotMessage)
	if err != nil {
		return "", err
	}
	b := r.round.find(event.Get("index"))
	switch kind := cmp.Or(event.Text("type"), f.Name); kind {
	case "message_start":
		r.round.head = event.Object("message")
		r.round.addUsage(r.round.head.Object("usage"))
	case "content_block_start":
		r.startBlock(event.Get("index"), event.Object("content_block"))
	case "content_block_delta":
		if b == nil {
			return "", errNotMessage
		}
		r.addDelta(b, event)
	case "content_block_stop":
		r.closeBlock(b)
	case "message_delta":
		r.round.ending = event
		r.round.addUsage(event.Object("usage"))
	case "message_stop": // alone, it is no reply
		r.round.done = r.round.head != nil || len(r.round.blocks) > 0
	case "":
		return "", errNotMessage
	case "error":
		return "", &wire.StreamError{Body: f.Data}
	default:
		if r.started {
			r.out.WriteString(f.Raw)
		}
	}
	return r.flush(), nil
}

func (r *answer) startBlock(index string, start wire.Object) *block {
	b, deltas := newBlock(index, start)
	b.hidden = b.kind == "tool_use" && wire.Hides(r.hidden, start.Text("name"))
	r.round.blocks = append(r.round.blocks, b)
	r.show(b)
	for _, delta := range deltas {
		r.addDelta(b, deltaEvent(delta))
	}
	return b
}

func deltaEvent(delta wire.Object) wire.Object {
	return wire.Members(`{"index":0}`).With("delta", delta.String())
}

func (r *answer) addDelta(b *block, event wire.Object) {
	b.add(event.Object("delta"))
	if r.show(b); b.open {
		r.send("content_block_delta", event.With("index", strconv.Itoa(b.position)))
	}
}

// show opens a block for the client, once it has something to say.
func (r *answer) show(b *block) {
	if b.shown || b.hidden || b.silent() {
		return
	}
	if f := r.filler; f != nil && f.open && b.kind == "text" && b.start.Array("citations") == nil {
		b.shown, b.open, b.position, f.open = true, true, f.position, false
		r.shown[b.position] = b
		return
	}
	r.openBlock(b)
}

func (r *answer) openBlock(b *block) {
	r.start()
	for _, earlier := range r.shown {
		if earlier.open && !slices.Contains(r.round.blocks, earlier) {
			r.closeBlock(earlier)
		}
	}
	b.shown, b.open, b.position = true, true, len(r.shown)
	r.shown = append(r.shown, b)
	r.send("content_block_start", b.indexed().With("content_block", b.start.String()))
}

func (r *answer) closeBlock(b *block) {
	if b != nil && b.open {
		b.open = false
		r.send("content_block_stop", b.indexed())
	}
}

func (b *block) indexed() wire.Object {
	return wire.Object{{Name: "index", Value: strconv.Itoa(b.position)}}
}

func (r *answer) start() {
	if !r.started {
		r.started = true
		r.send("message_start", wire.Object{{Name: "message", Value: r.head().With("content", "[]").String()}})
	}
}

// head returns the round's message as it starts, or one of ours.
func (r *answer) head() wire.Object {
	head := r.round.head
	if head == nil {
		head = wire.Members(fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[]}`,
			rand.Text(), wire.Marshal(r.request.Model)))
	}
	return head.With("stop_reason", "null").With("stop_sequence", "null").With("usage", r.usage())
}

// usage has every count, so that it replaces all of an earlier round's.
func (r *answer) usage() string {
	usage := r.round.usage
	for _, name := range []string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"} {
		usage = usage.With(name, cmp.Or(usage.Get(name), "0"))
	}
	return usage.String()
}

func (r *answer) send(kind string, event wire.Object) {
	r.out.WriteString(wire.EventText(kind, event))
}

func (r *answer) flush() string {
	defer r.out.Reset()
	if !r.request.Stream {
		return ""
	}
	return r.out.String()
}

func (r *answer) Whole(body string) (string, error) {
	m, err := wire.ReadEvent(body, errNotMessage)
	if err != nil {
		return "", err
	}
	if m.Text("type") != "message" && !isBare(m.Get("content")) {
		return "", errNotMessage
	}
	ending := wire.Object{{Name: "delta", Value: m.Only("stop_reason", "stop_sequence", "stop_details").String()}}
	*r.round = round{head: m, ending: ending, done: true, body: body}
	r.round.addUsage(m.Object("usage"))
	for i, raw := range m.Array("content") {
		r.closeBlock(r.startBlock(strconv.Itoa(i), wire.Members(raw)))
	}
	return r.flush(), nil
}

func (r *answer) Say(text string, usage compact.Usage) string {
	r.Begin()
	counts := fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`, usage.Prompt-usage.Cached, usage.Cached, usage.Output)
	m := r.head().With("content", wire.Array(textType.Parts(wire.Marshal(text))...)).With("stop_reason", `"end_turn"`).With("usage", counts)
	out, _ := r.Whole(m.String()) // ours is well formed
	return out
}

func (r *answer) Output() string {
	var output strings.Builder
	for _, b := range r.round.blocks {
		output.WriteString(b.body.Text())
	}
	return output.String()
}

func (r *answer) End() wire.Round {
	reason := r.round.stopReason()
	return wire.Round{
		Message:  reply(r.round.blocks),
		Usage:    r.round.counts(),
		Complete: r.complete(),
		Capped:   reason == "max_tokens" || reason == "model_context_window_exceeded",
	}
}

func reply(blocks []*block) *conversation.Message {
	return message(`{"role":"assistant","content":` + content(blocks) + "}")
}

func (r *answer) Echo() *conversation.Message { return reply(r.shown) }

func (r *answer) Finish() string {
	delta := r.round.ending.Object("delta")
	delta = delta.With("stop_reason", wire.Marshal(r.stopReason())).With("stop_sequence", cmp.Or(delta.Get("stop_sequence"), "null"))
	if !r.request.Stream {
		if r.round.body != "" && slices.Equal(r.shown, r.round.blocks) {
			return r.round.body
		}
		m := r.head().With("content", content(r.shown))
		for _, member := range delta {
			m = m.With(member.Name, member.Value)
		}
		return m.String()
	}
	r.start()
	for _, b := range r.shown {
		r.closeBlock(b)
	}
	r.send("message_delta", r.round.ending.With("delta", delta.String()).With("usage", r.usage()))
	r.send("message_stop", nil)
	return r.flush()
}

// stopReason is the round's, unless that speaks of calls the client cannot see.
func (r *answer) stopReason() string {
	switch reason := r.round.stopReason(); {
	case reason != "" && reason != "tool_use":
		return reason
	case slices.ContainsFunc(r.shown, func(b *block) bool { return b.kind == "tool_use" }):
		return "tool_use"
	default:
		return "end_turn"
	}
}

// Heartbeat is an empty delta in an open block. Claude Code gives up after ten
// minutes of pings or comments.
func (r *answer) Heartbeat() string {
	if !r.request.Stream {
		return ""
	}
	if n := len(r.shown); n == 0 || !r.shown[n-1].open {
		r.filler, _ = newBlock("", wire.Members(textType.Part("")))
		r.openBlock(r.filler)
	}
	b := r.shown[len(r.shown)-1]
	if channels := b.channels(); channels != nil {
		r.addDelta(b, deltaEvent(channels[0].spell(`""`)))
	} else {
		r.send("ping", nil)
	}
	return r.flush()
}

func (r *answer) Fail(body string) string {
	e := wire.ReadError(body)
	if kind := e.Text("type"); kind == "" || kind == "error" {
		e = e.With("type", wire.Marshal(errorType(cmp.Or(e.Count("code"), http.StatusBadGateway))))
	}
	return wire.EventText("error", wire.Object{{Name: "error", Value: e.String()}})
}
