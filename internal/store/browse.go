package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// A WorkspaceCount says how many sessions a workspace has.
type WorkspaceCount struct {
	Name     string
	Sessions int
}

// Workspaces returns every workspace, the most recently used first.
func (s *Store) Workspaces(ctx context.Context) (all []WorkspaceCount, err error) {
	err = s.db.reader(ctx).each("SELECT workspace, count(*) FROM sessions GROUP BY workspace ORDER BY max(updated) DESC, workspace", nil, func(rows *sql.Rows) error {
		var w WorkspaceCount
		err := rows.Scan(&w.Name, &w.Sessions)
		all = append(all, w)
		return err
	})
	return all, err
}

// SessionIDs returns the id of every session.
func (s *Store) SessionIDs(ctx context.Context) ([]string, error) {
	return column[string](s.db.reader(ctx), "SELECT id FROM sessions WHERE ?1 IS NULL OR workspace = ?1", s.only)
}

// SessionPage returns up to n sessions, the most recently used first, after
// skipping some. A nil workspace stands for all.
func (s *Store) SessionPage(ctx context.Context, workspace *string, skip, n int) ([]Session, error) {
	return s.db.reader(ctx).sessions(`WHERE s.key IN (
			SELECT key FROM sessions WHERE ?1 IS NULL OR workspace = ?1 ORDER BY updated DESC, key DESC LIMIT ?2 OFFSET ?3)
		ORDER BY s.updated DESC, s.key DESC`, workspace, n, skip)
}

// NewestChildren returns a session's newest n children, the newest first.
func (s *Store) NewestChildren(ctx context.Context, id string, n int) ([]Session, error) {
	return s.db.reader(ctx).sessions("WHERE s.parent = (SELECT key FROM sessions WHERE id = ?) ORDER BY s.key DESC LIMIT ?", id, n)
}

// A Size measures a session.
type Size struct {
	// Events and Handoffs include those that it inherited.
	Events, Handoffs   int
	Requests, Children int
	// Compacted is the tokens that a handoff has left since the last request, or 0.
	Compacted int
}

// Size measures a session from the indexes alone.
func (s *Store) Size(ctx context.Context, id string) (size Size, err error) {
	err = s.viewLog(ctx, id, 0, func(tx conn, log []stretch) error {
		for _, part := range log {
			var events, handoffs int
			err := tx.one(`SELECT (SELECT count(*) FROM events WHERE session = ?1 AND seq <= ?2),
				(SELECT count(*) FROM events INDEXED BY events_that_replace WHERE session = ?1 AND seq <= ?2 AND first IS NOT NULL AND kind = 'handoff')`,
				args(part.key, part.last), &events, &handoffs)
			if err != nil {
				return err
			}
			size.Events, size.Handoffs = size.Events+events, size.Handoffs+handoffs
		}
		return tx.one(`SELECT (SELECT count(*) FROM requests WHERE session = ?1), (SELECT count(*) FROM sessions WHERE parent = ?1),
			coalesce((SELECT after FROM checkpoints WHERE session = ?1
				AND seq > (SELECT seq FROM requests WHERE session = ?1 ORDER BY id DESC LIMIT 1) ORDER BY seq DESC LIMIT 1), 0)`,
			args(log[len(log)-1].key), &size.Requests, &size.Children, &size.Compacted)
	})
	return size, err
}

// AttemptsWithin returns the last n summary calls that ended while a session's
// head was within span, oldest first.
func (s *Store) AttemptsWithin(ctx context.Context, id string, span conversation.Span, n int) (all []compact.Attempt, err error) {
	err = s.db.reader(ctx).each(`SELECT millis, diagnostics FROM (SELECT * FROM attempts
		WHERE session = (SELECT key FROM sessions WHERE id = ?) AND seq BETWEEN ? AND ? ORDER BY id DESC LIMIT ?) ORDER BY id`,
		args(id, span.First, span.Last, n), func(rows *sql.Rows) error {
			var millis int64
			var diagnostics []byte
			if err := rows.Scan(&millis, &diagnostics); err != nil {
				return err
			}
			a := compact.Attempt{Took: time.Duration(millis) * time.Millisecond}
			err := json.Unmarshal(diagnostics, &a)
			all = append(all, a)
			return err
		})
	return all, err
}
