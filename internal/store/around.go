package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
)

// Before returns up to n events of a session that precede seq, oldest first.
func (s *Store) Before(ctx context.Context, id string, seq conversation.Seq, n int) (events []*conversation.Event, err error) {
	err = s.viewLog(ctx, id, func(tx conn, log []stretch) error {
		for _, part := range slices.Backward(log) {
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
	err = s.viewLog(ctx, id, func(tx conn, log []stretch) error {
		for _, part := range log {
			own, err := s.events(tx, "WHERE e.session = ? AND e.seq BETWEEN ? AND ? ORDER BY e.seq LIMIT ?", part.key, seq, part.last, n-len(events))
			if err != nil {
				return err
			}
			events = append(events, own...)
		}
		return nil
	})
	return events, err
}

// CallOf returns the event with the call that a tool result answers, or nil.
func (s *Store) CallOf(ctx context.Context, id string, result *conversation.Event) (e *conversation.Event, err error) {
	err = s.db.view(ctx, func(tx conn) error {
		key, _, err := tx.key(id)
		if err == nil {
			e, _, err = s.callOf(tx, key, result)
		}
		return err
	})
	return e, err
}

// callReach is how many of the model's events may lie between a call and its
// result, in hosts that log each parallel call apart.
const callReach = 32

func (s *Store) callOf(c conn, key int64, result *conversation.Event) (*conversation.Event, conversation.Call, error) {
	log, err := c.ancestry(key)
	if err != nil {
		return nil, conversation.Call{}, err
	}
	for _, part := range slices.Backward(log) {
		replies, err := s.events(c, "WHERE e.session = ? AND e.seq <= ? AND e.origin = 'model' ORDER BY e.seq DESC LIMIT ?", part.key, min(part.last, result.Seq), callReach)
		if err != nil {
			return nil, conversation.Call{}, err
		}
		for _, e := range replies {
			if i := slices.IndexFunc(e.Calls, func(call conversation.Call) bool { return call.ID == result.CallID }); i >= 0 {
				return e, e.Calls[i], nil
			}
		}
	}
	return nil, conversation.Call{}, nil
}

// Edits returns a session's edits, with those it inherited.
func (s *Store) Edits(ctx context.Context, id string) (edits conversation.Edits, err error) {
	err = s.viewLog(ctx, id, func(tx conn, log []stretch) error {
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
