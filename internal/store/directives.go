package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/conversation"
)

// ErrNoPin means that no pin has some number.
var ErrNoPin = errors.New("no such pin")

// Directives returns the pins and the newest amendment that apply to a session.
func (s *Store) Directives(ctx context.Context, id string) (d conversation.Directives, err error) {
	// Every request asks, so it is one statement. An amendment's row has a seq.
	err = s.db.reader(ctx).each(`SELECT p.id, p.text, '', NULL, 0, 0 FROM sessions s JOIN pinned ON session = s.key JOIN pins p ON p.id = pin WHERE s.id = ?1
		UNION ALL SELECT p.id, p.text, p.workspace, NULL, 0, 0 FROM sessions s JOIN pins p USING (workspace) WHERE s.id = ?1
		UNION ALL SELECT n, summary, '', through, undo, asked FROM sessions s JOIN amendments ON session = s.key
			WHERE s.id = ?1 AND n = (SELECT max(n) FROM amendments WHERE session = s.key)
		ORDER BY 1`, args(id), func(rows *sql.Rows) error {
		var (
			pin     conversation.Pin
			a       conversation.Amendment
			through *conversation.Seq
		)
		err := rows.Scan(&pin.ID, &pin.Text, &pin.Workspace, &through, &a.Undo, &a.Asked)
		if through == nil {
			d.Pins = append(d.Pins, pin)
		} else {
			a.N, a.Summary, a.Through = int(pin.ID), pin.Text, *through
			d.Amendment = a
		}
		return err
	})
	return d, err
}

// A PinRecord is a pin, and where it was made.
type PinRecord struct {
	conversation.Pin
	// Session is the oldest session that has it, unless it is a workspace's.
	Session string    `json:"session,omitempty"`
	Created time.Time `json:"created"`
}

// Pins returns every pin that Confine leaves, oldest first.
func (s *Store) Pins(ctx context.Context) ([]PinRecord, error) {
	pins := []PinRecord{}
	err := s.db.reader(ctx).each(`SELECT p.id, p.text, coalesce(p.workspace, ''), coalesce(s.id, ''), p.time
		FROM pins p LEFT JOIN sessions s ON s.key = (SELECT min(session) FROM pinned WHERE pin = p.id)
		WHERE ?1 IS NULL OR ?1 IN (p.workspace, s.workspace) ORDER BY p.id`, args(s.only), func(rows *sql.Rows) error {
		var pin PinRecord
		var millis int64
		err := rows.Scan(&pin.ID, &pin.Text, &pin.Workspace, &pin.Session, &millis)
		pin.Created = time.UnixMilli(millis)
		pins = append(pins, pin)
		return err
	})
	return pins, err
}

// Pin adds a pin to its workspace or, if it has none, to a session and to all that descend
// from it. It returns the pin with its number.
func (s *Store) Pin(ctx context.Context, id string, pin conversation.Pin) (conversation.Pin, error) {
	err := s.writeMasked(ctx, func(tx conn, r *Redactions) error {
		pin.Text = r.Text(pin.Text)
		err := tx.one("INSERT INTO pins (workspace, text, time) VALUES (nullif(?, ''), ?, ?) RETURNING id",
			args(pin.Workspace, pin.Text, time.Now().UnixMilli()), &pin.ID)
		if err != nil || pin.Workspace != "" {
			return err
		}
		key, _, err := tx.key(id)
		if err != nil {
			return err
		}
		return tx.exec(`WITH RECURSIVE family (key) AS (SELECT ?1 UNION SELECT s.key FROM sessions s JOIN family ON s.parent = family.key)
			INSERT INTO pinned (session, pin) SELECT key, ?2 FROM family`, key, pin.ID)
	})
	return pin, err
}

// Unpin removes a pin from all that have it.
func (s *Store) Unpin(ctx context.Context, pin int64) error {
	err := s.db.write(ctx, func(tx conn) error { return tx.one("DELETE FROM pins WHERE id = ? RETURNING id", args(pin), &pin) })
	if errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("%w: %d", ErrNoPin, pin)
	}
	return err
}

// Amendments returns a session's amendments, oldest first.
func (s *Store) Amendments(ctx context.Context, id string) (all []conversation.Amendment, err error) {
	err = s.db.reader(ctx).each(`SELECT n, undo, summary, through, asked FROM amendments
		WHERE session = (SELECT key FROM sessions WHERE id = ?) ORDER BY n`, args(id), func(rows *sql.Rows) error {
		var a conversation.Amendment
		err := rows.Scan(&a.N, &a.Undo, &a.Summary, &a.Through, &a.Asked)
		all = append(all, a)
		return err
	})
	return all, err
}

// Amend adds an amendment to a session. It returns ErrStale if another has taken its number.
func (s *Store) Amend(ctx context.Context, id string, a conversation.Amendment) error {
	return s.writeMasked(ctx, func(tx conn, r *Redactions) error {
		key, _, err := tx.key(id)
		if err != nil {
			return err
		}
		err = tx.one(`INSERT INTO amendments (session, n, undo, summary, through, asked, time) VALUES (?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT DO NOTHING RETURNING n`, args(key, a.N, a.Undo, r.Text(a.Summary), a.Through, a.Asked, time.Now().UnixMilli()), &a.N)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrStale
		}
		return err
	})
}

// RequestCompaction asks whichever host serves a session's next request to
// hand off first. The focus, which may be empty, says what the summary must keep.
func (s *Store) RequestCompaction(ctx context.Context, id, focus string) error {
	return s.writeMasked(ctx, func(tx conn, r *Redactions) error {
		key, _, err := tx.key(id)
		if err != nil {
			return err
		}
		return tx.exec("UPDATE sessions SET compact_requested = 1, compact_focus = ?, compact_failure = '' WHERE key = ?", r.Text(focus), key)
	})
}
