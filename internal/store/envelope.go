package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
)

// An Envelope is a request body with the model, system text and tools alone.
// A session keeps only its latest, since a system prompt may change on every
// turn. Sessions that have the same one share it.
type Envelope struct{ Dialect, Body string }

// Envelope returns what a session's latest request carried, or nil.
func (s *Store) Envelope(ctx context.Context, id string) (*Envelope, error) {
	var e Envelope
	err := s.db.reader(ctx).one("SELECT dialect, body FROM envelopes JOIN sessions ON envelope = hash WHERE id = ?", args(id), &e.Dialect, &e.Body)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &e, err
}

// envelopeUnused is true of a row of envelopes that nothing refers to.
const envelopeUnused = `NOT EXISTS (SELECT 1 FROM sessions WHERE envelope = envelopes.hash)
	AND NOT EXISTS (SELECT 1 FROM requests WHERE envelope = envelopes.hash)`

// setEnvelope replaces a session's envelope.
func (c conn) setEnvelope(key int64, e *Envelope) error {
	var old []byte
	if err := c.one("SELECT envelope FROM sessions WHERE key = ?", args(key), &old); err != nil {
		return err
	}
	hash, err := c.putEnvelope(e)
	if err != nil {
		return err
	}
	if err := c.exec("UPDATE sessions SET envelope = ? WHERE key = ?", hash, key); err != nil {
		return err
	}
	return c.exec("DELETE FROM envelopes WHERE hash = ? AND "+envelopeUnused, old)
}

func (c conn) putEnvelope(e *Envelope) (hash []byte, _ error) {
	sum := sha256.Sum256([]byte(e.Dialect + "\n" + e.Body))
	hash = sum[:16]
	return hash, c.exec("INSERT OR IGNORE INTO envelopes (hash, dialect, body) VALUES (?, ?, ?)", hash, e.Dialect, []byte(e.Body))
}
