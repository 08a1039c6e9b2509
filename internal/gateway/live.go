package gateway

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A live session is a stored one while it is in use. The store stays the truth:
// to drop what is here costs at most a model call.
//
// Requests work on views of it, and append what follows from their view. If
// the session has moved on meanwhile, the append is refused with store.ErrStale.
type live struct {
	*session.Session
	store *store.Store
	// fetched is guarded by sessions.mu.
	fetched    time.Time
	redactions atomic.Pointer[store.Redactions]

	mu  sync.Mutex
	log *conversation.Log // nil until loaded
	// reloaded is set while the log holds its own copy of the client's messages.
	reloaded bool
	// predecessors are loaded with a log that opens with a brief.
	predecessors []document.Predecessor
	// latest is the latest request. To hold it keeps its messages parsed.
	latest *wire.Request
	// staleThinking is the seq up to which the server has refused signed
	// thinking. It is not stored: a refusal costs nothing, and teaches it again.
	staleThinking conversation.Seq
	briefing      *briefing // the latest, or nil
	// eighths is how much of the limit in bytes the latest turn took.
	eighths int
	// turns holds the context of each request that is being served.
	turns []context.Context
	used  time.Time
}

// A view is a live session at one moment. It is immutable.
type view struct {
	conversation.Snapshot
	events, transcript []*conversation.Event
	predecessors       []document.Predecessor
	latest             *wire.Request
	staleThinking      conversation.Seq
	// serving is set if a request was being answered.
	serving bool
}

// locked runs f with the session to itself. F may use the store, but must not
// wait for a model, a client or another session.
func (s *live) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// update runs f on a log that reaches head, and returns the session as f left it.
func (s *live) update(ctx context.Context, head conversation.Seq, f func() error) (v view, err error) {
	s.locked(func() {
		s.used = time.Now()
		if s.log == nil || s.log.Head() < head {
			if err = s.load(ctx); err != nil {
				return
			}
		}
		if err = f(); err == nil {
			err = s.loadPredecessors(ctx)
		}
		if err == nil {
			v = view{s.log.Snapshot(), s.log.Events(), s.log.Transcript(), s.predecessors, s.latest, s.staleThinking, s.serving()}
		}
	})
	return v, err
}

// view returns the session as it is now, which is at least as far as head.
func (s *live) view(ctx context.Context, head conversation.Seq) (view, error) {
	return s.update(ctx, head, func() error { return nil })
}

// append numbers a change's events and stores it.
func (s *live) append(ctx context.Context, change store.Change) (view, error) {
	return s.update(ctx, change.Head, func() error { return s.commit(ctx, change) })
}

// admit is like append, for the change that brings a request into the session.
// The request, whose known messages are shared, is being served until ctx ends.
func (s *live) admit(ctx context.Context, change store.Change, request *wire.Request, shared []*conversation.Event) (view, error) {
	return s.update(ctx, change.Head, func() error {
		if err := s.commit(ctx, change); err != nil {
			return err
		}
		s.latest, s.turns = request, append(s.turns, ctx)
		if s.reloaded {
			s.log, s.reloaded = s.log.Sharing(shared), false
		}
		return nil
	})
}

// redact brings the session up to some redactions. If they are new to it, it
// drops the log, and all that was made from its text.
func (s *live) redact(now *store.Redactions) {
	if s.redactions.Swap(now) == now {
		return
	}
	s.locked(func() {
		if s.briefing != nil {
			s.briefing.cancel()
		}
		s.log, s.latest, s.briefing = nil, nil, nil
	})
	s.Reset()
}

// The methods below are called with s.mu held.

func (s *live) load(ctx context.Context) error {
	events, err := s.store.Events(ctx, s.ID())
	if err != nil {
		return err
	}
	latest, err := session.LoadLatest(ctx, s.store, s.ID())
	if err != nil {
		return err
	}
	s.Resume(latest.Record, latest.Body)
	s.log, s.predecessors, s.latest, s.reloaded = conversation.NewLog(events), nil, latest.Body, true
	return nil
}

func (s *live) loadPredecessors(ctx context.Context) (err error) {
	if events := s.log.Events(); s.predecessors == nil && len(events) > 0 && events[0].Kind == conversation.KindBrief {
		s.predecessors, err = session.LoadPredecessors(ctx, s.store, s.ID())
	}
	return err
}

func (s *live) commit(ctx context.Context, change store.Change) error {
	if change.Head != s.log.Head() {
		return store.ErrStale
	}
	s.log.Number(change.Events...)
	now := time.Now()
	for _, e := range change.Events {
		e.Time = now
	}
	if err := s.store.Append(context.WithoutCancel(ctx), s.ID(), change); err != nil {
		s.log = nil // another process may have written; start from what is stored
		return err
	}
	s.log.Append(change.Events...)
	return nil
}

func (s *live) serving() bool {
	s.turns = slices.DeleteFunc(s.turns, func(ctx context.Context) bool { return ctx.Err() != nil })
	return len(s.turns) > 0
}
