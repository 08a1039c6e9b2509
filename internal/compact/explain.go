package compact

import (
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
	start := p.unsent()
	surface, calls := p.Surface[start:], map[string]conversation.Call{}
	for _, e := range surface {
		for _, call := range e.Calls {
			calls[call.ID] = call
		}
		call, result := calls[e.CallID], p.original(e)
		description := p.FullDescription(call.Name)
		if e.Role != conversation.Tool || result == nil || description == "" || !clients.Misfired(call, result.Text, result.Failed) {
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
	calls := map[string]conversation.Call{}
	return slices.ContainsFunc(conversation.UpTo(p.History, seq-1), func(e *conversation.Event) bool {
		for _, call := range e.Calls {
			calls[call.ID] = call
		}
		call := calls[e.CallID]
		return e.Role == conversation.Tool && call.Name == tool && clients.Misfired(call, e.Text, e.Failed)
	})
}
