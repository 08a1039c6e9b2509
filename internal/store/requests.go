package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// A Request records one call of the model in a session.
type Request struct {
	// Seq is the session's head when the call was made.
	Seq             conversation.Seq
	Time            time.Time
	Provider, Model string
	// HistoryTools counts the tools that Handoff added.
	HistoryTools    int
	Window, Trigger int
	// Estimate is the prompt's size before correction; Usage is the server's count.
	Estimate int
	Usage    compact.Usage
	// Waited is how long the call was held for a summary.
	Waited time.Duration
	// Bytes is the size of the client's request to the gateway, or 0.
	Bytes int
}

func (c conn) insertRequest(key int64, r *Request) error {
	return c.exec(`INSERT INTO requests (session, seq, time, provider, model, history_tools, window, trigger, estimate, prompt, cached, output, waited, bytes)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		key, r.Seq, r.Time.UnixMilli(), r.Provider, r.Model, r.HistoryTools, r.Window, r.Trigger, r.Estimate, r.Usage.Prompt, r.Usage.Cached, r.Usage.Output,
		r.Waited.Milliseconds(), r.Bytes)
}

func (c conn) requests(clauses string, values ...any) (found []Request, err error) {
	const columns = "SELECT seq, time, provider, model, history_tools, window, trigger, estimate, prompt, cached, output, waited, bytes FROM requests "
	err = c.each(columns+clauses, values, func(rows *sql.Rows) error {
		var r Request
		var millis, waited int64
		err := rows.Scan(&r.Seq, &millis, &r.Provider, &r.Model, &r.HistoryTools, &r.Window, &r.Trigger, &r.Estimate, &r.Usage.Prompt, &r.Usage.Cached, &r.Usage.Output, &waited, &r.Bytes)
		r.Time, r.Waited = time.UnixMilli(millis), time.Duration(waited)*time.Millisecond
		found = append(found, r)
		return err
	})
	return found, err
}

// LastRequest returns a session's latest call, or nil.
func (s *Store) LastRequest(ctx context.Context, id string) (*Request, error) {
	found, err := s.db.reader(ctx).requests("WHERE session = (SELECT key FROM sessions WHERE id = ?) ORDER BY id DESC LIMIT 1", id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// RequestPage returns up to n of a session's calls, oldest first, after skipping some.
func (s *Store) RequestPage(ctx context.Context, id string, skip, n int) ([]Request, error) {
	return s.db.reader(ctx).requests(`WHERE id IN (
		SELECT id FROM requests WHERE session = (SELECT key FROM sessions WHERE id = ?) ORDER BY id LIMIT ? OFFSET ?) ORDER BY id`, id, n, skip)
}

// RecordAttempt keeps the diagnostics of a summary call.
func (s *Store) RecordAttempt(ctx context.Context, id string, a compact.Attempt) error {
	diagnostics, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return s.db.write(ctx, func(tx conn) error {
		if err := tx.exec("UPDATE sessions SET billed = billed + ? WHERE id = ?", a.PromptTokens+a.OutputTokens, id); err != nil {
			return err
		}
		return tx.exec("INSERT INTO attempts (session, seq, time, millis, diagnostics) SELECT key, head, ?, ?, ? FROM sessions WHERE id = ?",
			time.Now().UnixMilli(), a.Took.Milliseconds(), string(diagnostics), id)
	})
}
