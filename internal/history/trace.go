package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
)

// A Trace is how one event relates to others.
type Trace struct {
	Gist
	// ReplacedBy is the edit that replaced the event, then those that replaced that.
	ReplacedBy []Replacement `json:"replacedBy"`
	// Replaces is set if the event is itself a handoff, excerpt or retraction.
	Replaces *Replacement `json:"replaces,omitempty"`
	// Call is set on a tool result, and Results on a call.
	Call    *Gist  `json:"call,omitempty"`
	Results []Gist `json:"results,omitempty"`
}

// A Replacement is an edit, and the seqs that it stands for.
type Replacement struct {
	Seq   conversation.Seq  `json:"seq"`
	Kind  conversation.Kind `json:"kind"`
	First conversation.Seq  `json:"first"`
	Last  conversation.Seq  `json:"last"`
}

func (r Replacement) String() string {
	return fmt.Sprintf("seq %d (%s of %d-%d)", r.Seq, r.Kind, r.First, r.Last)
}

// resultReach is how many other events may lie between a call and its results.
const resultReach = 64

// Trace relates an event to its edits, and to its call or results.
func (t *Tools) Trace(ctx context.Context, session string, seq conversation.Seq) (Trace, error) {
	e, err := t.event(ctx, session, seq)
	if err != nil {
		return Trace{}, err
	}
	edits, err := t.store.Edits(ctx, session)
	if err != nil {
		return Trace{}, err
	}
	trace := Trace{Gist: gists(session, edits, e)[0]}
	for _, edit := range edits.Over(seq) {
		trace.ReplacedBy = append(trace.ReplacedBy, Replacement{edit.Seq, edit.Kind, edit.Replaces.First, edit.Replaces.Last})
	}
	switch {
	case e.IsEdit():
		trace.Replaces = &Replacement{e.Seq, e.Kind, e.Replaces.First, e.Replaces.Last}
	case e.Role == conversation.Tool:
		call, err := t.store.CallOf(ctx, session, e)
		if call != nil {
			trace.Call = &gists(session, edits, call)[0]
		}
		return trace, err
	case len(e.Calls) > 0:
		later, err := t.store.From(ctx, session, seq+1, len(e.Calls)+resultReach)
		trace.Results = gists(session, edits, resultsOf(e.Calls, later)...)
		return trace, err
	}
	return trace, nil
}

// resultsOf returns the first result of each call: some clients use an id again.
func resultsOf(calls []conversation.Call, later []*conversation.Event) (results []*conversation.Event) {
	open := slices.Clone(calls)
	for _, e := range later {
		i := slices.IndexFunc(open, e.Answers)
		if i >= 0 && e.Role == conversation.Tool && !e.IsEdit() {
			results, open = append(results, e), slices.Delete(open, i, i+1)
		}
	}
	return results
}

func (t Trace) String() string {
	var b strings.Builder
	b.WriteString(t.Gist.String())
	if t.Replaces != nil {
		fmt.Fprintf(&b, "\nReplaces seq %d-%d.", t.Replaces.First, t.Replaces.Last)
	}
	if t.Call != nil {
		writeList(&b, "Call", []Gist{*t.Call})
	}
	writeList(&b, "Results", t.Results)
	// Each handoff replaces the one before, so only the ends of the chain matter.
	switch n := len(t.ReplacedBy); n {
	case 0:
		b.WriteString("\nNothing has replaced it.")
	case 1:
		fmt.Fprintf(&b, "\nReplaced by %s.", t.ReplacedBy[0])
	default:
		fmt.Fprintf(&b, "\nReplaced by %s, and most recently by %s.", t.ReplacedBy[0], t.ReplacedBy[n-1])
	}
	return b.String()
}

// A Family is a session with its ancestors, the parent first, and its
// descendants, each before its own.
type Family struct {
	Session     store.Session   `json:"session"`
	Ancestors   []store.Session `json:"ancestors"`
	Descendants []store.Session `json:"descendants"`
}

// FamilyOf finds a session's relatives among others. It does not look past a session that others lacks.
func FamilyOf(session store.Session, others []store.Session) Family {
	byID, children := map[string]store.Session{}, map[string][]store.Session{}
	for _, s := range others {
		byID[s.ID] = s
	}
	for _, s := range others {
		if _, known := byID[s.Parent]; known {
			children[s.Parent] = append(children[s.Parent], s)
		}
	}
	withKnownParent := func(s store.Session) store.Session {
		if _, known := byID[s.Parent]; !known {
			s.Parent, s.Relation, s.ParentSeq = "", "", 0
		}
		return s
	}
	f := Family{Session: withKnownParent(session)}
	for s := f.Session; s.Parent != ""; {
		s = withKnownParent(byID[s.Parent])
		f.Ancestors = append(f.Ancestors, s)
	}
	var descend func(id string)
	descend = func(id string) {
		for _, child := range children[id] {
			f.Descendants = append(f.Descendants, child)
			descend(child.ID)
		}
	}
	descend(session.ID)
	return f
}

func (f Family) String() string {
	var b strings.Builder
	b.WriteString("Session " + describe(f.Session))
	list := func(heading string, sessions []store.Session) {
		if b.WriteString("\n" + heading + ":"); len(sessions) == 0 {
			b.WriteString(" none")
		}
		for _, s := range sessions {
			b.WriteString("\n  " + describe(s))
		}
	}
	list("Ancestors", f.Ancestors)
	list("Descendants", f.Descendants)
	return b.String()
}

func describe(s store.Session) string {
	about := s.Created.UTC().Format(minuteFormat)
	if s.Parent != "" {
		about += fmt.Sprintf(", %s of %s", s.Relation, s.Parent)
		if s.Inherits {
			about += fmt.Sprintf(" after seq %d", s.ParentSeq)
		}
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%s) %s", s.ID, about, document.Line(s.Title, gistTokens)))
}
