package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// maxRaces bounds how often a request starts again because another was first
// to write to its session.
const maxRaces = 8

// raced reports whether a session was changed or deleted under a request.
func raced(err error) bool {
	return errors.Is(err, store.ErrStale) || errors.Is(err, store.ErrNotFound)
}

// An entrance is how a request comes into a session.
type entrance struct {
	session *live
	// change makes the session ready for the request's new messages.
	change store.Change
	// latest is nil if the session has no envelope yet.
	latest *wire.Request
}

// enter stores what is new in the request, in the matched session, in a child
// of it, or, if m is nil, in a new one. A successor, if not nil, takes over from m.
func (a *arrival) enter(ctx context.Context, m *match, successor *succession) (*place, error) {
	var (
		in  entrance
		err error
	)
	p := &place{arrival: a}
	switch {
	case m == nil:
		m = a.unmatched()
		in, err = a.start(ctx)
	case successor != nil:
		in, err = a.succeed(ctx, m, successor)
	case m.continues:
		in = entrance{m.session, m.settle(), m.view.latest}
		p.manual, p.focus = m.info.CompactRequested, m.info.CompactFocus
		if m.info.Title == "" && len(m.view.History) == 0 { // it has had only commands
			in.change.Title = a.title()
		}
	default:
		in, p.side = a.branch(m.session, m.view, m.Last(), m.relation), m.relation == store.Side
		in.change.Create.Relay = m.info.Relay
	}
	if err != nil {
		return nil, err
	}
	if a.newCredential && a.owner != a.credential {
		if err := a.store.Alias(ctx, a.credential, a.owner); err != nil {
			return nil, err
		}
	}
	for _, e := range m.restored.Transient {
		if e.Seq <= m.Last() {
			in.change.Events = append(in.change.Events, retraction(e.Seq-1, e.Seq))
		}
	}
	p.side, p.known = p.side || a.sideRequest, in.change.Head
	in.change.Events, p.transcript, p.prefix = m.extend(in.change.Head, in.change.Events, p.hearsPerson())
	return p, p.admit(ctx, in)
}

// unmatched returns the match of a request with no session.
func (a *arrival) unmatched() *match {
	return &match{Alignment: conversation.Alignment{New: a.history}, restored: conversation.Restoration{History: a.history}}
}

// open returns the entrance to a new, empty session.
func (a *arrival) open() entrance {
	s := a.session(store.NewID())
	s.locked(func() { s.log, s.used = new(conversation.Log), time.Now() })
	return entrance{session: s, change: store.Change{Create: &store.Session{
		ID: s.ID(), Owner: a.owner, Workspace: a.workspace, Source: store.SourceGateway, Agent: a.agent(),
		ClientID: a.clientID, Title: a.title(), Created: time.Now(),
	}}}
}

// branch returns the entrance to a child that inherits a parent's log up to seq.
func (a *arrival) branch(parent *live, v view, seq conversation.Seq, relation store.Relation) entrance {
	in := a.open()
	inherited, edits := v.inheritance(seq)
	s, info, log := in.session, in.change.Create, conversation.NewLog(inherited)
	s.Resume(parent.Last(), v.latest)
	s.locked(func() { s.log, s.staleThinking = log, min(v.staleThinking, seq) })
	info.Parent, info.Relation, info.Inherits, info.ParentSeq, info.Head = parent.ID(), relation, true, seq, log.Head()
	in.change.Head, in.change.Events = log.Head(), edits
	return in
}

// inheritance returns the events up to seq, and unnumbered copies of the later
// handoffs and excerpts that rest on nothing else.
func (v view) inheritance(seq conversation.Seq) (inherited, edits []*conversation.Event) {
	inherited = conversation.UpTo(v.events, seq)
	for _, e := range v.events[len(inherited):] {
		if e.Shadows() && e.Replaces.Last <= seq && (e.Checkpoint == nil || e.Checkpoint.Through <= seq) {
			edits = append(edits, new(*e))
		}
	}
	return inherited, edits
}

// start returns the entrance for an unknown conversation. One that follows a
// client's own compaction inherits the old log, withdrawn, so that it can still
// be searched.
func (a *arrival) start(ctx context.Context) (entrance, error) {
	if !conversation.Compacted(a.history) {
		return a.open(), nil
	}
	info, found, err := a.store.Predecessor(ctx, a.owner, a.workspace, a.clientID)
	if err != nil {
		return entrance{}, err
	} else if !found {
		return a.open(), nil
	}
	parent := a.session(info.ID)
	v, err := parent.view(ctx, info.Head)
	if err != nil {
		return entrance{}, err
	}
	in := a.branch(parent, v, v.Revision, store.Continuation)
	in.change.Create.Title, in.change.Create.Relay = info.Title, info.Relay
	in.change.Events = append(in.change.Events, retraction(0, v.Revision))
	return in, nil
}

// settle returns the change that ends the session's provisional exchange: it is
// confirmed in the client's spelling, or withdrawn.
func (m *match) settle() store.Change {
	v := m.view
	change := store.Change{Head: v.Revision}
	if reply := v.transcript[len(v.transcript)-1]; isReply(reply.Message) {
		if echo := conversation.Find(m.Shared, reply.Seq); echo != nil && echo.Raw != reply.Raw {
			change.Echo = echo
		}
	}
	if len(m.Displaced) > 0 || len(v.History) > len(conversation.UpTo(v.History, m.Last())) {
		change.Events = append(change.Events, retraction(m.Last(), v.Revision))
	}
	return change
}

func retraction(after, last conversation.Seq) *conversation.Event {
	note := conversation.Plain(conversation.Content{Role: conversation.System})
	return conversation.NewEdit(conversation.KindRetraction, conversation.Span{First: after + 1, Last: last}, note)
}

// extend adds the new messages to the events that are to follow head. It also
// returns the client's whole history as a transcript, and the hash of that.
func (m *match) extend(head conversation.Seq, events []*conversation.Event, hearsPerson bool) (_, transcript []*conversation.Event, hash conversation.PrefixHash) {
	known := m.restored.History[:len(m.restored.History)-len(m.New)]
	for _, message := range known {
		hash = hash.Next(message)
	}
	history := slices.Concat(known, m.New)
	transcript = m.Shared
	for i, message := range m.New {
		e := conversation.NewEvent(conversation.KindMessage, message)
		e.Seq, hash = head+conversation.Seq(len(events))+1, hash.Next(message)
		if transcript = append(transcript, e); message.IsLive() {
			continue
		}
		if isManualExchange(history, len(known)+i, hearsPerson) {
			e.Kind = conversation.KindClientOnly
		}
		if !message.Volatile {
			e.PrefixHash = hash
		}
		events = append(events, e)
	}
	for i := len(transcript) - 1; i >= len(m.Shared) && transcript[i].IsLive(); i-- {
		transcript[i].Seq = conversation.AfterAll
	}
	return events, transcript, hash
}
