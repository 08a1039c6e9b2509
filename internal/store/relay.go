package store

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/relay"
)

// A RelayUpdate changes a session's relay state within a transaction, which an
// error undoes.
type RelayUpdate func(relay.State) (relay.State, error)

// UpdateRelay applies an update by itself.
func (s *Store) UpdateRelay(ctx context.Context, id string, update RelayUpdate) error {
	return s.db.write(ctx, func(tx conn) error { return tx.updateRelay(id, update) })
}

func (c conn) updateRelay(id string, update RelayUpdate) error {
	key, _, err := c.key(id)
	if err != nil {
		return err
	}
	var old relay.State
	err = c.one("SELECT billed, relay_base, relay_failures, relay_due FROM sessions WHERE key = ?", args(key), &old.Billed, &old.Base, &old.Failures, &old.Due)
	if err != nil {
		return err
	}
	s, err := update(old)
	if err != nil || s == old {
		return err
	}
	return c.exec("UPDATE sessions SET billed = ?, relay_base = ?, relay_failures = ?, relay_due = ? WHERE key = ?", s.Billed, s.Base, s.Failures, s.Due, key)
}

// RecordRelay notes that a relay of child.Parent has started an agent with a log
// of its own, which may have been stored already.
func (s *Store) RecordRelay(ctx context.Context, child Session) error {
	child.Relation = Relay
	return s.writeMasked(ctx, func(tx conn, r *Redactions) error {
		child.Title = r.Text(child.Title)
		key, _, err := tx.key(child.ID)
		if errors.Is(err, ErrNotFound) {
			return tx.create(&child)
		} else if err != nil {
			return err
		}
		parent, _, err := tx.key(child.Parent)
		if err != nil {
			return err
		}
		return tx.exec("UPDATE sessions SET parent = ?, relation = ?, title = ? WHERE key = ?", parent, child.Relation, child.Title, key)
	})
}

// Predecessors returns the sessions, oldest first, whose relays led to one but whose logs it does
// not share. A fork has those of its parent.
func (s *Store) Predecessors(ctx context.Context, id string) ([]string, error) {
	return s.relayedFrom(ctx, id, Continuation)
}

// Earlier is like Predecessors, but looks past a client's own compaction, which withdraws a log
// and leaves it searchable.
func (s *Store) Earlier(ctx context.Context, id string) ([]string, error) {
	return s.relayedFrom(ctx, id, "")
}

func (s *Store) relayedFrom(ctx context.Context, id string, stop Relation) ([]string, error) {
	return column[string](s.db.reader(ctx), `WITH RECURSIVE line (key, relayed, age) AS (
			SELECT key, FALSE, 0 FROM sessions WHERE id = ?1
			UNION ALL
			SELECT s.parent, s.parent_seq IS NULL, age + 1 FROM line JOIN sessions s USING (key)
			WHERE s.relation = ?2 OR s.parent_seq IS NOT NULL AND s.relation != ?3)
		SELECT id FROM line JOIN sessions USING (key) WHERE relayed ORDER BY age DESC`, id, Relay, stop)
}
