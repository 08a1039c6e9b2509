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
	// manual is set until a handoff that someone asked for has been tried.
	manual bool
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

// catchUp renews the view after store.ErrStale, and reports whether another
// request has added to the conversation. If so, and fork is set, the place goes
// on from its old view in a fork.
func (p *place) catchUp(ctx context.Context, fork bool) (overtaken bool, err error) {
	head := p.view.Revision
	if p.view, err = p.session.view(ctx, head); err != nil {
		return false, err
	}
	since := p.view.events[len(conversation.UpTo(p.view.events, head)):]
	overtaken = slices.ContainsFunc(since, func(e *conversation.Event) bool { return !e.Shadows() })
	if overtaken && fork {
		err = p.admit(ctx, p.arrival.branch(p.session, p.view, head, store.Fork))
	}
	return overtaken, err
}

// record stores what a round adds. A reply that ends the turn by itself needs
// no fork to be kept, since it comes back if the client goes on from it; kept
// is false if it was left out for that reason.
func (p *place) record(ctx context.Context, change store.Change, last bool) (kept bool, err error) {
	fork := len(change.Events) > 1 || !last
	for range maxRaces {
		if err = p.append(ctx, change); !errors.Is(err, store.ErrStale) {
			break
		}
		if overtaken, err := p.catchUp(ctx, fork); err != nil {
			return false, err
		} else if overtaken && !fork {
			change.Events, change.Relay = nil, nil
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
