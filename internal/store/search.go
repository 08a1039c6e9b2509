package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
	"github.com/handoff/handoff/internal/search/terms"
)

// A Scope is the events that a search may see.
type Scope struct {
	// Sessions are searched with what they inherited. An event that several of
	// them share is found once: in its own session, if that is among them, and
	// otherwise in the one that inherited most from there.
	Sessions []string
	// Asker, if set, is a session whose own events from Before on are left out.
	Asker  string
	Before conversation.Seq
}

// A Ranking holds the score of each event in a scope.
type Ranking struct {
	*index.Ranking
	heirs map[int64]heir
}

// An heir is a session in scope whose log holds a stored session's events up to last.
type heir struct {
	id   string
	last conversation.Seq
}

// Session returns the id of the session in which an event was found.
func (r *Ranking) Session(doc index.Doc) string { return r.heirs[doc.Session].id }

// Inherited reports whether that session has the event from an ancestor.
func (r *Ranking) Inherited(doc index.Doc) bool { return r.heirs[doc.Session].last != math.MaxInt64 }

// Rank brings the index up to date, and scores a scope's events against a query.
func (s *Store) Rank(ctx context.Context, q terms.Query, scope Scope) (*Ranking, error) {
	var r Ranking
	err := s.withIndex(ctx, func(db *database) error {
		if err := s.catchUp(ctx, db); err != nil {
			return err
		}
		var through map[int64]conversation.Seq
		err := s.db.view(ctx, func(log conn) (err error) {
			r.heirs, through, err = log.resolve(scope)
			return err
		})
		if err != nil {
			return err
		}
		return db.view(ctx, func(tx conn) error {
			corpus, err := s.index.corpus(tx, through)
			if err == nil {
				r.Ranking, err = index.Rank(q, corpus)
			}
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("search: %w", err)
	}
	return &r, nil
}

// heirs returns the heir of each session that holds part of the given sessions' logs, by key.
func (c conn) heirs(sessions []string) (map[int64]heir, error) {
	heirs := map[int64]heir{}
	err := c.each("SELECT s.key, s.id FROM json_each(?) a CROSS JOIN sessions s ON s.id = a.value", args(jsonList(sessions)), func(rows *sql.Rows) error {
		var key int64
		own := heir{last: math.MaxInt64}
		err := rows.Scan(&key, &own.id)
		heirs[key] = own
		return err
	})
	if err != nil {
		return nil, err
	}
	// A fork is newer than its parent, so in this order each has its heir by the time it passes that on.
	err = c.each(`WITH RECURSIVE forks (key, parent, parent_seq) AS (
			SELECT s.key, s.parent, s.parent_seq FROM json_each(?) a CROSS JOIN sessions s ON s.key = a.value WHERE s.parent_seq IS NOT NULL
			UNION
			SELECT s.key, s.parent, s.parent_seq FROM forks JOIN sessions s ON s.key = forks.parent WHERE s.parent_seq IS NOT NULL)
		SELECT key, parent, parent_seq FROM forks ORDER BY key DESC`, args(jsonList(slices.Collect(maps.Keys(heirs)))), func(rows *sql.Rows) error {
		var fork, parent int64
		var parentSeq conversation.Seq
		if err := rows.Scan(&fork, &parent, &parentSeq); err != nil {
			return err
		}
		h := heirs[fork]
		h.last = min(h.last, parentSeq)
		if rival, ok := heirs[parent]; !ok || h.last > rival.last {
			heirs[parent] = h
		}
		return nil
	})
	return heirs, err
}

// resolve returns two maps by session key: the heir of its events, and its last seq in scope.
func (c conn) resolve(scope Scope) (map[int64]heir, map[int64]conversation.Seq, error) {
	heirs, err := c.heirs(scope.Sessions)
	if err != nil {
		return nil, nil, err
	}
	through := make(map[int64]conversation.Seq, len(heirs))
	for key, h := range heirs {
		through[key] = h.last
	}
	asker, _, err := c.key(scope.Asker)
	if errors.Is(err, ErrNotFound) {
		return heirs, through, nil
	}
	if last, ok := through[asker]; ok {
		through[asker] = min(last, scope.Before-1)
	}
	return heirs, through, err
}

// corpus returns the segments that hold the sessions. They can be read until c's transaction ends.
func (x *indexFile) corpus(c conn, through map[int64]conversation.Seq) (index.Corpus, error) {
	corpus := index.Corpus{Through: through}
	err := c.each(`SELECT s.first, s.last, s.bytes, s.seal, s.blocks, sum(h.events), sum(h.terms)
		FROM json_each(?) a CROSS JOIN holdings h ON h.session = a.value JOIN segments s ON s.first = h.segment
		GROUP BY s.first ORDER BY s.first`, args(jsonList(slices.Collect(maps.Keys(through)))), func(rows *sql.Rows) error {
		var e extent
		var held index.Totals
		segment := index.Segment{Read: func(n int) (block []byte, err error) {
			if err = c.one("SELECT data FROM blocks WHERE segment = ? AND n = ?", args(e.first, n), &block); errors.Is(err, sql.ErrNoRows) {
				err = index.ErrDamaged
			}
			return block, err
		}}
		err := rows.Scan(&e.first, &e.last, &e.bytes, &e.seal, &segment.Blocks, &held.Events, &held.Terms)
		segment.Memo = x.memo(e)
		corpus.Segments = append(corpus.Segments, segment)
		corpus.Totals.Events += held.Events
		corpus.Totals.Terms += held.Terms
		return err
	})
	return corpus, err
}
