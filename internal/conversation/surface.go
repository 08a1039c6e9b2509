package conversation

import "slices"

// A Surface is the events that the model sees, ordered by the spans they
// stand for. Methods never change the elements of their receiver.
type Surface []*Event

// Apply returns the surface after e. Like append, it may use spare capacity.
func (s Surface) Apply(e *Event) Surface {
	if e.Kind == KindAside {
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

// Boundary reports whether the surface can be cut before position i without
// parting a call from its results, or one reply's messages from each other.
func (s Surface) Boundary(i int) bool {
	if i <= 0 || i >= len(s) {
		return true
	}
	if s[i].Role == Assistant {
		return s[i-1].Role != Assistant || len(s[i-1].Calls) == 0 && s[i-1].Text != ""
	}
	// A reminder between two results belongs to their unit.
	for i < len(s)-1 && s[i].Rider {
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

// paired returns the surface's messages with a note in place of each result
// that never came, since servers refuse a call that is followed by anything else.
func (s Surface) paired(messages []*Message) []*Message {
	var open []Call
	for i, e := range s {
		if s.Boundary(i) {
			for _, call := range open {
				messages = append(messages, Plain(Content{Role: Tool, CallID: call.ID, Text: "(no result was recorded)"}))
			}
			open = open[:0]
		}
		if e.Role == Tool && len(open) > 0 {
			// Some clients send no ids; their results answer the calls in order.
			answered := max(0, slices.IndexFunc(open, func(c Call) bool { return c.ID == e.CallID }))
			open = slices.Delete(open, answered, answered+1)
		}
		open = append(open, e.Calls...)
		messages = append(messages, e.Message)
	}
	return messages
}
