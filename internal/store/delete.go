package store

import (
	"context"
	"fmt"
)

// deletion erases the session whose key is ?1. Its children first get a copy of the events that
// they inherited, and become children of its parent.
var deletion = []string{
	`INSERT INTO events (session, seq, kind, origin, time, first, last, anchor, hash, dialect, raw)
		SELECT child.key, seq, kind, origin, time, first, last, anchor, hash, dialect, raw
		FROM sessions child JOIN events ON session = ?1 AND seq <= child.parent_seq WHERE child.parent = ?1 ORDER BY child.key, seq`,
	`INSERT INTO checkpoints (session, seq, through, window, mechanical, method, before, after, summary, amendment, pins)
		SELECT child.key, seq, through, window, mechanical, method, before, after, summary, amendment, pins
		FROM sessions child JOIN checkpoints ON session = ?1 AND seq <= child.parent_seq WHERE child.parent = ?1`,
	`UPDATE sessions AS child SET parent = gone.parent, parent_seq = min(child.parent_seq, gone.parent_seq),
		relation = iif(gone.parent IS NULL, '', child.relation)
		FROM sessions gone WHERE gone.key = ?1 AND child.parent = ?1`,
	`DELETE FROM sessions WHERE key = ?1`,
	`DELETE FROM envelopes WHERE ?1 AND ` + envelopeUnused,
}

// Delete erases a session, and scrubs the files. Its children stay whole.
func (s *Store) Delete(ctx context.Context, id string) error {
	if err := s.Discard(ctx, id); err != nil {
		return err
	}
	return s.Scrub(ctx)
}

// Discard is like Delete, but leaves scrubbing to the caller.
func (s *Store) Discard(ctx context.Context, id string) error {
	err := s.db.write(ctx, func(tx conn) error {
		key, _, err := tx.key(id)
		for i := 0; err == nil && i < len(deletion); i++ {
			err = tx.exec(deletion[i], key)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}
