package sidecar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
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
	// redactions are those that the log is masked with.
	redactions *store.Redactions
	// enrolled is set once the store has had the session.
	enrolled bool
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

// committed stores a handoff at once, for the shell and the console to show, edit or undo.
func (sc *sidecar) committed(ctx context.Context, s *mirror, _ none) (none, error) {
	return none{}, sc.save(ctx, s, nil)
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

// redact masks in the log what has been redacted since the last request, so that
// no later handoff repeats it. DSH's own log is out of our reach.
func (sc *sidecar) redact(ctx context.Context, s *mirror) error {
	now, err := sc.store.Redactions(ctx)
	if err != nil || now == s.redactions {
		return err
	}
	events := slices.Clone(s.log.Events())
	if err := now.MaskAll(events); err != nil {
		return err
	}
	s.log, s.redactions = conversation.NewLog(events), now
	s.Reset()
	return nil
}

// take appends records to the log, but for those that it has.
func (sc *sidecar) take(ctx context.Context, s *mirror, records []string) error {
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
		if e.Kind == conversation.KindHandoff {
			if e.Checkpoint, err = sc.checkpointOf(ctx, s, e); err != nil {
				return err
			}
		}
		s.log.Append(e)
	}
	return nil
}

// checkpointOf says how a handoff was made, which DSH's log does not. It returns nil
// unless we planned it, for this session or for the one that it is a fork of.
func (sc *sidecar) checkpointOf(ctx context.Context, s *mirror, handoff *conversation.Event) (*conversation.Checkpoint, error) {
	if planned := s.planned; planned != nil && planned.Hash == handoff.Hash {
		s.planned = nil
		return planned.Checkpoint, nil
	}
	if s.header.ParentSession == "" {
		return nil, nil
	}
	original, err := sc.store.From(ctx, s.header.ParentSession, handoff.Seq, 1)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if len(original) == 0 || original[0].Hash != handoff.Hash || original[0].Checkpoint == nil {
		return nil, nil
	}
	inherited := *original[0].Checkpoint
	inherited.Obeys.Amendment = 0 // a fork counts its own
	return &inherited, nil
}
