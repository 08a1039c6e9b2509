package compact

import (
	"iter"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// explainFailures adds a shortened tool's full description to a new result, if
// that is the first in which the tool has failed.
func (p *planner) explainFailures() {
	if p.FullDescription == nil {
		return
	}
	for e, call := range answered(p.Surface[p.unsent():]) {
		result := p.original(e)
		description := p.FullDescription(call.Name)
		if result == nil || description == "" || !clients.Misfired(call, result.Text, result.Failed) {
			continue
		}
		opening := "\n\n[The description of " + call.Name + " was shortened to save room. In full:]\n"
		if strings.Contains(e.Text, opening) || p.failedBefore(call.Name, result.Seq) {
			continue
		}
		if head := tokens.Head(description, p.Meter.Estimate(p.budget.Excerpt)); head != description {
			description = head + "… [no room for the rest]"
		}
		content := e.Content
		content.Text += opening + description
		p.use(p.Surface.Apply(conversation.NewEdit(conversation.KindExcerpt, e.Span(), p.respell(result.Message, content))))
	}
}

// failedBefore reports whether a tool has failed in a result before seq.
func (p *planner) failedBefore(tool string, seq conversation.Seq) bool {
	for e, call := range answered(conversation.UpTo(p.History, seq-1)) {
		if call.Name == tool && clients.Misfired(call, e.Text, e.Failed) {
			return true
		}
	}
	return false
}

// answered yields each result among the events, with its call.
func answered(events []*conversation.Event) iter.Seq2[*conversation.Event, conversation.Call] {
	return func(yield func(*conversation.Event, conversation.Call) bool) {
		var open []conversation.Call
		for j, e := range events {
			if j > 0 && events[j-1].Role != conversation.Assistant && e.Role == conversation.Assistant {
				open = nil // a new reply, which may use an id again
			}
			open = append(open, e.Calls...)
			i := slices.IndexFunc(open, e.Answers)
			if e.Role != conversation.Tool || i < 0 {
				continue
			}
			if !yield(e, open[i]) {
				return
			}
			open = slices.Delete(open, i, i+1)
		}
	}
}
