package conversation

import "slices"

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
			if !slices.ContainsFunc(transcript[i+1:], func(e *Event) bool { return e.IsReply() }) {
				r.changing = changing
			}
			if r.pair() {
				return r.restore(), true
			}
			break
		}
	}
	return Restoration{}, false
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
}

const unpaired = -1

// maxChanges bounds the messages that are neither as they were nor abridged.
const maxChanges = 64

// pair finds each sent message in the log, from the newest back, and reports
// whether the two are the same conversation.
func (r *restorer) pair() bool {
	r.partners = slices.Repeat([]int{unpaired}, len(r.sent))
	end, changes, replies, telling := len(r.logged), 0, 0, false
	complete, related := true, false
	for j, m := range slices.Backward(r.sent) {
		if m.Volatile {
			continue
		}
		i := r.find(j, end)
		if i == unpaired {
			if changes++; m.Role != User || m.Summary || changes > maxChanges {
				return false
			}
			i = r.findChanged(j, end)
		}
		if i == unpaired { // the client inserted it
			complete = false
			continue
		}
		e := r.logged[i]
		if e.IsReply() {
			const distinctive = 80 // bytes: more than a stock phrase
			replies, telling = replies+1, telling || len(e.Calls) > 0 || len(e.Text) >= distinctive
		} else {
			related = related || e.Same(m) || resembles(e.Message, m)
		}
		complete = complete && !slices.ContainsFunc(r.logged[i+1:end], func(e *Event) bool { return e.IsReply() })
		r.partners[j], end = i, i
	}
	complete = complete && !slices.ContainsFunc(r.logged[:end], func(e *Event) bool { return e.IsReply() })
	// Any two conversations may have a stock reply in common.
	return telling || related && (complete || replies > 1)
}

// find returns the last position before end of what sent[j] is, or abridges.
func (r *restorer) find(j, end int) int {
	m := r.sent[j]
	for i, e := range slices.Backward(r.logged[:end]) {
		if e.Same(m) || abridges(e.Message, m) {
			return i
		}
		if m.Role == User && e.Role == User && resembles(e.Message, m) && !r.sendsStill(e, j) && r.isNear(i, end) {
			break // rather than an older message that says the same
		}
	}
	return unpaired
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
	return !slices.ContainsFunc(r.logged[i+1:end], func(e *Event) bool { return e.IsReply() })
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
		for len(dropped) > 0 && dropped[len(dropped)-1].Volatile {
			dropped = dropped[:len(dropped)-1] // the client has its own
		}
		for n, e := range dropped {
			out.History = append(out.History, e.Message)
			// A client that trims its history spares the newest input.
			if e.Role == User && !e.Volatile && r.isNear(next+n, lastReply) && r.keepsInput() {
				out.Transient = append(out.Transient, e)
			}
		}
		e := r.logged[i]
		switch now := r.withLiveContext(e, m); {
		case e.Hash == m.Hash:
			out.History = append(out.History, m)
		case e.Same(m) || abridges(e.Message, m):
			out.History = append(out.History, e.Message)
		case now != nil:
			changed := *e
			changed.Message = now
			out.History, out.Changed = append(out.History, e.Message), append(out.Changed, &changed)
		default:
			out.History = append(out.History, m)
		}
		next = i + 1
	}
	out.History = append(out.History, r.later...)
	return out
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
	switch {
	case e.Hash == m.Hash || e.Role != User:
		return nil
	case onlyClockMoved(e.Text, m.Text):
		return withLivePart(e.Message, m, "\n")
	case blockMoved(e.Text, m.Text, r.newestInput()):
		return m
	case e.Words == m.Words && len(m.States) > 0:
		return m // its standing state travels by itself
	case e.Words == m.Words, r.changing != nil && r.changing(e) && resembles(e.Message, m):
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
