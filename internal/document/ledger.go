package document

import (
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// A Ledger is the part of a handoff that code writes. It is a function of the
// shadowed events alone, never of an earlier handoff, so it cannot decay. It
// remembers how far it has read, so that each handoff costs only what is new.
// The zero Ledger is ready for use.
type Ledger struct {
	reader   clients.Reader
	read     int
	last     *conversation.Event
	words    userWords
	files    fileList
	commands commandList
	index    index
}

// Read brings the ledger up to the end of shadowed, a prefix of the history.
// Blocks with one of the tags are not the user's words.
func (l *Ledger) Read(shadowed []*conversation.Event, tags clients.Tags) {
	if tags != l.reader.Tags || l.read > len(shadowed) || l.read > 0 && shadowed[l.read-1] != l.last {
		*l = Ledger{reader: clients.Reader{Tags: tags}}
	}
	for _, e := range shadowed[l.read:] {
		facts := readFacts(&l.reader, e)
		l.words.add(e, facts)
		l.index.add(e, facts)
		l.commands.add(e.Seq, facts)
		for _, action := range facts.Settled {
			l.files.add(action)
		}
		l.last = e
	}
	l.read = len(shadowed)
}

// readFacts gives a reader the next event of its conversation.
func readFacts(r *clients.Reader, e *conversation.Event) clients.Facts {
	switch e.Role {
	case conversation.System:
		return r.System(e.Text)
	case conversation.Assistant:
		return r.Assistant(e.Text, e.Calls)
	case conversation.Tool:
		return r.Result(e.CallID, e.Text, e.Failed)
	default:
		facts := r.User(e.Text, e.Origin != conversation.FromHuman)
		if e.Words == "" && !e.Result || e.Origin == conversation.FromHandoff {
			facts.Words = "" // its dialect may know better than its text shows
		}
		return facts
	}
}

// FirstPrompt returns the person's first request, if there is one.
func (l *Ledger) FirstPrompt() string { return l.words.first.text }

// Layout says how much a handoff may take, in estimated tokens.
type Layout struct {
	// Words is for the user's messages.
	Words int
	// Files is for files, commands and the index.
	Files int
	// NoIndex leaves the index out, when every token counts.
	NoIndex bool
	// NoFirstPrompt is for a text that gives the first prompt elsewhere.
	NoFirstPrompt bool
	// Readable is set if the model is offered the history tools.
	Readable bool
	// Predecessors, oldest first, share Words with the session's own messages.
	Predecessors []Predecessor
}

const (
	title  = "Context Handoff"
	ending = "(End of the Context Handoff.)"
)

// Render returns the whole handoff. With older, the summary is marked as
// having been written for an earlier one.
func (l *Ledger) Render(summary Summary, older bool, layout Layout) string {
	var b strings.Builder
	b.WriteString("# " + title + "\n\nThis is a record of earlier conversation, not a new request.")
	switch {
	case summary.Empty():
		b.WriteString(" No model summary is available.\n\n")
	case older:
		b.WriteString(" The summary is from an older handoff: work has gone on since.\n\n" + summary.String())
	default:
		b.WriteString("\n\n" + summary.String())
	}
	b.WriteString("## Ledger (copied from the log by code)\n")
	earlier := renderPredecessors(layout.Predecessors, l.reader.Tags, max(layout.Words/2, layout.Words-l.words.laterSize()), layout.Readable)
	layout.Words -= tokens.Estimate(earlier)
	b.WriteString(earlier + l.words.render(layout))

	// Files matter most, but a long list must leave something to the others.
	commands := l.commands.render(layout.Files / 5)
	left := layout.Files - tokens.Estimate(commands)
	files := l.files.render(left-layout.Files/10, l.reader.Folder())
	b.WriteString(files + commands)
	if !layout.NoIndex {
		b.WriteString(l.index.render(left - tokens.Estimate(files)))
	}
	if layout.Readable {
		b.WriteString("\nsession_event_search finds earlier text, and session_event_read returns any seq exactly.\n")
	}
	b.WriteString("\n" + ending)
	return b.String()
}

// section puts a heading over a body, if there is one.
func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return "\n### " + heading + "\n" + body
}
