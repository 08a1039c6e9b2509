package conversation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
)

// This file tells in which way a message that a client sends differs from the
// one that it sent before.

// leastOverlap is how many bytes two texts must share to be versions of one.
const leastOverlap = 12

var (
	elision = regexp.MustCompile(`(?i)\.\.\.|…|truncat|omitted|elided|trimmed|snipped`)
	clock   = regexp.MustCompile(`(?i)\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d{4}[-/年]\d\d?[-/月]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|` +
		`\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b|\b(\d\d? )?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]* (\d\d?,? )?\d{4}`)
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
	if old.Role != now.Role || old.CallID != now.CallID || old.Volatile {
		return false
	}
	if len(old.Calls)+len(now.Calls) > 0 {
		return len(now.Raw) < len(old.Raw) && slices.EqualFunc(old.Calls, now.Calls, func(a, b Call) bool { return a.ID != "" && a.ID == b.ID && a.Name == b.Name })
	}
	const longestNote = 200
	was, is := differing(old.Text, now.Text)
	overlaps := len(now.Text)-len(is) >= leastOverlap
	cut := overlaps && len(is) < longestNote && elision.MatchString(is) && len(was) > 0
	if old.Role == Tool {
		return cut || overlaps && len(is) < len(was) || len(now.Text) < longestNote && old.CallID != ""
	}
	return cut && len(is) < len(was) || old.Role == User && (clients.Blanked(now.Text) || old.Words == "" && overlaps && is == "")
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

// onlyClockMoved reports whether two texts differ in times and dates alone.
func onlyClockMoved(old, now string) bool {
	return clock.ReplaceAllString(old, "") == clock.ReplaceAllString(now, "")
}

// blockMoved reports whether now is old without a block that has moved on to
// one of the later messages.
func blockMoved(old, now string, later []*Message) bool {
	before, after, found := strings.Cut(old, strings.TrimSpace(now))
	block := shape(before + after)
	return found && block != "" && slices.ContainsFunc(later, func(m *Message) bool {
		for rest, more := m.Text, true; more; _, rest, more = strings.Cut(rest, "\n") {
			if shape(rest) == block {
				return true
			}
		}
		return false
	})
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
