package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// A place is where a request stands in its session. If another request adds to
// the conversation meanwhile, the place moves to a fork.
type place struct {
	arrival *arrival
	session *live
	view    view
	// transcript is the client's history, as this request spells it.
	transcript []*conversation.Event
	// known is the session's head before the request came.
	known conversation.Seq
	// prefix is the hash of that history.
	prefix conversation.PrefixHash
	// manual is set until a handoff that someone asked for has been tried, and
	// focus is what its summary is to keep.
	manual bool
	focus  string
	// side is set if the request is about the conversation, and no part of it.
	side bool
}

// admit moves the place into a session.
func (p *place) admit(ctx context.Context, in entrance) (err error) {
	a := p.arrival
	if in.latest == nil || !in.latest.SameEnvelope(a.request) {
		in.change.Envelope = &store.Envelope{Dialect: a.dialect.Name(), Body: a.dialect.Envelope(a.request)}
	}
	if p.view, err = in.session.admit(ctx, in.change, a.request, p.transcript); err != nil {
		return err
	}
	p.session = in.session
	return nil
}

// append stores a change that follows from the place's view, or returns store.ErrStale.
func (p *place) append(ctx context.Context, change store.Change) error {
	change.Head = p.view.Revision
	v, err := p.session.append(ctx, change)
	if err == nil {
		p.view = v
	}
	return err
}

// catchUp renews the view after store.ErrStale. If another request has added to
// the conversation, it keeps the old view instead, and returns the new.
func (p *place) catchUp(ctx context.Context) (overtaken *view, err error) {
	now, err := p.session.view(ctx, p.view.Revision)
	if err != nil {
		return nil, err
	}
	since := now.events[len(conversation.UpTo(now.events, p.view.Revision)):]
	if slices.ContainsFunc(since, func(e *conversation.Event) bool { return !e.Shadows() }) {
		return &now, nil
	}
	p.view = now
	return nil, nil
}

// record stores what a round adds, in a fork if the place has been overtaken.
// A reply that ends the turn by itself needs no fork, since it comes back if the
// client goes on from it; kept is false if it was left out for that reason.
func (p *place) record(ctx context.Context, change store.Change, last bool) (kept bool, err error) {
	for range maxRaces {
		if err = p.append(ctx, change); !errors.Is(err, store.ErrStale) {
			break
		}
		overtaken, err := p.catchUp(ctx)
		switch {
		case overtaken == nil:
		case last && len(change.Events) <= 1:
			p.view, change.Events, change.Relay = *overtaken, nil, nil
		default:
			err = p.admit(ctx, p.arrival.branch(p.session, *overtaken, p.view.Revision, store.Fork))
		}
		if err != nil {
			return false, err
		}
	}
	return len(change.Events) > 0, err
}

// refuseThinking notes that the server has refused the signed thinking so far.
func (p *place) refuseThinking() {
	s, head := p.session, p.view.Revision
	p.view.staleThinking = head
	s.locked(func() { s.staleThinking = max(s.staleThinking, head) })
}
