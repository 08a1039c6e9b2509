package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
)

// attach finds or makes the request's session, and stores what is new in it.
func (t *turn) attach(ctx context.Context) error {
	anchor := conversation.Anchor(0)
	t.anchors = make([]conversation.Anchor, len(t.Request.Messages))
	for i, m := range t.Request.Messages {
		anchor = anchor.Next(m)
		t.anchors[i] = anchor
	}
	return retryIfRaced(func() error { return t.tryAttach(ctx) })
}

// retryIfRaced repeats f if another process changed or deleted the session under it.
func retryIfRaced(f func() error) error {
	const tries = 8
	for try := 1; ; try++ {
		if err := f(); try == tries || !errors.Is(err, store.ErrStale) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
}

func (t *turn) tryAttach(ctx context.Context) error {
	m, err := t.find(ctx)
	if err != nil {
		return err
	}
	var change store.Change
	switch {
	case m == nil:
		m = &match{Alignment: conversation.Alignment{New: t.Request.Messages}}
		change = t.open(nil, 0, "")
	case m.continues:
		t.session, t.manual, t.owner = m.session, m.info.CompactRequested, m.info.Owner
		change = settle(m)
	default:
		t.owner, t.aside = m.info.Owner, t.aside || m.relation == store.Side
		change = t.open(m.session, m.Last(), m.relation)
	}
	s := t.session
	defer s.unlock()
	if t.rotated && t.owner != t.credential {
		if err := t.Store.Alias(ctx, t.credential, t.owner); err != nil {
			return err
		}
	}

	added := t.newEvents(m.New)
	change.Events = append(change.Events, added...)
	if change.Create != nil || s.envelope == nil || !s.envelope.SameEnvelope(t.Request) {
		change.Envelope = &store.Envelope{Dialect: t.Dialect.Name(), Body: t.Dialect.Envelope(t.Request)}
	}
	if err := s.commit(ctx, change); err != nil {
		return err
	}
	t.toolsChanged = s.envelope == nil || s.envelope.Tools.Raw != t.Request.Tools.Raw
	s.serve(ctx, t.Request)
	t.transcript, t.head = append(m.Shared, added...), s.log.Head()
	return nil
}

// settle returns the change that ends a session's provisional exchange: it is
// confirmed in the client's spelling, or withdrawn.
func settle(m *match) store.Change {
	var change store.Change
	log := m.session.log
	transcript, history := log.Transcript(), log.Snapshot().History
	if reply := transcript[len(transcript)-1]; isReply(reply.Message) {
		if echo := conversation.Find(m.Shared, reply.Seq); echo != nil && echo.Raw != reply.Raw {
			change.Echo = echo
		}
	}
	if len(m.Displaced) > 0 || len(history) > len(conversation.UpTo(history, m.Last())) {
		withdrawn := conversation.Span{First: m.Last() + 1, Last: log.Head()}
		note := conversation.Plain(conversation.Content{Role: conversation.System})
		change.Events = append(change.Events, conversation.NewEdit(conversation.KindRetraction, withdrawn, note))
	}
	return change
}

// open moves the turn to a new session, locked, and returns the change that
// creates it. A parent is unlocked; its child inherits the events up to seq,
// and the later handoffs and excerpts that rest on nothing else.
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
	events := parent.log.Events()
	inherited := conversation.UpTo(events, seq)
	s.log.Append(inherited...)
	s.envelope, s.last, s.thinking = parent.envelope, parent.last, parent.thinking
	info.Parent, info.Relation, info.Inherits, info.ParentSeq, info.Head = parent.id, relation, true, seq, s.log.Head()
	for _, e := range events[len(inherited):] {
		if shadows(e) && e.Replaces.Last <= seq && (e.Checkpoint == nil || e.Checkpoint.Through <= seq) {
			change.Events = append(change.Events, new(*e))
		}
	}
	return change
}

// newEvents makes events of the last messages of the request.
func (t *turn) newEvents(messages []*conversation.Message) []*conversation.Event {
	all := t.Request.Messages
	events := make([]*conversation.Event, len(messages))
	for i := range messages {
		at := len(all) - len(messages) + i
		events[i] = conversation.NewEvent(conversation.KindMessage, all[at])
		if isManualExchange(all, at) {
			events[i].Kind = conversation.KindAside
		}
		if !all[at].Rider {
			events[i].Anchor = t.anchors[at]
		}
	}
	return events
}

// resume locks the turn's session again after a pause. If another request has
// added to the conversation meanwhile, this one goes on in a fork.
func (t *turn) resume(ctx context.Context) error {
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
