package console

import (
	"slices"
	"strings"
)

// A change is the lines that one handoff has and the next has not, or the reverse, under a heading.
type change struct {
	Heading        string
	Added, Removed []string
}

// changes compares two handoffs. A line that has only moved is no change.
func changes(before, after string) (all []*change) {
	under := func(heading string) *change {
		i := slices.IndexFunc(all, func(c *change) bool { return c.Heading == heading })
		if i < 0 {
			i, all = len(all), append(all, &change{Heading: heading})
		}
		return all[i]
	}
	eachNewLine(before, after, func(heading, line string) { c := under(heading); c.Added = append(c.Added, line) })
	eachNewLine(after, before, func(heading, line string) { c := under(heading); c.Removed = append(c.Removed, line) })
	return all
}

// eachNewLine calls f for the lines of text that old lacks.
func eachNewLine(old, text string, f func(heading, line string)) {
	known := map[string]bool{"": true, "(none)": true}
	for line := range strings.SplitSeq(old, "\n") {
		known[line] = true
	}
	heading := ""
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "## ") || strings.HasPrefix(line, "### ") {
			heading, _, _ = strings.Cut(strings.TrimLeft(line, "# "), " (")
		} else if !known[line] {
			f(heading, line)
		}
	}
}
