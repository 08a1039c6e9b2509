package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
)

// Events returns a session's whole log, with what it inherited.
func (s *Store) Events(ctx context.Context, id string) ([]*conversation.Event, error) {
	r, err := s.redactions(s.db.reader(ctx))
	if err != nil {
		return nil, err
	}
	events, err := s.From(ctx, id, math.MinInt64, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return events, r.MaskAll(events) // Redact may not have reached them yet
}

var errUnreadable = errors.New("cannot be read")

const checkpointMethod = `iif(c.mechanical, 'mechanical', coalesce(c.method, ''))`

const selectEvents = `SELECT e.seq, e.kind, e.origin, e.time, coalesce(e.first, 0), coalesce(e.last, 0), coalesce(e.anchor, 0), e.dialect, e.raw,
	c.seq IS NOT NULL, coalesce(c.through, 0), coalesce(c.window, 0), ` + checkpointMethod + `,
	coalesce(c.before, 0), coalesce(c.after, 0), coalesce(c.summary, ''), coalesce(c.amendment, 0), coalesce(c.pins, 0)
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
			&hasCheckpoint, &cp.Through, &cp.Window, &cp.Method, &cp.Before, &cp.After, &cp.Summary, &cp.Obeys.Amendment, &cp.Obeys.Pins)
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

// storedForm is the inverse of Store.message.
func storedForm(m *conversation.Message) (string, error) {
	if m.Dialect != "" {
		return m.Raw, nil
	}
	raw, err := json.Marshal(m.Content, jsontext.AllowInvalidUTF8(true))
	return string(raw), err
}
