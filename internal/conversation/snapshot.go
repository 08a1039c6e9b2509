package conversation

import (
	"cmp"
	"slices"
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
	// Live is the live context of the request at hand.
	Live []*Event
	// PinNote, if not nil, shows the pins until a handoff of ours does.
	PinNote *Message
}

// Note returns the PinNote if it is to be sent, or else nil.
func (s Snapshot) Note() *Message {
	if s.PinNote == nil || s.Surface.Checkpoint() != nil {
		return nil
	}
	return s.PinNote
}

// Fixed returns the estimated size of the standing instructions in force, and
// of the live context.
func (s Snapshot) Fixed() int {
	n := s.standingSize(false)
	for _, e := range s.Live {
		n += e.Tokens
	}
	return n
}

func (s Snapshot) standingSize(superseded bool) int {
	n := 0
	for _, in := range s.Standing {
		if in.Superseded == superseded {
			n += in.Message.Tokens
		}
	}
	return n
}

// Size returns the estimated size of surface events, less what Fixed counts.
// A handoff's includes the superseded instructions that will go when it does.
func (s Snapshot) Size(events ...*Event) int {
	n := 0
	for _, e := range events {
		if n += e.Tokens; e.Kind == KindHandoff && e.Seq != 0 {
			n += s.standingSize(true)
		}
		if len(e.States) == 0 || e.IsEdit() {
			continue
		}
		first, _ := slices.BinarySearchFunc(s.Standing, e.Seq, func(in Instruction, seq Seq) int { return cmp.Compare(in.Seq, seq) })
		fixed := 0
		for i := first; i < len(s.Standing) && s.Standing[i].Seq == e.Seq; i++ {
			fixed += s.Standing[i].Message.Tokens
		}
		n -= min(e.Tokens, fixed)
	}
	return n
}

// Prompt returns the messages to send: the standing instructions that are no
// longer on the surface, the note of pins, then the surface, with every call
// answered and the live context in its place, or before the handoff. The first
// carried of them are older than the newest handoff.
func (s Snapshot) Prompt() (messages []*Message, carried int) {
	inPlace := map[Seq]bool{}
	for _, e := range s.Surface {
		if len(e.States) > 0 && !e.IsEdit() {
			inPlace[e.Seq] = true
		}
	}
	messages = make([]*Message, 0, len(s.Standing)+len(s.Surface))
	h := s.Surface.Handoff()
	planned := h != nil && h.Seq == 0 // not numbered yet, so newer than everything
	for _, role := range []Role{System, User} {
		messages = append(messages, carry(slices.DeleteFunc(slices.Clone(s.Standing), func(in Instruction) bool {
			return in.Message.Role != role || inPlace[in.Seq] || in.Superseded && planned
		}))...)
	}
	if note := s.Note(); note != nil {
		messages = append(messages, note)
	}
	live := s.Live
	addLive := func(upTo Seq) {
		for ; len(live) > 0 && live[0].Seq <= upTo; live = live[1:] {
			messages = append(messages, live[0].Message)
		}
	}
	for _, e := range s.Surface.Paired() {
		if addLive(e.Span().Last); e.Kind == KindBrief {
			addLive(e.Seq + 1) // or it would stand among a client's examples
		}
		messages = append(messages, e.Message)
		if planned || h != nil && e.Span().Last < h.Seq {
			carried = len(messages)
		}
	}
	addLive(AfterAll)
	return messages, carried
}
