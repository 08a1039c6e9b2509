package document

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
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

// renderPredecessors lists the user's later messages to each, within budget.
func renderPredecessors(predecessors []Predecessor, tags clients.Tags, budget int, readable bool) string {
	words, sizes := make([]userWords, len(predecessors)), make([]int, len(predecessors))
	for i, p := range predecessors {
		words[i] = p.words(tags)
		sizes[i] = words[i].laterSize()
	}
	var b strings.Builder
	for i, p := range predecessors {
		heading := fmt.Sprintf("Later user messages in the earlier session %q, by its [seq] (past)", p.id)
		b.WriteString(section(heading, words[i].renderLater(Share(sizes, budget), readable)))
	}
	return b.String()
}
