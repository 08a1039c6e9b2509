package store

import "context"

// Confine hides the sessions of all other workspaces from Session, Resolve, Sessions, SessionsIn
// and SessionIDs, which is where a person's ids come from. A session that one of its own took over
// stays in sight. Call it before the store is used.
func (s *Store) Confine(workspace string) { s.only = &workspace }

// visible returns the sessions that Confine leaves, and that meet an SQL condition. The condition
// may end in other clauses, and its parameters start at ?2.
func (s *Store) visible(ctx context.Context, condition string, values ...any) ([]Session, error) {
	const takenOver = `(WITH RECURSIVE earlier (key) AS (SELECT parent FROM sessions WHERE workspace = ?1 AND relation = 'relay'
		UNION SELECT parent FROM sessions JOIN earlier USING (key)) SELECT key FROM earlier)`
	return s.db.reader(ctx).sessions("WHERE (?1 IS NULL OR s.workspace = ?1 OR s.key IN "+takenOver+") AND "+condition, append(args(s.only), values...)...)
}
