package document

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// A Predecessor is a session whose task was relayed to one with a log of its own.
type Predecessor struct {
	id      string
	history []*conversation.Event
}

// NewPredecessor returns the predecessor that has a history.
func NewPredecessor(id string, history []*conversation.Event) Predecessor {
	return Predecessor{id, history}
}

func (p Predecessor) words(tags clients.Tags) (words userWords) {
	reader := clients.Reader{Tags: tags}
	for _, e := range p.history {
		words.add(e, readFacts(&reader, e))
	}
	return words
}

// FirstPrompt returns the person's first request, if there is one.
func (p Predecessor) FirstPrompt(tags clients.Tags) string { return p.words(tags).first.text }

// renderInherited lists what the user wrote in the layout's predecessors. It
// returns the layout that is left for the session's own messages, whose first
// is no person's but the relay's.
func (l *Ledger) renderInherited(layout Layout) (string, Layout) {
	predecessors := layout.Predecessors
	if len(l.inherited) != len(predecessors) {
		l.inherited = nil
		for _, p := range predecessors {
			l.inherited = append(l.inherited, p.words(l.reader.Tags))
		}
	}
	sizes, wanted := make([]int, len(predecessors)), l.words.laterSize()
	for i := range sizes {
		sizes[i] = l.inherited[i].laterSize()
		wanted += sizes[i]
	}

	var b strings.Builder
	if len(predecessors) > 0 && !layout.NoFirstPrompt && l.inherited[0].first.text != "" {
		first := l.inherited[0].first.asFirst(layout.Words, wanted, false)
		b.WriteString(section(fmt.Sprintf("First prompt (seq %d of the earlier session %q)", first.seq, predecessors[0].id), quoteLines(first.text)))
		layout.NoFirstPrompt = true
	}
	left := layout.Words - tokens.Estimate(b.String())
	budget := max(left/2, left-l.words.laterSize())
	for i, p := range predecessors {
		heading := fmt.Sprintf("Later user messages in the earlier session %q, by its [seq] (past)", p.id)
		b.WriteString(section(heading, l.inherited[i].renderLater(Share(sizes, budget), layout.Readable)))
	}
	layout.Words -= tokens.Estimate(b.String())
	return b.String(), layout
}
