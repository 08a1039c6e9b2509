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
	return s.db.write(ctx, func(tx conn) error {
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
