package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// retryIfRaced repeats f if another process changed or deleted the session under it.
func retryIfRaced(f func() error) error {
	const tries = 8
	for try := 1; ; try++ {
		if err := f(); try == tries || !errors.Is(err, store.ErrStale) && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
}

// attach finds or makes the request's session, and logs what is new in it. It
// may leave t.holding set, even after an error.
func (t *turn) attach(ctx context.Context) error {
	m, err := t.find(ctx)
	if err != nil {
		return err
	}
	var change store.Change
	if m == nil {
		m = &match{Alignment: conversation.Alignment{New: t.Request.Messages}}
		change, err = t.start(ctx)
	} else {
		change, err = t.join(ctx, m)
	}
	if err != nil {
		return err
	}
	s := t.session
	t.holding = true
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
	s.stage(context.WithoutCancel(ctx), change)
	t.stored = s.write
	// Only an ordinary step goes to the model before it is stored. A summary could
	// begin from replies, and a store that keeps failing should cost no model calls.
	if change.Create != nil || slices.ContainsFunc(m.New, isReply) || s.writeFailed {
		if err := s.awaitStore(); err != nil {
			return err
		}
	}
	if change.ParentRelay != nil {
		t.Log.Info("relay", "session", change.Create.Parent, "child", s.id)
		t.Metrics.Relay()
	}
	t.toolsChanged = s.envelope == nil || s.envelope.Tools.Raw != t.Request.Tools.Raw
	s.serve(ctx, t.Request)
	t.out.setSession(s.id)
	t.sessions.remember(t.guess.caller, s.id)
	m.Shared = append(m.Shared, added...)
	t.transcript, t.head = m.Shared, s.log.Head()
	return nil
}

// start moves the turn to a new session. One that follows a client's own
// compaction inherits the old log, withdrawn, so that it can still be searched.
func (t *turn) start(ctx context.Context) (store.Change, error) {
	if !conversation.Compacted(t.Request.Messages) {
		return t.open(nil, 0, ""), nil
	}
	info, found, err := t.Store.Predecessor(ctx, t.owner, t.workspace, t.clientID)
	if err != nil {
		return store.Change{}, err
	}
	if !found {
		return t.open(nil, 0, ""), nil
	}
	parent := t.sessions.get(info.ID)
	if err := parent.lock(ctx, info.Head); err != nil {
		return store.Change{}, err
	}
	head := parent.log.Head()
	change := t.open(parent, head, store.Continuation)
	change.Create.Title, change.Create.Relay = info.Title, info.Relay
	change.Events = append(change.Events, retraction(0, head))
	return change, nil
}

// join moves the turn to a matched session, or to a child of it.
func (t *turn) join(ctx context.Context, m *match) (store.Change, error) {
	t.owner = m.info.Owner
	brief, err := t.awaitBrief(ctx, m)
	switch {
	case err != nil:
		return store.Change{}, err
	case brief != nil:
		if err := m.session.commit(ctx, settle(m)); err != nil {
			m.session.unlock()
			return store.Change{}, err
		}
		return t.spawn(m, brief), nil
	case m.continues:
		t.session, t.manual = m.session, m.info.CompactRequested
		return settle(m), nil
	}
	t.aside = t.aside || m.relation == store.Side
	change := t.open(m.session, m.Last(), m.relation)
	change.Create.Relay = m.info.Relay
	return change, nil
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
		change.Events = append(change.Events, retraction(m.Last(), log.Head()))
	}
	return change
}

func retraction(after, last conversation.Seq) *conversation.Event {
	note := conversation.Plain(conversation.Content{Role: conversation.System})
	return conversation.NewEdit(conversation.KindRetraction, conversation.Span{First: after + 1, Last: last}, note)
}

// newEvents makes events of the last messages of the request.
func (t *turn) newEvents(messages []*conversation.Message) []*conversation.Event {
	all := t.Request.Messages
	events := make([]*conversation.Event, len(messages))
	for i := range messages {
		at := len(all) - len(messages) + i
		events[i] = conversation.NewEvent(conversation.KindMessage, all[at])
		if isManualExchange(all, at) {
			events[i].Kind = conversation.KindClientOnly
		}
		if !all[at].Volatile {
			events[i].PrefixHash = t.anchors[at]
		}
	}
	return events
}
