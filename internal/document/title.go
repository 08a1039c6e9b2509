package document

import (
	"cmp"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// TitleTokens is the length of a title.
const TitleTokens = 24

// Title names a conversation by the start of its first prompt.
func Title(messages []*conversation.Message) string {
	var t Titler
	for _, m := range messages {
		t.Add(conversation.NewEvent(conversation.KindMessage, m))
	}
	return t.Title()
}

// A Titler finds the [Title] of a conversation that is read an event at a time.
type Titler struct {
	reader clients.Reader
	words  userWords
}

// Add reads the next event.
func (t *Titler) Add(e *conversation.Event) {
	if !t.words.settled || e.Live == clients.WithAllBefore {
		t.words.add(e, readFacts(&t.reader, e))
	}
}

// Title returns the title so far.
func (t *Titler) Title() string {
	return Line(clients.Gist(cmp.Or(t.words.first.text, t.words.unsure.text)), TitleTokens)
}
