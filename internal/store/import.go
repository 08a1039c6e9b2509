package store

import "context"

// The sources of sessions that were kept elsewhere first.
const (
	// SourceDSH marks a session of DeepSeek Harness, which has DSH's id and seqs.
	SourceDSH Source = "dsh"
	// SourceImport marks any other session that came from a file.
	SourceImport Source = "import"
)

// AgentDSH is the Agent of DeepSeek Harness.
const AgentDSH = "dsh"

// Subagent is a session that its parent started for a task.
const Subagent Relation = "subagent"

// Adopt gives a session a parent, from which it inherits no events. It does
// nothing if the session has one, if the parent is not stored, or if the parent
// descends from the session.
func (s *Store) Adopt(ctx context.Context, id, parent string, relation Relation) error {
	return s.db.write(ctx, func(tx conn) error {
		return tx.exec(`WITH RECURSIVE line (key) AS (
				SELECT key FROM sessions WHERE id = ?2 UNION SELECT parent FROM sessions JOIN line USING (key) WHERE parent IS NOT NULL)
			UPDATE sessions AS child SET parent = p.key, relation = ?3 FROM sessions p
			WHERE p.id = ?2 AND child.id = ?1 AND child.parent IS NULL AND child.key NOT IN line`, id, parent, relation)
	})
}
