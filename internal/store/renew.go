package store

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/conversation"
)

// Renew empties a session whose log another program keeps, so that it can be copied again. What
// that log cannot give back stays: its pins, its family and the relay's state.
func (s *Store) Renew(ctx context.Context, id string, head conversation.Seq) error {
	fresh, err := s.Session(ctx, id)
	if err != nil {
		return err
	}
	fresh.Head = head
	// It gets a new key, since the index goes by keys and must drop the old events.
	err = s.db.write(ctx, func(tx conn) error {
		var old int64
		if err := tx.one("UPDATE sessions SET id = char(0) || id WHERE id = ? RETURNING key", args(id), &old); err != nil {
			return err
		}
		if err := tx.create(&fresh); err != nil {
			return err
		}
		key, _, err := tx.key(id)
		if err == nil {
			err = tx.exec("INSERT OR IGNORE INTO pinned SELECT ?2, pin FROM pinned WHERE session = ?1", old, key)
		}
		if err == nil {
			err = tx.exec("UPDATE sessions SET parent = ?2 WHERE parent = ?1 AND parent_seq IS NULL", old, key)
		}
		if err != nil {
			return err
		}
		return tx.discard(old)
	})
	if err != nil {
		return fmt.Errorf("renew session %s: %w", id, err)
	}
	return nil
}
