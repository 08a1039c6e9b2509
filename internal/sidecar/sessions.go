package sidecar

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

type sessionParams struct {
	Session string `json:"session"`
}

func (sc *sidecar) session(id string) (*mirror, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if s := sc.sessions[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("session %q is not open", id)
}

// inSession is like handle, for a method that works on an open session. Any such
// request may bring records, which saves the bundle a feed.
func inSession[P, R any](sc *sidecar, f func(context.Context, *mirror, P) (R, error)) method {
	return func(ctx context.Context, params string) (any, error) {
		s, err := sc.session(wire.Members(params).Text("session"))
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := sc.load(ctx, s); err != nil {
			return nil, err
		}
		if err := sc.redact(ctx, s); err != nil {
			return nil, err
		}
		params = s.redactions.JSON(params)
		if err := sc.take(ctx, s, wire.Members(params).Array("records")); err != nil {
			return nil, fmt.Errorf("session %s: %w", s.ID(), err)
		}
		return handle(func(ctx context.Context, p P) (R, error) { return f(ctx, s, p) })(ctx, params)
	}
}

type openParams struct {
	Header header `json:"header"`
}

// An openResult names the newest event of our copy. If DSH's log has another
// message there, because it was migrated or lost its end, the bundle discards the copy.
type openResult struct {
	// Seq is -1 if there is no copy.
	Seq       conversation.Seq `json:"seq"`
	MessageID string           `json:"messageId"`
}

func (sc *sidecar) open(ctx context.Context, p openParams) (openResult, error) {
	id := p.Header.ID
	if id == "" {
		return openResult{}, errors.New("a session needs an id")
	}
	if _, err := sc.close(ctx, sessionParams{id}); err != nil {
		return openResult{}, err
	}
	newest, err := sc.store.Before(ctx, id, math.MaxInt64, 1)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return openResult{}, err
	}
	result := openResult{Seq: noEvents}
	if len(newest) > 0 {
		result = openResult{newest[0].Seq, wire.Members(newest[0].Raw).Text("id")}
	}
	s := &mirror{Session: sc.group.Open(sc.ctx, id), header: p.Header, workspace: store.Workspace(p.Header.Cwd), opened: result.Seq}
	if s.workspace == "" { // without a folder, a session shares its history with no other
		s.workspace = "dsh:" + id
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.sessions[id] = s
	return result, nil
}

func (sc *sidecar) close(ctx context.Context, p sessionParams) (none, error) {
	sc.mu.Lock()
	s := sc.sessions[p.Session]
	delete(sc.sessions, p.Session)
	sc.mu.Unlock()
	if s != nil {
		sc.retire(ctx, s)
	}
	return none{}, nil
}

func (sc *sidecar) retire(ctx context.Context, s *mirror) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Close()
	if err := sc.save(ctx, s, nil); err != nil {
		sc.log.Warn("cannot store the end of a session; it is caught up with when next used", "session", s.ID(), "error", err)
	}
}

// discard empties our copy of a session, which must then be opened again.
func (sc *sidecar) discard(ctx context.Context, p sessionParams) (none, error) {
	if _, err := sc.close(ctx, p); err != nil {
		return none{}, err
	}
	return none{}, sc.store.Renew(ctx, p.Session, noEvents)
}
