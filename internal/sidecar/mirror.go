package sidecar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dsh"
)

// noEvents is the newest seq of an empty log. DSH counts from 0.
const noEvents conversation.Seq = -1

// A mirror is our copy of one of DSH's sessions.
type mirror struct {
	*session.Session
	header    header
	workspace string
	// opened is the newest seq that the store had then.
	opened conversation.Seq
	// relaying is held for the length of a pass.
	relaying sync.Mutex

	mu sync.Mutex
	// log is nil until it is needed.
	log     *conversation.Log
	decoder *dsh.Decoder
	// predecessors is empty until a relay is known to have started the session.
	predecessors []document.Predecessor
	// planned is the handoff that the bundle was last told to commit.
	planned *conversation.Event

	envelope envelope
	// prompt is the request that was last fitted, or nil.
	prompt *session.Prompt
	// overflows counts the retries of the present step.
	overflows int
}

type header struct {
	dsh.Header
	DelegationDepth int `json:"delegationDepth"`
}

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
		fields := wire.Members(params)
		s, err := sc.session(fields.Text("session"))
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := sc.load(ctx, s); err != nil {
			return nil, err
		}
		if err := s.take(fields.Array("records")); err != nil {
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

// discard empties our copy of a session, which must then be opened again. What
// DSH's log cannot give back stays: the relay's state, and who took over from whom.
func (sc *sidecar) discard(ctx context.Context, p sessionParams) (none, error) {
	if _, err := sc.close(ctx, p); err != nil {
		return none{}, err
	}
	old, err := sc.store.Session(ctx, p.Session)
	if err != nil {
		return none{}, err
	}
	others, err := sc.store.SessionsIn(ctx, old.Workspace)
	if err != nil {
		return none{}, err
	}
	if err := sc.store.Discard(ctx, old.ID); err != nil {
		return none{}, err
	}
	old.Head = noEvents
	err = sc.store.Append(ctx, old.ID, store.Change{Create: &old, Head: noEvents})
	for _, child := range others {
		if child.Parent == old.ID && child.Relation == store.Relay {
			err = errors.Join(err, sc.store.RecordRelay(ctx, child))
		}
	}
	return none{}, err
}

// feed has only the records to take, which inSession has done.
func (sc *sidecar) feed(context.Context, *mirror, none) (none, error) { return none{}, nil }

func (sc *sidecar) load(ctx context.Context, s *mirror) error {
	if s.log != nil {
		return nil
	}
	events, err := sc.store.Events(ctx, s.ID())
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	last, err := sc.store.LastRequest(ctx, s.ID())
	if err != nil {
		return err
	}
	if last != nil {
		s.Resume(*last, nil)
	}
	// Another process may have added more, which the bundle has not vouched for.
	events = conversation.UpTo(events, s.opened)
	s.log, s.decoder = conversation.NewLog(events), dsh.Resume(events)
	return nil
}

// take appends records to the log, but for those that it has.
func (s *mirror) take(records []string) error {
	for _, raw := range records {
		var r dsh.Record
		if err := wire.Unmarshal(raw, &r); err != nil {
			return err
		}
		if len(s.log.Events()) > 0 && r.Seq <= s.log.Head() {
			continue
		}
		e, err := s.decoder.Event(r)
		if err != nil {
			return err
		}
		if e == nil {
			continue
		}
		if e.Kind == conversation.KindHandoff && s.planned != nil && s.planned.Hash == e.Hash {
			e.Checkpoint, s.planned = s.planned.Checkpoint, nil
		}
		s.log.Append(e)
	}
	return nil
}
