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

func (a *answer) Begin() {
	if !a.request.Stream && !a.complete() {
		a.shown = slices.DeleteFunc(a.shown, func(b *block) bool { return slices.Contains(a.round.blocks, b) })
	}
	a.round = new(round)
}

func (a *answer) complete() bool { return a.round.done || a.round.stopReason() != "" }

var errNotMessage = errors.New("the server's reply is not a message")

func (a *answer) Frame(f wire.Frame) (string, error) {
	if f.Data == "" || f.Data == "[DONE]" { // a comment, or a habit from another dialect
		return "", nil
	}
	event, err := wire.ReadEvent(f.Data, errNotMessage)
	if err != nil {
		return "", err
	}
	b := a.round.find(event.Get("index"))
	switch kind := cmp.Or(event.Text("type"), f.Name); kind {
	case "message_start":
		a.round.head = event.Object("message")
		a.round.addUsage(a.round.head.Object("usage"))
	case "content_block_start":
		a.startBlock(event.Get("index"), event.Object("content_block"))
	case "content_block_delta":
		if b == nil {
			return "", errNotMessage
		}
		a.addDelta(b, event)
	case "content_block_stop":
		a.closeBlock(b)
	case "message_delta":
		a.round.ending = event
		a.round.addUsage(event.Object("usage"))
	case "message_stop": // alone, it is no reply
		a.round.done = a.round.head != nil || len(a.round.blocks) > 0
	case "":
		return "", errNotMessage
	case "error":
		return "", &wire.StreamError{Body: f.Data}
	default:
		if a.started {
			a.out.WriteString(f.Raw)
		}
	}
	return a.flush(), nil
}

func (a *answer) startBlock(index string, start wire.Object) *block {
	b, deltas := newBlock(index, start)
	b.hidden = b.kind == "tool_use" && wire.Hides(a.hidden, start.Text("name"))
	a.round.blocks = append(a.round.blocks, b)
	a.show(b)
	for _, delta := range deltas {
		a.addDelta(b, deltaEvent(delta))
	}
	return b
}

func deltaEvent(delta wire.Object) wire.Object {
	return wire.Members(`{"index":0}`).With("delta", delta.String())
}

func (a *answer) addDelta(b *block, event wire.Object) {
	b.add(event.Object("delta"))
	if a.show(b); b.open {
		a.send("content_block_delta", event.With("index", strconv.Itoa(b.position)))
	}
}

// show opens a block for the client, once it has something to say.
func (a *answer) show(b *block) {
	if b.shown || b.hidden || b.silent() {
		return
	}
	if f := a.filler; f != nil && f.open && b.kind == "text" && b.start.Array("citations") == nil {
		b.shown, b.open, b.position, f.open = true, true, f.position, false
		a.shown[b.position] = b
		return
	}
	a.openBlock(b)
}

func (a *answer) openBlock(b *block) {
	a.start()
	for _, earlier := range a.shown {
		if earlier.open && !slices.Contains(a.round.blocks, earlier) {
			a.closeBlock(earlier)
		}
	}
	b.shown, b.open, b.position = true, true, len(a.shown)
	a.shown = append(a.shown, b)
	a.send("content_block_start", b.indexed().With("content_block", b.start.String()))
}

func (a *answer) closeBlock(b *block) {
	if b != nil && b.open {
		b.open = false
		a.send("content_block_stop", b.indexed())
	}
}

func (b *block) indexed() wire.Object {
	return wire.Object{{Name: "index", Value: strconv.Itoa(b.position)}}
}

func (a *answer) start() {
	if !a.started {
		a.started = true
		a.send("message_start", wire.Object{{Name: "message", Value: a.head().With("content", "[]").String()}})
	}
}

// head returns the round's message as it starts, or one of ours.
func (a *answer) head() wire.Object {
	head := a.round.head
	if head == nil {
		head = wire.Members(fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[]}`,
			rand.Text(), wire.Marshal(a.request.Model)))
	}
	return head.With("stop_reason", "null").With("stop_sequence", "null").With("usage", a.usage())
}

// usage has every count, so that it replaces all of an earlier round's.
func (a *answer) usage() string {
	usage := a.round.usage
	for _, name := range []string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"} {
		usage = usage.With(name, cmp.Or(usage.Get(name), "0"))
	}
	return usage.String()
}

func (a *answer) send(kind string, event wire.Object) {
	a.out.WriteString(wire.EventText(kind, event))
}

func (a *answer) flush() string {
	defer a.out.Reset()
	if !a.request.Stream {
		return ""
	}
	return a.out.String()
}

func (a *answer) Whole(body string) (string, error) {
	m, err := wire.ReadEvent(body, errNotMessage)
	if err != nil {
		return "", err
	}
	if m.Text("type") != "message" && !isBare(m.Get("content")) {
		return "", errNotMessage
	}
	ending := wire.Object{{Name: "delta", Value: m.Only("stop_reason", "stop_sequence", "stop_details").String()}}
	*a.round = round{head: m, ending: ending, done: true, body: body}
	a.round.addUsage(m.Object("usage"))
	for i, raw := range m.Array("content") {
		a.closeBlock(a.startBlock(strconv.Itoa(i), wire.Members(raw)))
	}
	return a.flush(), nil
}

func (a *answer) Say(text string, usage compact.Usage) string {
	a.Begin()
	counts := fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`, usage.Prompt-usage.Cached, usage.Cached, usage.Output)
	m := a.head().With("content", wire.Array(textType.Parts(wire.Marshal(text))...)).With("stop_reason", `"end_turn"`).With("usage", counts)
	out, _ := a.Whole(m.String()) // ours is well formed
	return out
}

func (a *answer) Output() string {
	var output strings.Builder
	for _, b := range a.round.blocks {
		output.WriteString(b.body.Text())
	}
	return output.String()
}

func (a *answer) End() wire.Round {
	reason := a.round.stopReason()
	return wire.Round{
		Message:  reply(a.round.blocks),
		Usage:    a.round.counts(),
		Complete: a.complete(),
		Capped:   reason == "max_tokens" || reason == "model_context_window_exceeded",
	}
}

func reply(blocks []*block) *conversation.Message {
	return message(`{"role":"assistant","content":` + content(blocks) + "}")
}

func (a *answer) Echo() *conversation.Message { return reply(a.shown) }

func (a *answer) Finish() string {
	delta := a.round.ending.Object("delta")
	delta = delta.With("stop_reason", wire.Marshal(a.stopReason())).With("stop_sequence", cmp.Or(delta.Get("stop_sequence"), "null"))
	if !a.request.Stream {
		if a.round.body != "" && slices.Equal(a.shown, a.round.blocks) {
			return a.round.body
		}
		m := a.head().With("content", content(a.shown))
		for _, member := range delta {
			m = m.With(member.Name, member.Value)
		}
		return m.String()
	}
	a.start()
	for _, b := range a.shown {
		a.closeBlock(b)
	}
	a.send("message_delta", a.round.ending.With("delta", delta.String()).With("usage", a.usage()))
	a.send("message_stop", nil)
	return a.flush()
}

// stopReason is the round's, unless that speaks of calls the client cannot see.
func (a *answer) stopReason() string {
	switch reason := a.round.stopReason(); {
	case reason != "" && reason != "tool_use":
		return reason
	case slices.ContainsFunc(a.shown, func(b *block) bool { return b.kind == "tool_use" }):
		return "tool_use"
	default:
		return "end_turn"
	}
}

// Heartbeat is an empty delta in an open block. Claude Code gives up after ten
// minutes of pings or comments.
func (a *answer) Heartbeat() string {
	if !a.request.Stream {
		return ""
	}
	if n := len(a.shown); n == 0 || !a.shown[n-1].open {
		a.filler, _ = newBlock("", wire.Members(textType.Part("")))
		a.openBlock(a.filler)
	}
	b := a.shown[len(a.shown)-1]
	if channels := b.channels(); channels != nil {
		a.addDelta(b, deltaEvent(channels[0].spell(`""`)))
	} else {
		a.send("ping", nil)
	}
	return a.flush()
}

func (a *answer) Fail(body string) string {
	e := wire.ReadError(body)
	if kind := e.Text("type"); kind == "" || kind == "error" {
		e = e.With("type", wire.Marshal(errorType(cmp.Or(e.Count("code"), http.StatusBadGateway))))
	}
	return wire.EventText("error", wire.Object{{Name: "error", Value: e.String()}})
}
