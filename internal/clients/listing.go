package clients

import (
	"strconv"
	"strings"
)

// Listings returns the runs of numbered lines in a result, without their
// numbers, as `cat -n` and most read tools print them.
func Listings(result string) (found []string) {
	var run strings.Builder
	first, next := 0, 0
	flush := func() {
		if next-first > 1 {
			found = append(found, run.String())
		}
		run.Reset()
		first, next = 0, 0
	}
	for line := range strings.Lines(result) {
		number, text := Unnumbered(line)
		if number != next || number == 0 {
			flush()
			first = number
		}
		if number > 0 {
			run.WriteString(strings.TrimRight(text, "\r\n") + "\n")
			next = number + 1
		}
	}
	flush()
	return found
}

// Unnumbered splits a line of a listing. If it has no number, that is 0.
func Unnumbered(line string) (number int, text string) {
	rest := strings.TrimLeft(line, " ")
	text = strings.TrimLeft(rest, "0123456789")
	if len(text) == len(rest) {
		return 0, line
	}
	number, _ = strconv.Atoi(rest[:len(rest)-len(text)]) // too large a number is none
	for _, separator := range []string{"→", "\t", ": ", "| ", " | ", "|"} {
		if text, ok := strings.CutPrefix(text, separator); ok && number < 1<<30 {
			return number, text
		}
	}
	if strings.Trim(text, ":| \r\n") == "" && number < 1<<30 { // an empty line, trimmed
		return number, ""
	}
	return 0, line
}

// Output returns a result without what the client has appended to it.
func Output(result string) string {
	if before, _, found := strings.Cut(result, "\n"+reminderOpen); found && strings.HasSuffix(strings.TrimSpace(result), reminderClose) {
		return before
	}
	return result
}

// MayBeStub reports whether a result has the words of a [File.Stub].
func MayBeStub(result string) bool {
	const longest = 600
	return len(result) < longest && verdictOn(strings.TrimSpace(result), readFile).stub
}
