package conversation

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// An Instruction is the standing part of an event.
type Instruction struct {
	Seq     Seq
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
)

// StandingIn picks the instructions in force from a transcript: the newest
// version of each kind that came before the first reply, and the newest others.
func StandingIn(transcript []*Event) []Instruction {
	opening := map[string]bool{}
	for _, e := range transcript {
		if e.Role == Assistant {
			break
		}
		opening[e.standingKind()] = true
	}
	var standing []Instruction
	left, seen := map[Role]int{System: laterSystemTokens, User: laterProjectTokens}, map[string]bool{}
	for _, e := range slices.Backward(transcript) {
		if e.Standing == "" {
			continue
		}
		kind := e.standingKind()
		if seen[kind] || !opening[kind] && (left[e.Role] <= 0 || e.Role == System && e.Tokens > laterSystemTokens) {
			continue
		}
		m := e.Message
		if m.Role == User {
			m = &Message{Content: Content{Role: User, Text: m.Standing}, Tokens: tokens.PerMessage + tokens.Estimate(m.Standing)}
		}
		if seen[kind] = true; !opening[kind] {
			left[e.Role] -= m.Tokens
		}
		standing = append(standing, Instruction{Seq: e.Seq, Message: m})
	}
	slices.Reverse(standing)
	return standing
}

// standingKind is what two versions of an instruction have in common.
func (m *Message) standingKind() string {
	if m.Role != User || strings.HasPrefix(m.Standing, reminder.open) {
		return m.Standing
	}
	firstLine, _, _ := strings.Cut(m.Standing, "\n")
	return firstLine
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
			in.Superseded = !slices.ContainsFunc(now, func(current Instruction) bool { return current.Seq == in.Seq })
			standing = append(standing, in)
		}
	}
	return append(standing, slices.DeleteFunc(now, shadowed)...)
}
