package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
)

// open moves the turn to a new session, locked, and returns the change that
// creates it. A parent is unlocked; its child inherits its log up to seq.
func (t *turn) open(parent *session, seq conversation.Seq, relation store.Relation) store.Change {
	s := t.sessions.get(store.NewID())
	s.held <- struct{}{}
	info := &store.Session{
		ID: s.id, Owner: t.owner, Workspace: t.workspace, Source: store.SourceGateway,
		ClientID: t.clientID, Title: document.Title(t.Request.Messages), Created: time.Now(),
	}
	t.session, s.log = s, new(conversation.Log)
	change := store.Change{Create: info}
	if parent == nil {
		return change
	}
	defer parent.unlock()
	inherited, edits := inheritance(parent.log, seq)
	s.log.Append(inherited...)
	s.envelope, s.last, s.thinking, s.stale = parent.envelope, parent.last, parent.thinking, min(parent.stale, seq)
	info.Parent, info.Relation, info.Inherits, info.ParentSeq, info.Head = parent.id, relation, true, seq, s.log.Head()
	change.Events = edits
	return change
}

// inheritance returns a log's events up to seq, and unnumbered copies of the
// later handoffs and excerpts that rest on nothing else.
func inheritance(log *conversation.Log, seq conversation.Seq) (inherited, edits []*conversation.Event) {
	events := log.Events()
	inherited = conversation.UpTo(events, seq)
	for _, e := range events[len(inherited):] {
		if shadows(e) && e.Replaces.Last <= seq && (e.Checkpoint == nil || e.Checkpoint.Through <= seq) {
			edits = append(edits, new(*e))
		}
	}
	return inherited, edits
}

// resume locks the turn's session again after a pause. If another request has
// added to the conversation meanwhile, this one goes on in a fork.
func (t *turn) resume(ctx context.Context) error {
	if t.holding {
		t.holding = false
		return nil
	}
	if err := t.stored(); err != nil {
		return err
	}
	if err := t.session.lock(ctx, t.head); err != nil {
		return err
	}
	if !t.overtaken() {
		t.head = t.session.log.Head()
		return nil
	}
	change := t.open(t.session, t.head, store.Fork)
	change.Envelope = &store.Envelope{Dialect: t.Dialect.Name(), Body: t.Dialect.Envelope(t.Request)}
	s := t.session
	if err := s.commit(ctx, change); err != nil {
		s.unlock()
		return err
	}
	s.serve(ctx, t.Request)
	t.head = s.log.Head()
	t.out.setSession(s.id)
	return nil
}

func (t *turn) overtaken() bool {
	events := t.session.log.Events()
	return slices.ContainsFunc(events[len(conversation.UpTo(events, t.head)):], func(e *conversation.Event) bool {
		return !shadows(e)
	})
}

// shadows reports whether e changes how the conversation is shown, and not what it is.
func shadows(e *conversation.Event) bool { return e.IsEdit() && e.Kind != conversation.KindRetraction }
