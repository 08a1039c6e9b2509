package conversation

import (
	"slices"
)

// A Restoration is a client's history with its rewriting undone, so that it can
// be aligned with the session's transcript.
type Restoration struct {
	// History has the logged form of each message that the client dropped or
	// shortened, or whose live context changed. A person's edit stays as sent.
	History []*Message
	// Changed holds the events whose live context changed, as they are sent now.
	Changed []*Event
	// Transient holds the events that turn out to have been live context.
	Transient []*Event
}

// Restore undoes a client's rewriting of its past. It reports false unless the
// history holds one of the transcript's replies, and all that precedes that can
// be explained. Changing, if not nil, names the events that are known to hold
// live context; it is asked only if the history goes on from the newest reply.
func Restore(transcript []*Event, history []*Message, changing func(*Event) bool) (Restoration, bool) {
	for _, at := range NewestReplies(history) {
		for i, e := range slices.Backward(transcript) {
			if e.Hash != history[at].Hash {
				continue
			}
			r := restorer{logged: transcript[:i+1], sent: history[:at+1], later: history[at+1:]}
			if !r.pair() {
				break
			}
			if r.rewind(); !hasReply(transcript[len(r.logged):]) {
				r.changing = changing
			}
			return r.restore(), true
		}
	}
	return Restoration{}, false
}

func hasReply(events []*Event) bool {
	return slices.ContainsFunc(events, func(e *Event) bool { return e.IsReply() })
}

// NewestReplies returns the positions of a history's last few replies, newest
// first. Some clients make up replies of their own, so the last is not enough.
func NewestReplies(history []*Message) (positions []int) {
	const few = 4
	for i, m := range slices.Backward(history) {
		if m.IsReply() && len(positions) < few {
			positions = append(positions, i)
		}
	}
	return positions
}

// A restorer relates two conversations that end with the same reply.
type restorer struct {
	logged      []*Event
	sent, later []*Message
	changing    func(*Event) bool

	// partners holds, for each sent message, its position in logged, or unpaired.
	partners []int
	// These are filled when first needed: the shapes in the newest input, and
	// how often each short message is sent.
	newest map[string]bool
	notes  map[string]int
}

const unpaired = -1

// maxChanges bounds the messages that are like none in the log, since each costs a search of it all.
const maxChanges = 64

// pair finds each sent message in the log, from the newest back, and reports
// whether the two are the same conversation.
func (r *restorer) pair() bool {
	r.partners = slices.Repeat([]int{unpaired}, len(r.sent))
	end, changes, replies, telling := len(r.logged), 0, 0, false
	complete, related := true, false
	for j, m := range slices.Backward(r.sent) {
		if m.Volatile && !m.isMidTurn() {
			continue
		}
		i := r.find(j, end)
		if i == unpaired && !m.Volatile {
			if i = r.findChanged(j, end); i == unpaired || !resembles(r.logged[i].Message, m) {
				changes++
			}
			if m.Role != User || m.Summary || changes > maxChanges {
				return false
			}
		}
		if i == unpaired { // the client inserted it
			complete = false
			continue
		}
		e := r.logged[i]
		if e.IsReply() {
			const distinctive = 80 // bytes: more than a stock phrase
			hasID := len(e.Calls) > 0 && e.Calls[0].ID != ""
			replies, telling = replies+1, telling || hasID || len(e.FullText()) >= distinctive
		} else {
			related = related || e.Same(m) || resembles(e.Message, m)
		}
		complete = complete && r.isNear(i, end)
		r.partners[j], end = i, i
	}
	complete = complete && r.isNear(-1, end)
	// Any two conversations may have a stock reply in common.
	return telling || related && (complete || replies > 1)
}

// rewind ends the log at the reply that answered the client's last known input.
// That is an earlier one if the model has said the same again since.
func (r *restorer) rewind() {
	last := len(r.sent) - 1
	for _, input := range slices.Backward(r.partners[:last]) {
		if input != unpaired {
			at := input + 1 + slices.IndexFunc(r.logged[input+1:], func(e *Event) bool { return e.Hash == r.sent[last].Hash })
			r.logged, r.partners[last] = r.logged[:at+1], at
			return
		}
	}
}

// find returns the last position before end of what sent[j] is, or abridges.
func (r *restorer) find(j, end int) int {
	m, near := r.sent[j], true
	for i, e := range slices.Backward(r.logged[:end]) {
		if e.Same(m) || abridges(e.Message, m) {
			return i
		}
		// What is in its place goes before an older message that says the same.
		if near = near && !e.IsReply(); !near || m.Role != User || m.Volatile || r.sendsStill(e, j) {
			continue
		}
		if r.blanks(i, m) {
			return i
		}
		if resembles(e.Message, m) {
			break
		}
	}
	return unpaired
}

// blanks reports whether m may be a note in the place of logged[i], and that is
// the result of a call which was written as text. What only looks like a result
// may be a prompt that was edited, so its note must be one that the client repeats.
func (r *restorer) blanks(i int, m *Message) bool {
	e := r.logged[i]
	if len(m.Text) >= longestNote || m.Result && (m.Words != "" || len(m.Text) >= len(e.Text)) {
		return false
	}
	return e.Result || e.Ambiguous && r.repeats(m)
}

// repeats reports whether the client sends a short message more than once, digits apart.
func (r *restorer) repeats(note *Message) bool {
	if r.notes == nil {
		r.notes = map[string]int{}
		for _, m := range r.sent {
			if m.Role == User && len(m.Text) < longestNote {
				r.notes[withoutDigits(m.Text)]++
			}
		}
	}
	return r.notes[withoutDigits(note.Text)] > 1
}

// findChanged returns the position of the user message that sent[j] has taken
// the place of: one just before end, or one that opens the conversation.
func (r *restorer) findChanged(j, end int) int {
	m, edited := r.sent[j], unpaired
	afterReply := slices.ContainsFunc(r.sent[:j], (*Message).IsReply)
	for i, e := range slices.Backward(r.logged[:end]) {
		if e.Role != User || e.Volatile {
			continue
		}
		near, opens := r.isNear(i, end), !afterReply && r.isNear(-1, i)
		switch {
		case !near && !opens || r.sendsStill(e, j):
		case resembles(e.Message, m):
			return i
		case near && edited == unpaired && (afterReply || opens):
			edited = i
		}
	}
	return edited
}

// isNear reports whether no reply lies between two positions of the log.
func (r *restorer) isNear(i, end int) bool {
	return !hasReply(r.logged[i+1 : end])
}

// sendsStill reports whether e is among the inputs that come with sent[j], before it.
func (r *restorer) sendsStill(e *Event, j int) bool {
	for _, m := range slices.Backward(r.sent[:j]) {
		if m.IsReply() || e.Same(m) {
			return !m.IsReply()
		}
	}
	return false
}

func (r *restorer) restore() (out Restoration) {
	next, lastReply := 0, len(r.logged)-1
	for j, m := range r.sent {
		i := r.partners[j]
		if i == unpaired {
			if !m.Volatile {
				m = m.asLive()
			}
			out.History = append(out.History, m)
			continue
		}
		dropped := r.logged[next:i]
		if !hasReply(dropped) {
			dropped = withoutLastReminders(dropped) // the client has its own
		}
		for n, e := range dropped {
			out.History = append(out.History, e.Message)
			// A client that trims its history spares the newest input.
			if e.Role == User && !e.Volatile && r.isNear(next+n, lastReply) && r.keepsInput() {
				out.Transient = append(out.Transient, e)
			}
		}
		e := r.logged[i]
		if e.Hash != m.Hash {
			if e.Same(m) || abridges(e.Message, m) || r.blanks(i, m) {
				m = e.Message
			} else if now := r.withLiveContext(e, m); now != nil {
				changed := *e
				changed.Message = now
				m, out.Changed = e.Message, append(out.Changed, &changed)
			}
		}
		out.History, next = append(out.History, m), i+1
	}
	out.History = append(out.History, r.later...)
	return out
}

func withoutLastReminders(events []*Event) []*Event {
	for i, e := range slices.Backward(events) {
		if !e.Volatile || e.isMidTurn() {
			return events[:i+1]
		}
	}
	return nil
}

// newestInput returns what follows the last reply, and the newest user message before it.
func (r *restorer) newestInput() []*Message {
	for _, m := range slices.Backward(r.sent) {
		if m.Role == User && !m.Volatile {
			return append(slices.Clip(r.later), m)
		}
	}
	return r.later
}

// keepsInput reports whether the client still sends part of what the last reply answered.
func (r *restorer) keepsInput() bool {
	for j := len(r.sent) - 2; j >= 0 && !r.sent[j].IsReply(); j-- {
		if r.partners[j] != unpaired {
			return true
		}
	}
	return false
}

// withLiveContext returns the form in which m is to be sent, if it differs from
// e only in live context. If a person has edited it, it returns nil.
func (r *restorer) withLiveContext(e *Event, m *Message) *Message {
	if r.newest == nil {
		r.newest = shapesIn(r.newestInput())
	}
	sameWords := e.Words == m.Words && (e.Words != "" || !e.Ambiguous)
	switch {
	case onlyClockMoved(e.Text, m.Text):
		return withLivePart(e.Message, m, "\n")
	case blockMoved(e.Text, m.Text, r.newest):
		return m
	case sameWords && len(m.States) > 0:
		return m // its standing state travels by itself
	case sameWords, r.changing != nil && r.changing(e) && resembles(e.Message, m):
		return withLivePart(e.Message, m, "\n\n")
	}
	return nil
}

// Align is like the function Align, for a restored history. The transient events
// are not among the shared.
func (r Restoration) Align(transcript []*Event) Alignment {
	a := Align(transcript, r.History)
	a.Shared = slices.DeleteFunc(a.Shared, func(e *Event) bool {
		return !e.Volatile && slices.ContainsFunc(r.Transient, func(t *Event) bool { return t.Seq == e.Seq })
	})
	for i, e := range a.Shared {
		if changed := Find(r.Changed, e.Seq); changed != nil && !e.Volatile {
			a.Shared[i] = changed
		}
	}
	return a
}
