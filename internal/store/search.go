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
	// them share is found once: in its own session, if that is among them.
	Sessions []string
	// Asker, if set, is a session whose own events from Before on are left out.
	Asker  string
	Before conversation.Seq
}

// A Ranking holds the score of each event in a scope.
type Ranking struct {
	*index.Ranking
	heirs map[int64][]heir
}

// An heir is a session in scope whose log holds a stored session's events up to last.
type heir struct {
	id   string
	last conversation.Seq
}

// Session returns the id of the session in which an event was found.
func (r *Ranking) Session(doc index.Doc) string {
	heirs := r.heirs[doc.Session]
	return heirs[slices.IndexFunc(heirs, func(h heir) bool { return doc.Seq <= h.last })].id
}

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

// resolve returns two maps by session key: the heirs of its events, and its last seq in scope.
func (c conn) resolve(scope Scope) (map[int64][]heir, map[int64]conversation.Seq, error) {
	heirs, through := map[int64][]heir{}, map[int64]conversation.Seq{}
	var forks []int64
	err := c.each("SELECT s.key, s.id, s.parent_seq IS NOT NULL FROM json_each(?) a CROSS JOIN sessions s ON s.id = a.value",
		args(jsonList(scope.Sessions)), func(rows *sql.Rows) error {
			var key int64
			var inherits bool
			own := heir{last: math.MaxInt64}
			err := rows.Scan(&key, &own.id, &inherits)
			if heirs[key], through[key] = []heir{own}, own.last; inherits {
				forks = append(forks, key)
			}
			return err
		})
	if err != nil {
		return nil, nil, err
	}
	for _, fork := range forks {
		log, err := c.ancestry(fork)
		if err != nil {
			return nil, nil, err
		}
		for _, part := range log[:len(log)-1] {
			heirs[part.key] = append(heirs[part.key], heir{heirs[fork][0].id, part.last})
			through[part.key] = max(through[part.key], part.last)
		}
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
