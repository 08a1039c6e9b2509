package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/conversation"
)

// A Change is what one transaction adds to a session.
type Change struct {
	// Create, if set, is the session itself, which does not exist yet.
	Create *Session
	// Head is the newest seq that the writer has seen. If the session has another, Append returns ErrStale.
	Head conversation.Seq
	// Events are numbered and dated, and follow Head. One that holds a redacted secret is
	// replaced, in this slice, with the masked copy that is stored.
	Events []*conversation.Event
	// Echo, if set, is a stored reply as the client sent it back. Its raw form replaces the one
	// assembled from the stream; its seq and hash stay.
	Echo *conversation.Event
	// Envelope, if set, is what the session's requests carry from now on.
	Envelope *Envelope
	// Title, if set, is given to a session that has none.
	Title string
	// Request, if set, records a call of the model.
	Request *Request
	// Compacted clears the session's CompactRequested, and sets its CompactFailure.
	Compacted      bool
	CompactFailure string
	// Relay, if set, updates the session's relay state, after Request is billed. ParentRelay updates
	// that of Create's parent, in the transaction that creates the child.
	Relay, ParentRelay RelayUpdate
}

// Append makes a change, wholly or not at all.
func (s *Store) Append(ctx context.Context, id string, change Change) error {
	err := s.append(ctx, id, change)
	if errors.Is(err, ErrDamaged) {
		if err = s.Mend(ctx, err); err == nil {
			err = s.append(ctx, id, change)
		}
	}
	if err != nil {
		return fmt.Errorf("append to session %s: %w", id, err)
	}
	s.grew(ctx, change.Events)
	return nil
}

func (s *Store) append(ctx context.Context, id string, change Change) error {
	return s.writeMasked(ctx, func(tx conn, r *Redactions) error {
		if err := r.maskChange(&change); err != nil {
			return err
		}
		if change.Create != nil {
			if err := tx.create(change.Create); err != nil {
				return err
			}
		}
		key, head, err := tx.key(id)
		if err != nil {
			return err
		}
		if head != change.Head {
			return ErrStale
		}
		err = tx.change(key, change)
		if err == nil && change.Relay != nil {
			err = tx.updateRelay(id, change.Relay)
		}
		if err == nil && change.ParentRelay != nil {
			err = tx.updateRelay(change.Create.Parent, change.ParentRelay)
		}
		return err
	})
}

func (c conn) change(key int64, change Change) error {
	head, updated := change.Head, time.Now()
	for _, e := range change.Events {
		if err := c.insertEvent(key, e); err != nil {
			return err
		}
		head, updated = e.Seq, e.Time
	}
	if e := change.Echo; e != nil {
		err := c.exec("UPDATE events SET raw = ? WHERE session = ? AND seq = ? AND hash = ? AND dialect = ?",
			[]byte(e.Raw), key, e.Seq, e.Hash[:], e.Dialect)
		if err != nil {
			return err
		}
	}
	if change.Envelope != nil {
		if err := c.setEnvelope(key, change.Envelope); err != nil {
			return err
		}
	}
	if change.Title != "" {
		if err := c.exec("UPDATE sessions SET title = ? WHERE key = ? AND title = ''", change.Title, key); err != nil {
			return err
		}
	}
	billed := 0
	if r := change.Request; r != nil {
		if err := c.insertRequest(key, r); err != nil {
			return err
		}
		billed = cmp.Or(r.Usage.Prompt, r.Estimate) + r.Usage.Output
	}
	if change.Compacted || conversation.Surface(change.Events).Handoff() != nil {
		err := c.exec(`UPDATE sessions SET compact_requested = compact_requested AND NOT ?1, compact_focus = iif(?1, '', compact_focus),
			compact_failure = ?2 WHERE key = ?3`, change.Compacted, change.CompactFailure, key)
		if err != nil {
			return err
		}
	}
	return c.exec("UPDATE sessions SET head = ?, updated = max(updated, ?), billed = billed + ? WHERE key = ?", head, updated.UnixMilli(), billed, key)
}

// insertEvent stores e. Its prefix hash goes in the column named anchor.
func (c conn) insertEvent(key int64, e *conversation.Event) error {
	var first, last, prefixHash any
	if e.IsEdit() {
		first, last = e.Replaces.First, e.Replaces.Last
	}
	if e.PrefixHash != 0 {
		prefixHash = e.PrefixHash
	}
	raw, err := storedForm(e.Message)
	if err != nil {
		return err
	}
	err = c.exec(`INSERT INTO events (session, seq, kind, origin, time, first, last, anchor, hash, dialect, raw)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, key, e.Seq, e.Kind, e.Origin, e.Time.UnixMilli(), first, last, prefixHash, e.Hash[:], e.Dialect, []byte(raw))
	if cp := e.Checkpoint; cp != nil && err == nil {
		err = c.exec(`INSERT INTO checkpoints (session, seq, through, window, mechanical, method, before, after, summary, amendment, pins)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, key, e.Seq, cp.Through, cp.Window, cp.Method == conversation.Mechanical,
			cmp.Or(cp.Method, conversation.Summarised), cp.Before, cp.After, cp.Summary, cp.Obeys.Amendment, cp.Obeys.Pins)
	}
	return err
}
