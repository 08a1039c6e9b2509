package conversation

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/clients"
)

// Live context is what a client rebuilds for each request, such as a repository
// map or a closing note. It is sent as it came, counts as fixed, and is neither
// logged nor shadowed. In a client's transcript, a live message borrows the seq
// of the event after it, or has AfterAll.

// AfterAll is the seq of live context that ends a request.
const AfterAll Seq = math.MaxInt64

// IsLive reports whether m is live context.
func (m *Message) IsLive() bool { return m.Volatile && m.Live != clients.NotLive }

// IsReply reports whether a model wrote m, as far as a client's history tells.
func (m *Message) IsReply() bool { return m.Role == Assistant && !m.IsLive() }

func (m *Message) asLive() *Message {
	live := *m
	live.Parts = clients.Parts{Volatile: true, Live: clients.Alone}
	return &live
}

// MarkLive returns the history with the live context that its client declares
// marked as such. It returns history itself if there is none, or nothing else.
func MarkLive(history []*Message) []*Message {
	declares := func(m *Message) bool { return m.Live != clients.NotLive }
	if !slices.ContainsFunc(history, declares) {
		return history
	}
	marked, done := slices.Clone(history), 0
	for i, m := range history {
		if !declares(m) {
			continue
		}
		first, last := i, i
		if m.Live != clients.Alone && i+1 < len(history) && history[i+1].Role == Assistant {
			last++
		}
		if m.Live == clients.WithAllBefore {
			first = done
		}
		for done = first; done <= last; done++ {
			marked[done] = history[done].asLive()
		}
	}
	if !slices.ContainsFunc(marked, func(m *Message) bool { return !m.Volatile }) {
		return history
	}
	return marked
}

// LearnLive returns the new messages of an alignment, with those marked as live
// that have the shape of one which the client sent once and then left out. The
// events are the session's whole log.
func (a Alignment) LearnLive(events []*Event) []*Message {
	input := len(a.New)
	for input > 0 && !a.New[input-1].IsReply() {
		input--
	}
	if len(a.New)-input < 2 {
		return a.New
	}
	shapes, marked := a.transientShapes(events), slices.Clone(a.New)
	for i := input; i < len(marked); i++ {
		if m := marked[i]; m.mayBeLive() && shapes[shape(m.Text)] {
			marked[i] = m.asLive()
		}
	}
	if !slices.ContainsFunc(marked[input:], func(m *Message) bool { return !m.Volatile }) {
		return a.New
	}
	return marked
}

// mayBeLive reports whether m can pass without being logged. A mid-turn message
// and a change of mode cannot, though their clients may send them only once.
func (m *Message) mayBeLive() bool {
	setsMode := slices.ContainsFunc(m.States, func(s clients.State) bool { return s.Key == clients.ModeKey })
	return m.Role != Tool && !m.Result && !m.isMidTurn() && !setsMode
}

// isMidTurn reports whether m is a reminder that passes on a person's words.
func (m *Message) isMidTurn() bool { return m.Volatile && m.Words != "" }

// transientShapes returns the shapes of the messages that the client has left
// out of an input, though it kept the reply to that input.
func (a Alignment) transientShapes(events []*Event) map[string]bool {
	shapes, shared := map[string]bool{}, a.Shared
	var missing []*Event
	for _, e := range events {
		for len(shared) > 0 && (shared[0].Seq < e.Seq || shared[0].IsLive()) {
			shared = shared[1:]
		}
		kept := len(shared) > 0 && shared[0].Seq == e.Seq
		switch {
		case e.Kind == KindRetraction:
			missing = nil // it was taken back before the model answered it
		case e.Kind != KindMessage || e.Role == Tool:
		case e.Role != Assistant && !kept:
			missing = append(missing, e)
		case e.Role == Assistant:
			for _, m := range missing {
				shapes[shape(m.Text)] = kept || shapes[shape(m.Text)]
			}
			missing = nil
		}
	}
	delete(shapes, "")
	return shapes
}

// shape is what two versions of a block have in common: their opening, without
// its digits. A tag alone on the first line is too little to go by.
func shape(text string) string {
	const length = 48
	text = strings.TrimSpace(text)
	first, rest, _ := strings.Cut(text, "\n")
	if strings.HasSuffix(first, ">") {
		second, _, _ := strings.Cut(rest, "\n")
		first += second
	}
	first = withoutDigits(first[:min(len(first), 4*length)])
	return first[:min(len(first), length)]
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}

// SplitLive separates a client's transcript from its live context.
func SplitLive(transcript []*Event) (logged, live []*Event) {
	isLive := func(e *Event) bool { return e.IsLive() }
	if !slices.ContainsFunc(transcript, isLive) {
		return transcript, nil
	}
	for _, e := range transcript {
		if isLive(e) {
			live = append(live, e)
		} else {
			logged = append(logged, e)
		}
	}
	return logged, live
}
