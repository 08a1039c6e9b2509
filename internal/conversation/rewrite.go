package conversation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
)

// This file tells in which way a message that a client sends differs from the
// one that it sent before.

const (
	// leastOverlap is how many bytes two texts must share to be versions of one.
	leastOverlap = 12
	// longestNote bounds, in bytes, what a client puts in the place of text that it cuts.
	longestNote = 200
)

var (
	elision = regexp.MustCompile(`(?i)\.\.\.|…|truncat|omitted|elided|trimmed|snipped`)
	clock   = regexp.MustCompile(`(?i)\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d{4}[-/年]\d\d?[-/月]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|` +
		`\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b|\b(\d\d? )?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]* (\d\d?,? )?\d{4}`)
	// clockLabel is what precedes a client's clock on its line.
	clockLabel = regexp.MustCompile(`(?i)(^|time|date|stamp|clock|today|now|\bit|时间|日期)( is|'s)?\PL*$`)
)

// differing returns what is left of two texts without their common start and end.
func differing(old, now string) (was, is string) {
	for old != "" && now != "" && old[0] == now[0] {
		old, now = old[1:], now[1:]
	}
	for old != "" && now != "" && old[len(old)-1] == now[len(now)-1] {
		old, now = old[:len(old)-1], now[:len(now)-1]
	}
	return old, now
}

// abridges reports whether now is the client's short form of old. A person's
// words, and a model's, must be marked as cut: otherwise they were edited.
func abridges(old, now *Message) bool {
	if old.Role != now.Role || old.CallID != now.CallID {
		return false
	}
	if old.Volatile { // some clients unwrap a mid-turn message once it is answered
		return old.isMidTurn() && old.Words == now.Words
	}
	if len(old.Calls)+len(now.Calls) > 0 {
		return len(now.Raw) < len(old.Raw) && slices.EqualFunc(old.Calls, now.Calls, func(a, b Call) bool { return a.ID != "" && a.ID == b.ID && a.Name == b.Name })
	}
	was, is := differing(old.Text, now.Text)
	overlaps := len(now.Text)-len(is) >= leastOverlap
	cut := overlaps && len(is) < longestNote && elision.MatchString(is) && len(was) > 0
	if old.Role == Tool {
		sameCall := old.CallID != "" || old.Tool != "" && old.Tool == now.Tool && len(now.Text) < len(old.Text)
		return cut || overlaps && len(is) < len(was) || len(now.Text) < longestNote && sameCall
	}
	return cut && len(is) < len(was) || old.Role == User && (clients.Blanked(now.Text) || old.Words == "" && !old.Ambiguous && overlaps && is == "")
}

// resembles reports whether two user messages may be versions of one.
func resembles(old, now *Message) bool {
	if old.Role != User || old.Volatile {
		return false
	}
	_, is := differing(old.Text, now.Text)
	if len(now.Text)-len(is) >= leastOverlap || withoutDigits(old.Text) == withoutDigits(now.Text) {
		return true
	}
	lines := strings.Split(old.Text, "\n")
	return slices.ContainsFunc(strings.Split(now.Text, "\n"), func(line string) bool { return len(line) >= leastOverlap && slices.Contains(lines, line) })
}

// onlyClockMoved reports whether two texts differ in a clock alone. A time or a
// date in the middle of a sentence is a person's.
func onlyClockMoved(old, now string) bool {
	return slices.EqualFunc(strings.Split(old, "\n"), strings.Split(now, "\n"), func(was, is string) bool {
		if was == is {
			return true
		}
		at := clock.FindStringIndex(is)
		return at != nil && clockLabel.MatchString(is[:at[0]]) && clock.ReplaceAllString(was, "") == clock.ReplaceAllString(is, "")
	})
}

// blockMoved reports whether now is old without a block that has moved on to
// the newest input, which has the given shapes.
func blockMoved(old, now string, newest map[string]bool) bool {
	before, after, found := strings.Cut(old, strings.TrimSpace(now))
	return found && newest[shape(before+after)]
}

// shapesIn returns the shape of what starts at each line of the messages.
func shapesIn(messages []*Message) map[string]bool {
	shapes := map[string]bool{}
	for _, m := range messages {
		for rest, more := m.Text, true; more; _, rest, more = strings.Cut(rest, "\n") {
			shapes[shape(rest)] = true
		}
	}
	delete(shapes, "")
	return shapes
}

// withLivePart returns now with the paragraphs, or lines, that old lacks as
// standing state, so that they are still sent when the message is shadowed.
func withLivePart(old, now *Message, separator string) *Message {
	known := strings.Split(old.Text, separator)
	fresh := slices.DeleteFunc(strings.Split(now.Text, separator), func(part string) bool { return slices.Contains(known, part) })
	if len(fresh) == 0 {
		return now
	}
	m := *now
	m.States = append(slices.Clip(m.States), clients.State{Key: "live " + string(old.Hash[:]), Text: strings.Join(fresh, separator)})
	return &m
}
