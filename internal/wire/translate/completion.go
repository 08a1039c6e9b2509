package translate

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

// A speller spells a reply as the events of one dialect. It is given one
// segment at a time: opened, extended by raw strings, and closed.
type speller interface {
	// begin takes the first chunk that has a choice or a count.
	begin(first wire.Object)
	open(s *segment)
	extend(s *segment, piece string)
	close(s *segment)
	// end takes the finish reason of Chat Completions.
	end(finish string, usage compact.Usage)
	// flush returns the events since it was last called.
	flush() string
	// failure returns the body of an error.
	failure(status int, e wire.Object) string
	// errorEvent frames such a body for the stream.
	errorEvent(body string) string
	mediaType() string
}

// serverSent is the framing of a speller whose stream is of server-sent events.
type serverSent struct{}

func (serverSent) errorEvent(body string) string { return wire.FrameText("error", body) }

func (serverSent) mediaType() string { return wire.EventStream }

// An outbox holds a speller's events.
type outbox struct{ events strings.Builder }

func (o *outbox) flush() string {
	defer o.events.Reset()
	return o.events.String()
}

type segmentKind int

const (
	textSegment segmentKind = iota
	reasoningSegment
	callSegment
)

// A segment is a run of text or reasoning, or one call.
type segment struct {
	kind     segmentKind
	id, name string // of a call
	body     wire.Pieces
}

// A completion reads a Chat Completions reply for a speller. The pieces of
// several calls may come in any order, so the first call stays open to the end,
// and whatever follows it waits.
type completion struct {
	speller
	begun   bool
	current *segment
	waiting []*segment
	calls   []*segment
	sorter  chat.CallSorter
	finish  string
	usage   compact.Usage
}

var errNotCompletion = errors.New("the server's reply is not a chat completion")

// take reads a chunk, or a whole reply.
func (c *completion) take(data string) error {
	chunk, err := wire.ReadEvent(data, errNotCompletion)
	if err != nil {
		return err
	}
	chat.AddUsage(&c.usage, chunk)
	choices := chunk.Array("choices")
	if !c.begun && (len(choices) > 0 || c.usage.Prompt > 0) {
		c.begun = true
		c.begin(chunk)
	}
	if len(choices) == 0 {
		return nil
	}
	choice := wire.Members(choices[0])
	delta, whole := choice.Object("delta"), choice.Get("delta") == ""
	if whole {
		delta = choice.Object("message")
	}
	c.say(reasoningSegment, cmp.Or(spoken(delta.Get("reasoning_content")), delta.Get("reasoning")))
	c.say(textSegment, delta.Get("content"))
	for _, raw := range delta.Array("content") {
		part := wire.Members(raw)
		for _, thought := range part.Array("thinking") { // as Mistral spells it
			c.say(reasoningSegment, wire.Members(thought).Get("text"))
		}
		c.say(textSegment, part.Get("text"))
	}
	c.say(textSegment, delta.Get("refusal"))
	for i, raw := range delta.Array("tool_calls") {
		piece := wire.Members(raw)
		if whole {
			piece = piece.With("index", wire.Marshal(i))
		}
		c.call(piece)
	}
	return c.takeFinish(choice)
}

// takeFinish notes why a choice ended. The other dialects tell of a failure only by an error.
func (c *completion) takeFinish(choice wire.Object) error {
	switch reason := choice.Text("finish_reason"); reason {
	case "error", "abort", "insufficient_system_resource":
		cause := cmp.Or(choice.Get("error"), wire.Marshal("the server gave up on the reply: "+reason))
		return &wire.StreamError{Body: `{"error":` + cause + "}"}
	case "model_length": // Mistral's
		c.finish = "length"
	default:
		c.finish = cmp.Or(reason, c.finish)
	}
	return nil
}

// spoken returns raw if it is a string that says anything.
func spoken(raw string) string {
	if !wire.IsString(raw) || raw == `""` {
		return ""
	}
	return raw
}

func (c *completion) say(kind segmentKind, piece string) {
	if spoken(piece) == "" {
		return
	}
	last := c.current
	if len(c.waiting) > 0 {
		last = c.waiting[len(c.waiting)-1]
	}
	if last == nil || last.kind != kind {
		last = &segment{kind: kind}
		c.add(last)
	}
	c.grow(last, piece)
}

// call takes a piece of a call.
func (c *completion) call(piece wire.Object) {
	function, at := piece.Object("function"), c.sorter.Place(piece)
	if at == len(c.calls) {
		id := cmp.Or(piece.Text("id"), "call_"+rand.Text())
		c.calls = append(c.calls, &segment{kind: callSegment, id: id, name: function.Text("name")})
		c.add(c.calls[at])
	}
	call := c.calls[at]
	call.name = cmp.Or(call.name, function.Text("name"))
	arguments := function.Get("arguments")
	if !wire.IsString(arguments) {
		arguments = wire.Marshal(arguments)
	}
	c.grow(call, arguments)
}

func (c *completion) add(s *segment) {
	inCall := c.current != nil && c.current.kind == callSegment
	if nameless := s.kind == callSegment && s.name == ""; nameless || inCall || c.waiting != nil {
		c.waiting = append(c.waiting, s)
		return
	}
	c.turnTo(s)
}

func (c *completion) grow(s *segment, piece string) {
	if s.body.Add(piece) && s == c.current {
		c.extend(s, piece)
	}
}

// turnTo closes the current segment, and opens s unless that is nil.
func (c *completion) turnTo(s *segment) {
	if c.current != nil {
		c.close(c.current)
	}
	if c.current = s; s != nil {
		c.open(s)
	}
}

func (c *completion) conclude() {
	for _, s := range c.waiting {
		if c.turnTo(s); !s.body.Empty() {
			c.extend(s, s.body.Raw())
		}
	}
	c.turnTo(nil)
	if len(c.calls) > 0 && c.finish != "length" {
		c.finish = "tool_calls" // some servers say "stop"
	}
	c.usage.Cached = min(c.usage.Cached, c.usage.Prompt)
	c.end(c.finish, c.usage)
}
