package store

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"sort"

	"github.com/handoff/handoff/internal/conversation"
)

// A stretch is the part of a session's log that one row of sessions holds.
type stretch struct {
	key         int64
	first, last conversation.Seq
}

// ancestry returns the stretches of a session's log that reach from or beyond, oldest first.
// It looks at no ancestor before them.
func (c conn) ancestry(key int64, from conversation.Seq) (log []stretch, err error) {
	err = c.each(`WITH RECURSIVE line (key, parent, parent_seq, last) AS (
			SELECT key, parent, parent_seq, ?3 FROM sessions WHERE key = ?1
			UNION ALL
			SELECT s.key, s.parent, s.parent_seq, min(line.last, line.parent_seq)
			FROM line JOIN sessions s ON s.key = line.parent WHERE line.parent_seq >= ?2)
		SELECT key, coalesce(parent_seq + 1, ?2), last FROM line WHERE parent_seq IS NULL OR parent_seq < last`,
		args(key, from, int64(math.MaxInt64)), func(rows *sql.Rows) error {
			var part stretch
			err := rows.Scan(&part.key, &part.first, &part.last)
			log = append(log, part)
			return err
		})
	slices.Reverse(log)
	return log, err
}

// viewLog runs f on one consistent state of a session's log, from a seq on.
func (s *Store) viewLog(ctx context.Context, id string, from conversation.Seq, f func(tx conn, log []stretch) error) error {
	return s.db.view(ctx, func(tx conn) error {
		key, _, err := tx.key(id)
		if err != nil {
			return err
		}
		log, err := tx.ancestry(key, from)
		if err != nil {
			return err
		}
		return f(tx, log)
	})
}

// within returns the first n events of a log that lie in span and meet an SQL condition.
func (s *Store) within(c conn, log []stretch, span conversation.Span, condition string, n int) (events []*conversation.Event, err error) {
	start := sort.Search(len(log), func(i int) bool { return log[i].last >= span.First })
	for _, part := range log[start:] {
		if len(events) == n || part.first > span.Last {
			break
		}
		own, err := s.events(c, "WHERE e.session = ? AND e.seq BETWEEN ? AND ? AND "+condition+" ORDER BY e.seq LIMIT ?",
			part.key, span.First, min(span.Last, part.last), n-len(events))
		if err != nil {
			return nil, err
		}
		events = append(events, own...)
	}
	return events, nil
}
