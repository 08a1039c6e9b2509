package sidecar

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
)

// saveBatch bounds a transaction, so that other processes wait only briefly.
const saveBatch = 1000

// save stores the events that the store lacks, and a request if there is one.
// It asks the store how far it is, since another DSH may index the same session.
func (sc *sidecar) save(ctx context.Context, s *mirror, request *store.Request) error {
	if s.log == nil || len(s.log.Events()) == 0 {
		return nil
	}
	for {
		stored, err := sc.stored(ctx, s)
		if err != nil {
			return err
		}
		change, events := store.Change{Head: stored.Head}, s.log.Events()
		events = events[len(conversation.UpTo(events, stored.Head)):]
		if stored.Title == "" {
			change.Title = s.title()
		}
		change.Events = events[:min(len(events), saveBatch)]
		last := len(events) <= saveBatch
		if last {
			change.Request, change.Envelope = request, s.envelope.unsaved
		}
		if len(events) > 0 || request != nil {
			if err = sc.store.Append(ctx, s.ID(), change); errors.Is(err, store.ErrStale) {
				continue
			} else if err != nil {
				return err
			}
			if last {
				s.envelope.unsaved = nil
			}
		}
		if last && stored.Parent == "" {
			return sc.adopt(ctx, s)
		} else if last {
			return nil
		}
	}
}

// stored returns the store's record of a session, which it makes if there is none.
func (sc *sidecar) stored(ctx context.Context, s *mirror) (store.Session, error) {
	stored, err := sc.store.Session(ctx, s.ID())
	if !errors.Is(err, store.ErrNotFound) {
		return stored, err
	}
	failure := sc.store.Append(ctx, s.ID(), store.Change{Head: noEvents, Create: &store.Session{
		ID: s.ID(), Source: store.SourceDSH, Agent: store.AgentDSH, Workspace: s.workspace,
		Head: noEvents, Created: time.UnixMilli(s.header.CreatedAt),
	}})
	// A relay, or another DSH, may have been first.
	if stored, err = sc.store.Session(ctx, s.ID()); err != nil {
		return stored, errors.Join(failure, err)
	}
	return stored, nil
}

// enrol stores a session before it has any event, so that the pins of its workspace
// and of its parent apply to its first request.
func (sc *sidecar) enrol(ctx context.Context, s *mirror) error {
	if s.enrolled {
		return nil
	}
	_, err := sc.stored(ctx, s)
	if err == nil {
		err = sc.adopt(ctx, s)
	}
	s.enrolled = err == nil
	return err
}

// adopt links a session to its parent, if that is stored by now.
func (sc *sidecar) adopt(ctx context.Context, s *mirror) error {
	if s.header.ParentSession == "" {
		return nil
	}
	relation := store.Fork
	if s.header.Origin == "subagent" {
		relation = store.Subagent
	}
	return sc.store.Adopt(ctx, s.ID(), s.header.ParentSession, relation)
}

func (s *mirror) title() string {
	var messages []*conversation.Message
	for _, e := range s.log.Transcript() {
		messages = append(messages, e.Message)
	}
	return document.Title(messages)
}

// committed stores a handoff at once, for the shell and the console to show, edit or undo.
func (sc *sidecar) committed(ctx context.Context, s *mirror, _ none) (none, error) {
	return none{}, sc.save(ctx, s, nil)
}
