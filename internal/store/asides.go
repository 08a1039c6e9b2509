package store

import "context"

// Asides returns the ids of the sessions that are no conversations of their own:
//
//   - side requests, including one that shares no history with its conversation, such as for a
//     title. That is a single exchange without tools, under the client's id for a session that is more;
//   - forks that are superseded: of the branches that a client has under one id, all but the one
//     that was used last.
func (s *Store) Asides(ctx context.Context) (map[string]bool, error) {
	ids, err := column[string](s.db.reader(ctx), `WITH RECURSIVE
		forks AS MATERIALIZED (
			SELECT s.key, s.parent FROM sessions s JOIN sessions p ON p.key = s.parent
			WHERE s.relation = ?1 AND s.parent_seq IS NOT NULL AND (s.client_id = p.client_id OR '' IN (s.client_id, p.client_id))),
		branches (root, key) AS (
			SELECT DISTINCT parent, parent FROM forks WHERE parent NOT IN (SELECT key FROM forks)
			UNION ALL
			SELECT root, s.key FROM branches JOIN sessions s ON s.parent = branches.key WHERE +s.key IN (SELECT key FROM forks)),
		named AS MATERIALIZED (
			SELECT id, owner, workspace, client_id, CASE WHEN head > 3 OR parent IS NOT NULL THEN FALSE
				ELSE NOT EXISTS (SELECT 1 FROM envelopes WHERE hash = envelope AND instr(body, CAST('"tools"' AS BLOB))) END AS slight
			FROM sessions WHERE source = ?3 AND client_id != '')
		SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY root ORDER BY updated DESC, key DESC) AS age
			FROM branches JOIN sessions USING (key)) WHERE age > 1
		UNION ALL
		SELECT id FROM sessions WHERE relation = ?2
		UNION ALL
		SELECT id FROM named WHERE slight AND (owner, workspace, client_id) IN (SELECT owner, workspace, client_id FROM named WHERE NOT slight)`,
		Fork, Side, SourceGateway)
	asides := make(map[string]bool, len(ids))
	for _, id := range ids {
		asides[id] = true
	}
	return asides, err
}
