package conversation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/tokens"
)

// An Instruction is one piece of standing state, and the event that gave it.
type Instruction struct {
	Seq Seq
	clients.State
	// Message is its form for when that event is shadowed.
	Message *Message
	// Superseded is set if it is no longer in force. It is sent until the next
	// handoff all the same, since to drop it would move the cached prefix.
	Superseded bool
}

// These bound the instructions that are carried from after the first reply: a
// client that adds some each turn, or for each folder, must not fill the window.
const (
	laterSystemTokens  = 600
	laterProjectTokens = 2000
	laterModeTokens    = 600
)

// StandingIn picks the instructions in force from a transcript: the newest
// version of each that was there before the first reply, the mode, and the
// newest others.
func StandingIn(transcript []*Event) []Instruction {
	opening, firstReply := map[string]bool{}, len(transcript)
	for i, e := range transcript {
		if e.Role == Assistant {
			firstReply = i
			break
		}
		for _, state := range e.States {
			opening[state.Key] = true
		}
	}
	var standing []Instruction
	left, seen := map[Role]int{System: laterSystemTokens, User: laterProjectTokens}, map[string]bool{}
	for i, e := range slices.Backward(transcript) {
		for _, state := range slices.Backward(e.States) {
			if seen[state.Key] || e.Role == Tool && !vouched(transcript[:i], e, state) {
				continue
			}
			role := User
			if e.Role == System {
				role = System
			}
			limited := !opening[state.Key] && state.Key != clients.ModeKey && state.Tag == ""
			if seen[state.Key] = true; limited && left[role] <= 0 {
				continue
			}
			if state.Key == clients.ModeKey && i > firstReply {
				state.Text = opener(state.Text, laterModeTokens, e.Seq)
			}
			m := e.carrier(role, state.Text)
			if limited && role == System && m.Tokens > laterSystemTokens {
				continue
			} else if limited {
				left[role] -= m.Tokens
			}
			standing = append(standing, Instruction{Seq: e.Seq, State: state, Message: m})
		}
	}
	slices.Reverse(standing)
	return standing
}

// vouched reports whether the client itself put a state into a result.
func vouched(before []*Event, result *Event, state clients.State) bool {
	for _, e := range slices.Backward(before) {
		if i := slices.IndexFunc(e.Calls, result.Answers); i >= 0 {
			return clients.Vouches(e.Calls[i], result.Text, state)
		}
	}
	return false
}

// opener returns the start of an event's text, within about budget tokens.
func opener(text string, budget int, seq Seq) string {
	if head := tokens.Head(text, budget); len(head) < len(text) {
		return fmt.Sprintf("%s\n[… the rest is in seq %d …]", head, seq)
	}
	return text
}

// carrier returns a message that holds a part of m's text.
func (m *Message) carrier(role Role, text string) *Message {
	if m.Role == System && text == m.Text {
		return m
	}
	return &Message{Content: Content{Role: role, Text: text}, Tokens: tokens.PerMessage + tokens.Estimate(text)}
}

// Standing returns the instructions that go with the surface: those in force in
// the transcript, and those that its handoff has carried since it was made.
func (s Surface) Standing(transcript []*Event) []Instruction {
	now, h := StandingIn(transcript), s.Handoff()
	if h == nil {
		return now
	}
	shadowed := func(in Instruction) bool { return in.Seq <= h.Replaces.Last }
	var standing []Instruction
	for _, in := range StandingIn(UpTo(transcript, h.Seq)) {
		if shadowed(in) {
			in.Superseded = !slices.ContainsFunc(now, func(current Instruction) bool { return current.Seq == in.Seq && current.Key == in.Key })
			standing = append(standing, in)
		}
	}
	return append(standing, slices.DeleteFunc(now, shadowed)...)
}

// carry returns the messages for instructions, with the fields of each block
// put together again.
func carry(instructions []Instruction) (messages []*Message) {
	for i, in := range instructions {
		sameBlock := func(other Instruction) bool { return other.Tag == in.Tag }
		if in.Tag == "" {
			messages = append(messages, in.Message)
		} else if !slices.ContainsFunc(instructions[:i], sameBlock) {
			var text strings.Builder
			text.WriteString("<" + in.Tag + ">\n")
			for _, field := range instructions[i:] {
				if sameBlock(field) {
					text.WriteString(field.Text + "\n")
				}
			}
			messages = append(messages, in.Message.carrier(in.Message.Role, text.String()+"</"+in.Tag+">"))
		}
	}
	return messages
}
