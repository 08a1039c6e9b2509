package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// Stats sum up what sessions did themselves, without what they inherited.
type Stats struct {
	Sessions int
	// Turns counts the agents' requests that were answered, and Lookups the calls
	// of history tools that were answered within them.
	Turns, Lookups int
	Handoffs       map[conversation.Method]int
	// Waited is how long those turns were held for summaries.
	Waited time.Duration
	// SummaryCalls includes the FailedSummaryCalls.
	SummaryCalls, FailedSummaryCalls int
	// The server's counts. ForTurns includes the rounds that lookups add.
	ForTurns, ForSummaries compact.Usage
}

// inScope picks rows by their session and time. Its arguments are the workspace
// that the store is confined to, a session's id or "", and the earliest time.
const inScope = ` t.time >= ?3 AND t.session IN (SELECT key FROM sessions WHERE (?1 IS NULL OR workspace = ?1) AND ?2 IN ('', id))`

// Stats sums up the time since some moment, in one session or, if id is empty, in all.
func (s *Store) Stats(ctx context.Context, id string, since time.Time) (Stats, error) {
	c, scope := s.db.reader(ctx), args(s.only, id, since.UnixMilli())
	stats := Stats{Handoffs: map[conversation.Method]int{}}

	// A request that goes on from a lookup's result is another round of the same turn.
	err := c.each(`SELECT count(DISTINCT session), total(waited), total(prompt), total(cached), total(output),
			count(*) FILTER (WHERE 'lookup' IS NOT (
				SELECT kind FROM events WHERE session = t.session AND seq <= t.seq AND first IS NULL ORDER BY seq DESC LIMIT 1))
		FROM requests t WHERE`+inScope, scope, func(rows *sql.Rows) error {
		var waited, prompt, cached, output float64 // total, unlike sum, is never NULL and cannot overflow
		err := rows.Scan(&stats.Sessions, &waited, &prompt, &cached, &output, &stats.Turns)
		stats.Waited = time.Duration(waited) * time.Millisecond
		stats.ForTurns = compact.Usage{Prompt: int(prompt), Cached: int(cached), Output: int(output)}
		return err
	})
	if err != nil {
		return stats, err
	}

	err = c.each(`SELECT count(*) FROM events t WHERE kind = 'lookup' AND origin = 'tool' AND`+inScope, scope,
		func(rows *sql.Rows) error { return rows.Scan(&stats.Lookups) })
	if err != nil {
		return stats, err
	}

	err = c.each(`SELECT `+checkpointMethod+`, count(*)
		FROM checkpoints c JOIN events t USING (session, seq) WHERE`+inScope+` GROUP BY 1`, scope, func(rows *sql.Rows) error {
		var method conversation.Method
		var n int
		err := rows.Scan(&method, &n)
		stats.Handoffs[method] = n
		return err
	})
	if err != nil {
		return stats, err
	}

	err = c.each(`SELECT diagnostics FROM attempts t WHERE`+inScope, scope, func(rows *sql.Rows) error {
		var diagnostics []byte
		var a compact.Attempt
		if err := rows.Scan(&diagnostics); err != nil {
			return err
		}
		if err := json.Unmarshal(diagnostics, &a); err != nil {
			return err
		}
		if stats.SummaryCalls++; a.Code != "" {
			stats.FailedSummaryCalls++
		}
		stats.ForSummaries.Prompt += a.PromptTokens
		stats.ForSummaries.Cached += a.CacheRead
		stats.ForSummaries.Output += a.OutputTokens
		return nil
	})
	return stats, err
}
