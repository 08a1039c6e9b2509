package document

import (
	"cmp"
	"fmt"
	"slices"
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
	reader clients.Reader
	// shadowed is the events that the lists below describe. Ahead is those after
	// them that have been read, which only the trail and the stubs include.
	shadowed []*conversation.Event
	ahead    []reading

	words    userWords
	unsure   unsureList
	shown    shownList
	files    fileList
	commands commandList
	index    index
	trail    trail
	plan     plan
	stubs    stubList
	names    nameList
	snippets snippetList

	// inherited is the words of each predecessor that was last rendered.
	inherited []userWords
}

// A reading is an event and its facts.
type reading struct {
	event *conversation.Event
	facts clients.Facts
}

// ReadAhead finds the facts in a prefix of the history, without taking the
// events for shadowed. Blocks with one of the tags are not the user's words.
func (l *Ledger) ReadAhead(history []*conversation.Event, tags clients.Tags) {
	if tags != l.reader.Tags || !l.agrees(history) {
		*l = Ledger{reader: clients.Reader{Tags: tags}}
	}
	for _, e := range history[min(len(history), len(l.shadowed)+len(l.ahead)):] {
		facts := readFacts(&l.reader, e)
		l.trail.add(e, facts)
		l.stubs.add(e.Seq, facts)
		l.ahead = append(l.ahead, reading{e, facts})
	}
}

// agrees reports whether what has been read and the history are one conversation.
func (l *Ledger) agrees(history []*conversation.Event) bool {
	n := min(len(history), len(l.shadowed)+len(l.ahead))
	switch {
	case n < len(l.shadowed):
		return false
	case n > len(l.shadowed):
		return history[n-1] == l.ahead[n-1-len(l.shadowed)].event
	}
	return n == 0 || history[n-1] == l.shadowed[n-1]
}

// Read brings the ledger up to the end of shadowed, a prefix of the history.
func (l *Ledger) Read(shadowed []*conversation.Event, tags clients.Tags) {
	l.ReadAhead(shadowed, tags)
	n := len(shadowed) - len(l.shadowed)
	if n > workingEvents {
		l.snippets = snippetList{} // they would miss the changes that are skipped
	}
	for i, next := range l.ahead[:n] {
		e, facts := next.event, next.facts
		l.words.add(e, facts)
		l.unsure.add(e, facts)
		l.shown.add(e, facts)
		l.index.add(e, facts)
		l.commands.add(e.Seq, facts)
		for _, action := range facts.Settled {
			l.files.add(action)
		}
		l.plan.add(e, facts)
		if n-i <= workingEvents {
			l.names.add(e, facts)
			l.snippets.add(e, facts)
		}
	}
	l.shadowed, l.ahead = shadowed, slices.Clone(l.ahead[n:])
	// A process that was running may have been seen to end since.
	for _, next := range l.ahead {
		l.commands.add(next.event.Seq, clients.Facts{Settled: next.facts.Settled})
	}
}

// workingEvents is how far back names and the text of files still count.
const workingEvents = 600

// readFacts gives a reader the next event of its conversation.
func readFacts(r *clients.Reader, e *conversation.Event) clients.Facts {
	switch e.Role {
	case conversation.System:
		return r.System(e.Text)
	case conversation.Assistant:
		return r.Assistant(e.Text, e.Calls)
	case conversation.Tool:
		return r.Result(cmp.Or(e.CallID, e.Tool), e.Text, e.Failed)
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
	// Pins come before all else, as far as PinRoom allows.
	Pins    []conversation.Pin
	PinRoom int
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
	// Shell is set if an agent with a shell can run `handoff search` instead.
	Shell  bool
	Memory Memory
	// Predecessors, oldest first, share Words with the session's own messages.
	Predecessors []Predecessor
}

const (
	title         = "Context Handoff"
	preface       = "This is a record of earlier conversation, not a new request."
	ledgerHeading = "## Ledger (copied from the log by code)"
	ending        = "(End of the Context Handoff.)"
)

// Render returns the whole handoff, ordered from what changes least to what
// changes most. With older, the summary is marked as out of date.
func (l *Ledger) Render(summary Summary, older bool, layout Layout) string {
	var b strings.Builder
	b.WriteString("# " + title + "\n\n")
	if len(layout.Pins) > 0 {
		b.WriteString(Pins(layout.Pins, layout.PinRoom) + "\n")
	}
	b.WriteString(preface)
	switch {
	case summary.Empty():
		b.WriteString(" No model summary is available.\n\n")
	case older:
		b.WriteString(" The summary is from an older handoff: work has gone on since.\n\n" + summary.String())
	case layout.Memory.Summarised > 0:
		fmt.Fprintf(&b, " The summary reaches up to seq %d.\n\n%s", layout.Memory.Summarised, summary)
	default:
		b.WriteString("\n\n" + summary.String())
	}
	b.WriteString(ledgerHeading + "\n")
	earlier, layout := l.renderInherited(layout)
	unsure := l.unsure.render(max(layout.Words/4, layout.Words-l.words.size()), layout.Readable)
	layout.Words -= tokens.Estimate(unsure)
	shown := l.shown.render((layout.Words - l.words.size()) / 2)
	b.WriteString(earlier + l.words.render(layout) + unsure + shown + l.renderPlan(layout.Memory))

	// Files matter most, but a long list must leave something to the others.
	commands := l.commands.render(layout.Files / 5)
	left := layout.Files - tokens.Estimate(commands)
	files := l.files.render(left-layout.Files/10, l.reader.Folder())
	b.WriteString(files + commands)
	if !layout.NoIndex {
		b.WriteString(l.index.render(min(left-tokens.Estimate(files), layout.Files/5)))
	}
	b.WriteString(l.renderWork(layout.Memory, b.String()))
	if layout.Readable {
		b.WriteString("\nsession_event_search finds earlier text, and session_event_read returns any seq exactly.\n")
	} else if layout.Shell && len(l.commands.recent) > 0 {
		b.WriteString("\nIn the shell, `handoff search WORDS` finds earlier text, and `handoff read SEQ` prints any seq exactly.\n")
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
