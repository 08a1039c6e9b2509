package store

import (
	"context"
	"fmt"
)

// deletion discards the session whose key is ?1. Its children first get a copy of the events that
// they inherited, and become children of its parent. A fork of a successor is a successor then.
var deletion = []string{
	`INSERT INTO events (session, seq, kind, origin, time, first, last, anchor, hash, dialect, raw)
		SELECT child.key, seq, kind, origin, time, first, last, anchor, hash, dialect, raw
		FROM sessions child JOIN events ON session = ?1 AND seq <= child.parent_seq WHERE child.parent = ?1 ORDER BY child.key, seq`,
	`INSERT INTO checkpoints (session, seq, through, window, mechanical, method, before, after, summary, amendment, pins)
		SELECT child.key, seq, through, window, mechanical, method, before, after, summary, amendment, pins
		FROM sessions child JOIN checkpoints ON session = ?1 AND seq <= child.parent_seq WHERE child.parent = ?1`,
	`UPDATE sessions AS child SET parent = gone.parent, parent_seq = min(child.parent_seq, gone.parent_seq),
		relation = CASE WHEN gone.parent IS NULL THEN ''
			WHEN gone.parent_seq IS NULL AND child.parent_seq IS NOT NULL THEN gone.relation ELSE child.relation END
		FROM sessions gone WHERE gone.key = ?1 AND child.parent = ?1`,
	`DELETE FROM sessions WHERE key = ?1`,
	`INSERT INTO discarded VALUES (?1)`,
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
	err := s.discarding(ctx, func(db *database) error {
		return db.step(ctx, func(tx conn) error {
			key, _, err := tx.key(id)
			if err != nil {
				return err
			}
			return tx.discard(key)
		})
	})
	if err == nil {
		err = s.sweep(ctx)
	}
	if err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}

// discarding gives f connections on which deleting a session's row deletes no others. A session goes
// at once that way, however large it is, and sweep deletes the rest in steps.
func (s *Store) discarding(ctx context.Context, f func(*database) error) error {
	if err := s.db.write(ctx, func(conn) error { return nil }); err != nil { // it may be read-only, or gone
		return err
	}
	return using(s.db.path, settings{"foreign_keys": "off"}, f)
}

func (c conn) discard(key int64) (err error) {
	for i := 0; err == nil && i < len(deletion); i++ {
		err = c.exec(deletion[i], key)
	}
	return err
}

// sweep deletes the rows of discarded sessions, and the envelopes that only they used.
func (s *Store) sweep(ctx context.Context) error {
	references, err := s.db.reader(ctx).references()
	if err != nil {
		return err
	}
	err = s.db.inSteps(ctx, func(tx conn) (more bool, err error) {
		var key int64
		if err := tx.one("SELECT coalesce(max(session), 0) FROM discarded", nil, &key); err != nil || key == 0 {
			return false, err
		}
		if found, err := tx.deleteSomeEvents(key); err != nil || found {
			return true, err
		}
		for _, r := range references {
			if r.parent == "sessions" && r.cascades {
				if err := tx.exec(fmt.Sprintf(`DELETE FROM "%s" WHERE "%s" = ?`, r.table, r.column), key); err != nil {
					return false, err
				}
			}
		}
		return true, tx.exec("DELETE FROM discarded WHERE session = ?", key)
	})
	if err != nil {
		return err
	}
	unused, err := column[int64](s.db.reader(ctx), "SELECT rowid FROM envelopes WHERE "+envelopeUnused)
	if err != nil {
		return err
	}
	return s.db.inBatches(ctx, unused, 4, func(tx conn, row int64) error {
		return tx.exec("DELETE FROM envelopes WHERE rowid = ? AND "+envelopeUnused, row)
	})
}

// deleteSomeEvents deletes one step's worth of a session's events.
func (c conn) deleteSomeEvents(key int64) (found bool, err error) {
	const indexPages = 2 // that each event may have to itself
	ids, err := column[int64](c, `SELECT id FROM (
			SELECT id, sum(size) OVER (ORDER BY seq) - size AS before
			FROM (SELECT id, seq, length(raw) + ?2 AS size FROM events WHERE session = ?1 ORDER BY seq LIMIT ?3))
		WHERE before < ?4`, key, indexPages*pageSize, stepPages/indexPages, stepPages*pageSize)
	if err != nil {
		return false, err
	}
	if err := c.exec("DELETE FROM events WHERE id IN (SELECT value FROM json_each(?))", jsonList(ids)); err != nil {
		return false, err
	}
	return ids != nil, c.giveBack()
}
