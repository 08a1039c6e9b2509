// Package history gets back whatever a handoff has hidden. It searches, reads
// and traces stored sessions: for a model as five tools, which see only the
// caller's own sessions, and for the person who has the data folder as typed
// results, which see all.
package history

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
)

// Tools looks things up in a store. It is safe for concurrent use.
type Tools struct{ store *store.Store }

// New returns the tools for a store.
func New(st *store.Store) *Tools { return &Tools{store: st} }

// A Ref says which event a result is about.
type Ref struct {
	Session    string                  `json:"session"`
	Seq        conversation.Seq        `json:"seq"`
	Role       conversation.Role       `json:"role"`
	Kind       conversation.Kind       `json:"kind"`
	Time       time.Time               `json:"time"`
	Visibility conversation.Visibility `json:"surface"`
}

func refTo(session string, e *conversation.Event, edits conversation.Edits) Ref {
	visibility, _ := edits.Visibility(e.Seq, e.Kind)
	return Ref{session, e.Seq, e.Role, e.Kind, e.Time, visibility}
}

// String starts with "seq N", which is what a model needs to read the event.
func (r Ref) String() string {
	what := string(r.Role)
	if r.Kind != conversation.KindMessage && r.Kind != conversation.KindClientOnly {
		what = string(r.Kind)
	}
	return fmt.Sprintf("seq %d (%s, %s, %s)", r.Seq, what, r.Visibility, r.Time.UTC().Format(minuteFormat))
}

const minuteFormat = "2006-01-02T15:04Z07:00"

// A Gist is an event in one line.
type Gist struct {
	Ref
	Line string `json:"line"`
}

// gistTokens is the size of a Gist's line.
const gistTokens = 30

func gists(session string, edits conversation.Edits, events ...*conversation.Event) []Gist {
	list := make([]Gist, len(events))
	for i, e := range events {
		list[i] = Gist{refTo(session, e, edits), document.Line(e.FullText(), gistTokens)}
	}
	return list
}

func (g Gist) String() string { return g.Ref.String() + ": " + cmp.Or(g.Line, "(no text)") }

// event returns the event with exactly that seq.
func (t *Tools) event(ctx context.Context, session string, seq conversation.Seq) (*conversation.Event, error) {
	next, err := t.store.From(ctx, session, seq, 1)
	if err != nil {
		return nil, err
	}
	if len(next) > 0 && next[0].Seq == seq {
		return next[0], nil
	}
	nearest, err := t.store.Before(ctx, session, seq, 1)
	if err != nil {
		return nil, err
	}
	if nearest = append(nearest, next...); len(nearest) == 0 {
		return nil, fmt.Errorf("no event %d: the session is empty", seq)
	}
	return nil, fmt.Errorf("no event %d: the nearest is seq %d", seq, nearest[0].Seq)
}
