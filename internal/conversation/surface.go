package conversation

import "slices"

// A Surface is the events that the model sees, ordered by the spans they
// stand for. Methods never change the elements of their receiver.
type Surface []*Event

// Apply returns the surface after e. Like append, it may use spare capacity.
func (s Surface) Apply(e *Event) Surface {
	if e.Kind == KindClientOnly {
		return s
	}
	if !e.IsEdit() {
		return append(s, e)
	}
	next := make(Surface, 0, len(s)+1)
	at := 0
	for _, node := range s {
		if !e.Replaces.Covers(node.Span()) {
			next = append(next, node)
			if node.Span().First < e.Replaces.First {
				at = len(next)
			}
		}
	}
	if e.Kind == KindRetraction {
		return next
	}
	return slices.Insert(next, at, e)
}

// maxVolatile bounds the search for a result behind reminders.
const maxVolatile = 32

// Boundary reports whether the surface can be cut before position i without
// parting a call from its results, or one reply's messages from each other.
func (s Surface) Boundary(i int) bool {
	if i <= 0 || i >= len(s) {
		return true
	}
	if volatile := s[i-1]; volatile.Volatile && volatile.Seq != 0 && volatile.Seq == s[i].Seq {
		return false // it borrows the next event's seq, so no span can part them
	}
	if s[i].Role == Assistant {
		return s[i-1].Role != Assistant || len(s[i-1].Calls) == 0 && s[i-1].Text != ""
	}
	// A reminder between two results belongs to their unit.
	for last := min(len(s)-1, i+maxVolatile); i < last && s[i].Volatile; {
		i++
	}
	return s[i].Role != Tool
}

// Unit returns the bounds of the call-and-results unit, or the single
// message, that holds position i.
func (s Surface) Unit(i int) (start, end int) {
	for start = i; !s.Boundary(start); {
		start--
	}
	for end = i + 1; !s.Boundary(end); {
		end++
	}
	return start, end
}

// Unanswered returns the position of the first event that the model has yet
// to answer. Tool results bring their call with them.
func (s Surface) Unanswered() int {
	for i, e := range slices.Backward(s) {
		if e.Kind == KindHandoff || e.Role == Assistant && len(e.Calls) == 0 {
			return i + 1
		}
		if e.Role == Assistant {
			start, _ := s.Unit(i)
			return start
		}
	}
	return 0
}

// Handoff returns the newest handoff on the surface, or nil.
func (s Surface) Handoff() *Event {
	for _, e := range slices.Backward(s) {
		if e.Kind == KindHandoff {
			return e
		}
	}
	return nil
}

// Checkpoint returns that of the newest handoff on the surface, or nil if that is not ours.
func (s Surface) Checkpoint() *Checkpoint {
	if h := s.Handoff(); h != nil {
		return h.Checkpoint
	}
	return nil
}

// Paired returns the surface with a note in place of each result that never
// came, since servers refuse a call that is followed by anything else.
func (s Surface) Paired() Surface {
	var paired Surface
	copied := 0
	for start, end := 0, 1; end <= len(s); end++ {
		if !s.Boundary(end) {
			continue
		}
		for _, call := range s[start:end].openCalls() {
			note := NewEvent(KindLookup, Plain(Content{Role: Tool, CallID: call.ID, Tool: call.Name, Text: "(no result was recorded)"}))
			note.Seq = s[end-1].Span().Last
			paired, copied = append(append(paired, s[copied:end]...), note), end
		}
		start = end
	}
	if paired == nil {
		return s
	}
	return append(paired, s[copied:]...)
}

// openCalls returns the calls of one unit that have no result.
func (s Surface) openCalls() []Call {
	calls, results := 0, 0
	for _, e := range s {
		if calls += len(e.Calls); e.Role == Tool {
			results++
		}
	}
	if results >= calls {
		return nil
	}
	var open []Call
	for _, e := range s {
		open = append(open, e.Calls...)
		if i := slices.IndexFunc(open, e.Answers); i >= 0 && e.Role == Tool {
			open = slices.Delete(open, i, i+1)
		}
	}
	// Some clients send no ids; their results answer the calls in order.
	return open[len(open)-(calls-results):]
}
