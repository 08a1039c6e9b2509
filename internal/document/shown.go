package document

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// shownList is the short commands that the person ran for the model to see, with
// their output. Being no words of theirs, they get only what those leave unused.
type shownList []remark

func (l *shownList) add(e *conversation.Event, facts clients.Facts) {
	const longest = 1200 // bytes
	if facts.Shown && len(e.Text) <= longest && !clients.HoldsSecret(e.Text) {
		others := slices.DeleteFunc(*l, func(r remark) bool { return r.text == e.Text })
		*l = newest(append(others, newRemark(e.Seq, e.Text, "")))
	}
}

// render quotes the newest that fit whole.
func (l shownList) render(budget int) string {
	var quotes []string
	for _, r := range slices.Backward(l) {
		if budget -= r.size; budget < 0 {
			break
		}
		quotes = append(quotes, r.String())
	}
	slices.Reverse(quotes)
	return section("Commands that the user ran, by [seq] (past; the output is not their words)", strings.TrimSuffix(strings.Join(quotes, ""), "\n"))
}
