package document

import (
	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// shownList is the short commands that the person ran for the model to see, with
// their output. Being no words of theirs, they get only what those leave unused.
type shownList struct{ remarks recentRemarks }

func (l *shownList) add(e *conversation.Event, facts clients.Facts) {
	const longest = 1200 // bytes
	if facts.Shown && len(e.Text) <= longest && !clients.HoldsSecret(e.Text) {
		l.remarks = l.remarks.with(newRemark(e.Seq, e.Text, ""))
	}
}

// render quotes the newest that fit whole.
func (l *shownList) render(budget int) string {
	return section("Commands that the user ran, by [seq] (past; the output is not their words)", l.remarks.quote(budget))
}
