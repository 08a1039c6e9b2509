package replay

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/conversation"
)

// The conversations were recorded with large windows. What a reply copied from
// earlier text, a model in a small window must still be shown. This file finds
// that by itself, so that the measure does not share the product's blind spots.

// A need is what one reply went on to use.
type need struct {
	// edits holds the lines that each edit quotes from its file.
	edits [][]string
	names []string
	// plan is the open items of the to-do list, and answered the lines of a reply
	// that the user has just answered.
	plan, answered []string
}

var (
	identifier  = regexp.MustCompile(`[a-z][A-Z]|[A-Za-z]_[A-Za-z]`)
	hexadecimal = regexp.MustCompile(`^[0-9a-f]{7,}$`)
	layout      = strings.NewReplacer(`\n`, " ", `\t`, " ")
)

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// letters returns text without all that quoting or layout could change.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if isLetter(r) {
			return r
		}
		return -1
	}, layout.Replace(text))
}

func substantialLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = letters(line); len(line) >= 16 {
			lines = append(lines, line)
		}
	}
	return lines
}

func identifiers(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !isLetter(r) && r != '_' })
	return slices.DeleteFunc(words, func(word string) bool {
		isHash := hexadecimal.MatchString(word) && strings.ContainsAny(word, "abcdef") && strings.ContainsAny(word, "0123456789")
		return len(word) < 6 || !isHash && !identifier.MatchString(word)
	})
}

// eachText calls f with every string in a JSON value, and the key that it is under.
func eachText(key string, value any, f func(key, text string)) {
	switch v := value.(type) {
	case string:
		f(key, v)
	case []any:
		for _, item := range v {
			eachText(key, item, f)
		}
	case map[string]any:
		for key, item := range v {
			eachText(key, item, f)
		}
	}
}

// quoted returns the file text that an argument of an edit quotes, a piece for each place.
func quoted(key, text string) (pieces []string) {
	if key == "old_string" || key == "oldText" || key == "old_str" {
		return []string{text}
	}
	if !strings.HasPrefix(text, "*** Begin Patch") {
		return nil
	}
	for _, hunk := range strings.Split(text, "\n@@")[1:] {
		lines := slices.DeleteFunc(strings.Split(hunk, "\n")[1:], func(line string) bool { return strings.IndexAny(line, " -") != 0 })
		pieces = append(pieces, strings.Join(lines, "\n"))
	}
	return pieces
}

// openItems returns the open items of the to-do list in a call, if it has one.
func openItems(arguments string) (items []string, ok bool) {
	var call struct {
		Todos, Plan []struct{ Content, Step, Status string }
	}
	if json.Unmarshal([]byte(arguments), &call) != nil || call.Todos == nil && call.Plan == nil {
		return nil, false
	}
	for _, item := range append(call.Todos, call.Plan...) {
		if item.Status != "completed" {
			items = append(items, letters(item.Content+item.Step))
		}
	}
	return items, true
}

// needsOf returns the need of each reply, by its position.
func needsOf(messages []*conversation.Event) map[int]need {
	needs, known := map[int]need{}, map[string]bool{}
	var past strings.Builder
	var plan []string
	for i, m := range messages {
		n := need{plan: plan}
		for _, call := range m.Calls {
			var arguments any
			_ = json.Unmarshal([]byte(call.Arguments), &arguments) // what is not JSON has no needs
			eachText("", arguments, func(key, text string) {
				for _, piece := range quoted(key, text) {
					if lines := slices.DeleteFunc(substantialLines(piece), func(line string) bool { return !strings.Contains(past.String(), line) }); len(lines) > 0 {
						n.edits = append(n.edits, lines)
					}
				}
				n.names = append(n.names, slices.DeleteFunc(identifiers(text), func(name string) bool { return !known[name] })...)
			})
			if items, ok := openItems(call.Arguments); ok {
				plan = items
			}
		}
		if i > 1 && messages[i-1].Role == conversation.User && messages[i-2].Role == conversation.Assistant {
			n.answered = substantialLines(messages[i-2].Text)
		}
		slices.Sort(n.names)
		n.names = slices.Compact(n.names)
		needs[i] = n
		past.WriteString(letters(m.FullText()))
		for _, name := range identifiers(layout.Replace(m.FullText())) {
			known[name] = true
		}
	}
	return needs
}

// A rate counts how often something that was needed was in view.
type rate struct{ kept, needed int }

func (r *rate) count(kept bool) bool {
	if r.needed++; kept {
		r.kept++
	}
	return kept
}

// continuity adds up what the requests showed of their replies' needs. A step
// is whole if it was shown all the edits' text and names that it copied.
type continuity struct{ edits, names, steps, plans, answers rate }

func (c *continuity) score(n need, view string) {
	seen := letters(view)
	mostly := func(lines []string) bool {
		missing := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(seen, line) })
		return 10*len(missing) <= len(lines)
	}
	whole := true
	for _, lines := range n.edits {
		whole = c.edits.count(mostly(lines)) && whole
	}
	for _, name := range n.names {
		whole = c.names.count(strings.Contains(view, name)) && whole
	}
	if len(n.edits)+len(n.names) > 0 {
		c.steps.count(whole)
	}
	if len(n.plan) > 0 {
		c.plans.count(mostly(n.plan))
	}
	if len(n.answered) > 0 {
		c.answers.count(mostly(n.answered))
	}
}
