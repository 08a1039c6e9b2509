package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// An extent is the bytes of a text from start up to end.
type extent struct{ start, end int }

// An errorLine is a line that reports an error.
type errorLine struct {
	// line is the line alone. Near and wide add less and more of its context.
	line, near, wide extent
	// turn counts the lines of its form that came before it.
	turn int
}

// findErrors returns the lines that report errors in a part of text, and apart
// from them a few that repeat one but for its numbers. The forms take turns, so
// that a flood of one cannot hide another.
func findErrors(text string, part extent) (distinct, repeats []errorLine) {
	const mostDistinct, mostRepeats = 200, 8 // of each form
	var (
		matcher         errorMatcher
		seen            = map[string]bool{}
		found, repeated [len(errorForms)]int
		starts          [4]int // of this line and those before it, newest first
	)
	for start := 0; start < part.end; {
		end, next := lineEnd(text, start)
		copy(starts[1:], starts[:])
		starts[0], start = start, next
		if end <= part.start || end == starts[0] {
			continue
		}
		form := matcher.match(text[starts[0]:end])
		if form == noForm {
			continue
		}
		switch isRepeat := seen[string(matcher.shape)]; {
		case !isRepeat && found[form] < mostDistinct:
			seen[string(matcher.shape)] = true
			distinct = append(distinct, newErrorLine(text, starts, found[form]))
			found[form]++
		case isRepeat && repeated[form] < mostRepeats:
			repeats = append(repeats, newErrorLine(text, starts, repeated[form]))
			repeated[form]++
		}
	}
	byTurn := func(a, b errorLine) int { return cmp.Compare(a.turn, b.turn) }
	slices.SortStableFunc(distinct, byTurn)
	slices.SortStableFunc(repeats, byTurn)
	return distinct, repeats
}

func newErrorLine(text string, starts [4]int, turn int) errorLine {
	var ends [7]int // of this line and those after it
	next := starts[0]
	for i := range ends {
		ends[i], next = lineEnd(text, next)
	}
	return errorLine{extent{starts[0], ends[0]}, extent{starts[1], ends[2]}, extent{starts[3], ends[6]}, turn}
}

// lineEnd returns where the line at start ends, and where the next begins. A
// long line ends at an escaped newline, as in JSON, or else is taken in pieces.
func lineEnd(text string, start int) (end, next int) {
	const longest = 400
	end = min(len(text), start+longest)
	for _, newline := range []string{"\n", `\n`, "\r"} {
		if i := strings.Index(text[start:end], newline); i >= 0 {
			return start + i, start + i + len(newline)
		}
	}
	for least := end - utf8.UTFMax; least < end && end < len(text) && !utf8.RuneStart(text[end]); {
		end--
	}
	return end, end
}
