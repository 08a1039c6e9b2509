package document

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// A Predecessor is a session whose task was relayed to one with a log of its own.
type Predecessor struct {
	id    string
	words userWords
}

// NewPredecessor keeps what people wrote in a session's history.
func NewPredecessor(id string, history []*conversation.Event) Predecessor {
	p := Predecessor{id: id}
	for _, e := range history {
		p.words.add(e)
	}
	return p
}

// FirstPrompt returns the first words that a person wrote, if any.
func (p Predecessor) FirstPrompt() string { return p.words.first.text }

// renderPredecessors lists the user's later messages to each, within budget.
func renderPredecessors(predecessors []Predecessor, budget int, readable bool) string {
	sizes := make([]int, len(predecessors))
	for i, p := range predecessors {
		sizes[i] = p.words.laterSize()
	}
	var b strings.Builder
	for _, p := range predecessors {
		heading := fmt.Sprintf("Later user messages in the earlier session %q, by its [seq] (past)", p.id)
		b.WriteString(section(heading, p.words.renderLater(Share(sizes, budget), readable)))
	}
	return b.String()
}
