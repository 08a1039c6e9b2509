package document

import (
	"slices"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// unsureList is the later messages that look like a program's, but that alone
// began a turn of the model's, as a person's prompt does.
type unsureList struct {
	remarks recentRemarks
	// idle is set while the model has finished its turn and no person has spoken.
	idle bool
	// waiting is the newest such message since then.
	waiting remark
}

func (l *unsureList) add(e *conversation.Event, facts clients.Facts) {
	switch {
	case e.Live == clients.WithAllBefore:
		*l = unsureList{}
	case e.Origin == conversation.FromModel:
		if l.waiting.text != "" {
			l.remarks = l.remarks.with(l.waiting)
		}
		l.idle, l.waiting = len(e.Calls) == 0, remark{}
	case facts.Words != "" || e.Result || facts.Started != nil:
		l.idle, l.waiting = false, remark{}
	case facts.Unsure != "" && l.idle:
		l.waiting = newRemark(e.Seq, facts.Unsure, "")
	}
}

// render quotes the newest, cut short if need be, and those before it that fit whole.
func (l *unsureList) render(budget int, readable bool) string {
	remarks := slices.Clone(l.remarks)
	if last := len(remarks) - 1; last >= 0 {
		remarks[last] = remarks[last].clip(budget, readable)
	}
	return section("Tagged messages, by [seq] (past; each may be a program's)", remarks.quote(budget))
}
