package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
)

// Before returns up to n events of a session that precede seq, oldest first.
func (s *Store) Before(ctx context.Context, id string, seq conversation.Seq, n int) (events []*conversation.Event, err error) {
	err = s.viewLog(ctx, id, math.MinInt64, func(tx conn, log []stretch) error {
		for _, part := range slices.Backward(log) {
			if len(events) == n || part.first >= seq {
				continue
			}
			own, err := s.events(tx, "WHERE e.session = ? AND e.seq <= ? ORDER BY e.seq DESC LIMIT ?", part.key, min(part.last, seq-1), n-len(events))
			if err != nil {
				return err
			}
			events = append(events, own...)
		}
		return nil
	})
	slices.Reverse(events)
	return events, err
}

// From returns up to n events of a session, starting at seq or the next after it.
func (s *Store) From(ctx context.Context, id string, seq conversation.Seq, n int) (events []*conversation.Event, err error) {
	err = s.viewLog(ctx, id, seq, func(tx conn, log []stretch) error {
		events, err = s.within(tx, log, conversation.Span{First: seq, Last: math.MaxInt64}, "TRUE", n)
		return err
	})
	return events, err
}

// CallOf returns the event with the call that a tool result answers, or nil.
func (s *Store) CallOf(ctx context.Context, id string, result *conversation.Event) (e *conversation.Event, err error) {
	err = s.db.view(ctx, func(tx conn) error {
		key, _, err := tx.key(id)
		if err == nil {
			e, err = s.callOf(tx, key, result, nil)
		}
		return err
	})
	return e, err
}

// callReach is how many of the model's events may lie between a call and its
// result, in hosts that log each parallel call apart.
const callReach = 32

// knownCalls holds the newest event that is known to make a call in a session's log.
type knownCalls map[callKey]*conversation.Event

type callKey struct {
	session int64
	id      string
}

// callOf looks back from a result, one ancestor at a time, since the call is nearly always close.
func (s *Store) callOf(c conn, key int64, result *conversation.Event, known knownCalls) (*conversation.Event, error) {
	for last, reach := result.Seq, callReach; reach > 0; {
		if e := known[callKey{key, result.CallID}]; e != nil && e.Seq <= last {
			return e, nil
		}
		replies, err := s.events(c, "WHERE e.session = ? AND e.seq <= ? AND e.origin = 'model' ORDER BY e.seq DESC LIMIT ?", key, last, reach)
		if err != nil {
			return nil, err
		}
		for _, e := range replies {
			if _, ok := callIn(e, result); ok {
				return e, nil
			}
		}
		reach -= len(replies)
		err = c.one("SELECT parent, min(parent_seq, ?) FROM sessions WHERE key = ? AND parent_seq IS NOT NULL", args(last, key), &key, &last)
		if errors.Is(err, sql.ErrNoRows) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func callIn(e *conversation.Event, result *conversation.Event) (conversation.Call, bool) {
	for _, call := range e.Calls {
		if result.Answers(call) {
			return call, true
		}
	}
	return conversation.Call{}, false
}

// Edits returns a session's edits, with those it inherited.
func (s *Store) Edits(ctx context.Context, id string) (conversation.Edits, error) {
	return s.editsFrom(ctx, id, math.MinInt64)
}

// OwnEdits returns the edits that a session did not inherit. No others can cover its own events.
func (s *Store) OwnEdits(ctx context.Context, id string) (conversation.Edits, error) {
	return s.editsFrom(ctx, id, math.MaxInt64)
}

// editsFrom returns all edits of the stretches that reach from or beyond.
func (s *Store) editsFrom(ctx context.Context, id string, from conversation.Seq) (edits conversation.Edits, err error) {
	err = s.viewLog(ctx, id, from, func(tx conn, log []stretch) error {
		for _, part := range log {
			err := tx.each("SELECT seq, kind, first, last FROM events INDEXED BY events_that_replace WHERE session = ? AND seq <= ? AND first IS NOT NULL ORDER BY seq",
				args(part.key, part.last), func(rows *sql.Rows) error {
					var e conversation.Edit
					err := rows.Scan(&e.Seq, &e.Kind, &e.Replaces.First, &e.Replaces.Last)
					edits = append(edits, e)
					return err
				})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return edits, err
}
