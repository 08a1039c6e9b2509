package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// needsParent is true of a session that inherits events, or that took a task over: its history tools
// and its first prompt come from its predecessors.
const needsParent = "(parent_seq IS NOT NULL OR relation = '" + string(Relay) + "')"

// Expired returns the sessions last used before some moment, the newest first, without those that
// a session still in use needs.
func (s *Store) Expired(ctx context.Context, before time.Time) ([]Session, error) {
	return s.db.reader(ctx).sessions(`WHERE s.key NOT IN (WITH RECURSIVE kept (key) AS (
			SELECT key FROM sessions WHERE updated >= ?
			UNION
			SELECT parent FROM kept JOIN sessions USING (key) WHERE parent IS NOT NULL AND `+needsParent+`)
		SELECT key FROM kept) ORDER BY s.key DESC`, before.UnixMilli())
}

// Prune erases what has Expired, and scrubs the files. It returns the sessions that are gone, with
// an error too.
func (s *Store) Prune(ctx context.Context, before time.Time) (gone []Session, err error) {
	expired, err := s.Expired(ctx, before)
	if err != nil {
		return nil, err
	}
	err = s.discarding(ctx, func(db *database) error {
		for _, session := range childrenFirst(expired) {
			err := db.step(ctx, func(tx conn) error {
				var key int64 // a session may have been used or forked meanwhile
				err := tx.one(`SELECT key FROM sessions s WHERE id = ? AND updated < ?
					AND NOT EXISTS (SELECT 1 FROM sessions WHERE parent = s.key AND `+needsParent+`)`, args(session.ID, before.UnixMilli()), &key)
				if err != nil {
					return err
				}
				return tx.discard(key)
			})
			if err == nil {
				gone = append(gone, session)
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return gone, fmt.Errorf("prune: %w", err)
	}
	s.db.makeShrinkable(ctx)
	return gone, s.Scrub(ctx)
}

// childrenFirst moves sessions ahead of their parents. A successor may have been stored before its predecessor.
func childrenFirst(sessions []Session) (order []Session) {
	children := map[string][]Session{}
	for _, s := range sessions {
		children[s.Parent] = append(children[s.Parent], s)
	}
	seen := map[string]bool{}
	var visit func([]Session)
	visit = func(sessions []Session) {
		for _, s := range sessions {
			if !seen[s.ID] {
				seen[s.ID] = true
				visit(children[s.ID])
				order = append(order, s)
			}
		}
	}
	visit(sessions)
	return order
}

// Retain prunes the sessions that pass maxAge, from now until ctx ends. While maxAge returns 0, it does nothing.
func (s *Store) Retain(ctx context.Context, maxAge func() time.Duration) {
	var last time.Time
	for tick := time.Tick(15 * time.Second); ; {
		if age := maxAge(); age > 0 && time.Since(last) >= min(age/10, time.Hour) {
			last = time.Now()
			if err := s.retain(ctx, last.Add(-age)); err != nil && ctx.Err() == nil {
				s.log.Warn("cannot apply retention.maxAge", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *Store) retain(ctx context.Context, before time.Time) error {
	var unfinished bool
	if err := s.db.reader(ctx).one("SELECT count(*) > 0 FROM discarded", nil, &unfinished); err != nil {
		return err
	}
	if expired, err := s.Expired(ctx, before); err != nil || len(expired) == 0 && !unfinished {
		return err
	}
	gone, err := s.Prune(ctx, before)
	if len(gone) > 0 {
		s.log.Info("removed the sessions past retention.maxAge", "sessions", len(gone))
	}
	return err
}
