package sidecar

import (
	"context"
	"errors"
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
	// heedless is set once a request for a handoff could not be cleared, lest every step obey it.
	heedless bool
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
