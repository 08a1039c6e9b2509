package gateway

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A session is a stored session while it is in use. The store stays the truth:
// to drop what is here costs at most a model call.
type session struct {
	id    string
	store *store.Store
	// held guards the rest. It is a channel because waiting for it may mean
	// waiting for a summary, which a client is free to give up on.
	held chan struct{}

	log *conversation.Log // nil until loaded
	// write, if set, stores the change by which the log is ahead of the store.
	// The first call does the work, and others wait for it.
	write func() error
	// writeFailed is set if the latest write did.
	writeFailed bool

	compactor *compact.Compactor
	briefing  *briefing // the latest, or nil
	// envelope is the latest request, for its model, system text and tools.
	envelope *wire.Request
	// last is the latest call of the model, or nil.
	last     *store.Request
	thinking bool
	// stale is the seq up to which the server has refused signed thinking. It is
	// not stored: a refusal costs nothing, and teaches it again.
	stale conversation.Seq
	// turns holds the context of each request that is being served.
	turns []context.Context
	used  time.Time

	// fetched is guarded by sessions.mu. It keeps a session that is about to be
	// locked from being closed.
	fetched time.Time
}

// lock holds the session, and makes sure that its log reaches head.
func (s *session) lock(ctx context.Context, head conversation.Seq) error {
	select {
	case s.held <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.used = time.Now()
	if s.awaitStore() != nil || s.log == nil || s.log.Head() < head {
		if err := s.load(ctx); err != nil {
			s.unlock()
			return err
		}
	}
	return nil
}

func (s *session) unlock() { <-s.held }

func (s *session) load(ctx context.Context) error {
	events, err := s.store.Events(ctx, s.id)
	if err != nil {
		return err
	}
	if s.last, err = s.store.LastRequest(ctx, s.id); err != nil {
		return err
	}
	envelope, err := s.store.Envelope(ctx, s.id)
	if err != nil {
		return err
	}
	if _, s.envelope, err = export.Open(envelope); err != nil {
		return err
	}
	s.log, s.thinking = conversation.NewLog(events), slices.ContainsFunc(events, thinks)
	return nil
}

func thinks(e *conversation.Event) bool {
	return e.Role == conversation.Assistant && (e.Reasoning != "" || strings.HasPrefix(e.Text, "<think>"))
}

// commit numbers a change's events and stores it. Any earlier change goes first,
// so a handoff is never stored without the events that it shadows.
func (s *session) commit(ctx context.Context, change store.Change) error {
	if err := s.awaitStore(); err != nil {
		return err
	}
	s.stage(ctx, change)
	return s.awaitStore()
}

// stage adds a change to the log, and leaves it to s.write to store it.
func (s *session) stage(ctx context.Context, change store.Change) {
	change.Head = s.log.Head()
	s.log.Number(change.Events...)
	now := time.Now()
	for _, e := range change.Events {
		e.Time = now
	}
	s.log.Append(change.Events...)
	s.thinking = s.thinking || slices.ContainsFunc(change.Events, thinks)
	if change.Request != nil {
		s.last = change.Request
	}
	s.write = sync.OnceValue(func() error { return s.store.Append(ctx, s.id, change) })
}

// awaitStore returns once the log is no longer ahead of the store.
func (s *session) awaitStore() error {
	if s.write == nil {
		return nil
	}
	err := s.write()
	s.write, s.writeFailed = nil, err != nil
	if err != nil {
		s.log = nil // another process may have written; start from what is stored
	}
	return err
}

// remembers reports whether the session holds work or knowledge that is not stored.
func (s *session) remembers() bool {
	return s.compactor.Remembers() || s.briefing != nil || s.stale > 0
}

// serve notes a request, which is being answered until ctx ends.
func (s *session) serve(ctx context.Context, request *wire.Request) {
	s.envelope, s.turns = request, append(slices.DeleteFunc(s.turns, ended), ctx)
}

func ended(ctx context.Context) bool { return ctx.Err() != nil }

// serving reports whether a request is still being answered in this session.
func (s *session) serving() bool {
	s.turns = slices.DeleteFunc(s.turns, ended)
	return len(s.turns) > 0
}
