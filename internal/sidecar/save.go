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
		change, events := store.Change{}, s.log.Events()
		stored, err := sc.store.Session(ctx, s.ID())
		switch {
		case errors.Is(err, store.ErrNotFound):
			change.Create = s.describe()
		case err != nil:
			return err
		default:
			change.Head, events = stored.Head, events[len(conversation.UpTo(events, stored.Head)):]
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

func (s *mirror) describe() *store.Session {
	var messages []*conversation.Message
	for _, e := range s.log.Transcript() {
		messages = append(messages, e.Message)
	}
	return &store.Session{
		ID: s.ID(), Source: store.SourceDSH, Agent: store.AgentDSH, Workspace: s.workspace,
		Title: document.Title(messages), Created: time.UnixMilli(s.header.CreatedAt),
	}
}
