package conversation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// A Snapshot is an immutable view of a session.
type Snapshot struct {
	// Revision is the log's head when the snapshot was taken.
	Revision Seq
	// History is every original event that the model saw or sees, in seq order.
	History []*Event
	Surface Surface
	// Standing is the instructions that accompany the surface even when the
	// events that hold them are shadowed, in seq order.
	Standing []Instruction
}

// An Instruction is the standing part of an event.
type Instruction struct {
	Seq     Seq
	Message *Message
}

// laterSystemTokens bounds the system messages that are carried from after the
// first reply: a client that adds one each turn must not fill the window.
const laterSystemTokens = 600

// StandingIn picks the instructions in force from a transcript: all that came
// before the first reply, the newest version of each kind that came later.
func StandingIn(transcript []*Event) []Instruction {
	var standing []Instruction
	opening := slices.IndexFunc(transcript, func(e *Event) bool { return e.Role == Assistant })
	left, seen := laterSystemTokens, map[string]bool{}
	for i, e := range slices.Backward(transcript) {
		if e.Standing == "" {
			continue
		}
		kind := e.Standing
		if e.Role == User && !strings.HasPrefix(kind, reminder.open) {
			kind, _, _ = strings.Cut(kind, "\n")
		}
		if seen[kind] {
			continue
		}
		if e.Role == System && 0 <= opening && opening < i {
			if e.Tokens > left {
				continue
			}
			left -= e.Tokens
		}
		seen[kind] = true
		m := e.Message
		if m.Role == User {
			m = &Message{Content: Content{Role: User, Text: m.Standing}, Tokens: tokens.PerMessage + tokens.Estimate(m.Standing)}
		}
		standing = append(standing, Instruction{e.Seq, m})
	}
	slices.Reverse(standing)
	return standing
}

// Fixed returns the estimated size of the standing instructions.
func (s Snapshot) Fixed() int {
	n := 0
	for _, in := range s.Standing {
		n += in.Message.Tokens
	}
	return n
}

// Size returns the estimated size of surface events, less what Fixed counts.
func (s Snapshot) Size(events ...*Event) int {
	n := 0
	for _, e := range events {
		n += e.Tokens
		if e.Standing == "" || e.IsEdit() {
			continue
		}
		if i, ok := slices.BinarySearchFunc(s.Standing, e.Seq, func(in Instruction, seq Seq) int { return cmp.Compare(in.Seq, seq) }); ok {
			n -= min(e.Tokens, s.Standing[i].Message.Tokens)
		}
	}
	return n
}

// Prompt returns the messages to send: the standing instructions that are no
// longer on the surface, then the surface, with every call answered. The first
// carried of them are older than the newest handoff.
func (s Snapshot) Prompt() (messages []*Message, carried int) {
	inPlace := map[Seq]bool{}
	for _, e := range s.Surface {
		if e.Standing != "" && !e.IsEdit() {
			inPlace[e.Seq] = true
		}
	}
	messages = make([]*Message, 0, len(s.Standing)+len(s.Surface))
	for _, role := range []Role{System, User} {
		for _, in := range s.Standing {
			if in.Message.Role == role && !inPlace[in.Seq] {
				messages = append(messages, in.Message)
			}
		}
	}
	h := s.Surface.Handoff()
	for _, e := range s.Surface.Paired() {
		messages = append(messages, e.Message)
		// An edit that is not numbered yet is newer than everything.
		if h != nil && (h.Seq == 0 || e.Span().Last < h.Seq) {
			carried = len(messages)
		}
	}
	return messages, carried
}
