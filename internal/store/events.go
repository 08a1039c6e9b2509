package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/conversation"
)

// A stretch is the part of a session's log that one row of sessions holds.
type stretch struct {
	key  int64
	last conversation.Seq
}

// ancestry returns the stretches of a session's log, oldest first.
func (c conn) ancestry(key int64) ([]stretch, error) {
	stretches := []stretch{{key, math.MaxInt64}}
	for {
		child, parent := stretches[0], stretch{}
		err := c.one("SELECT parent, parent_seq FROM sessions WHERE key = ? AND parent_seq IS NOT NULL", args(child.key), &parent.key, &parent.last)
		if errors.Is(err, sql.ErrNoRows) {
			return stretches, nil
		} else if err != nil {
			return nil, err
		}
		parent.last = min(parent.last, child.last)
		stretches = slices.Insert(stretches, 0, parent)
	}
}

// viewLog runs f on one consistent state of a session's log.
func (s *Store) viewLog(ctx context.Context, id string, f func(tx conn, log []stretch) error) error {
	return s.db.view(ctx, func(tx conn) error {
		key, _, err := tx.key(id)
		if err != nil {
			return err
		}
		log, err := tx.ancestry(key)
		if err != nil {
			return err
		}
		return f(tx, log)
	})
}

// Events returns a session's whole log, with what it inherited.
func (s *Store) Events(ctx context.Context, id string) ([]*conversation.Event, error) {
	return s.From(ctx, id, math.MinInt64, math.MaxInt)
}

var errUnreadable = errors.New("cannot be read")

const selectEvents = `SELECT e.seq, e.kind, e.origin, e.time, coalesce(e.first, 0), coalesce(e.last, 0), coalesce(e.anchor, 0), e.dialect, e.raw,
	c.seq IS NOT NULL, coalesce(c.through, 0), coalesce(c.window, 0), coalesce(c.mechanical, 0), coalesce(c.before, 0), coalesce(c.after, 0), coalesce(c.summary, '')
	FROM events e LEFT JOIN checkpoints c ON e.first IS NOT NULL AND c.session = e.session AND c.seq = e.seq `

func (s *Store) events(c conn, clauses string, values ...any) ([]*conversation.Event, error) {
	var events []*conversation.Event
	err := c.each(selectEvents+clauses, values, func(rows *sql.Rows) error {
		var (
			e             conversation.Event
			cp            conversation.Checkpoint
			millis        int64
			dialect, raw  string
			hasCheckpoint bool
		)
		err := rows.Scan(&e.Seq, &e.Kind, &e.Origin, &millis, &e.Replaces.First, &e.Replaces.Last, &e.PrefixHash, &dialect, &raw,
			&hasCheckpoint, &cp.Through, &cp.Window, &cp.Mechanical, &cp.Before, &cp.After, &cp.Summary)
		if err != nil {
			return err
		}
		if e.Time = time.UnixMilli(millis); hasCheckpoint {
			e.Checkpoint = new(cp)
		}
		if e.Message, err = s.message(dialect, raw); err != nil {
			return fmt.Errorf("seq %d %w: %w", e.Seq, errUnreadable, err)
		}
		events = append(events, &e)
		return nil
	})
	return events, err
}

func (s *Store) message(dialect, raw string) (*conversation.Message, error) {
	if dialect != "" {
		return s.read(dialect, raw)
	}
	var c conversation.Content
	if json.Unmarshal([]byte(raw), &c) != nil {
		return nil, errors.New("the stored message is damaged") // the decoder's words may quote it
	}
	return conversation.Plain(c), nil
}
