package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/secret"
)

// Redactions are the secrets that have been redacted up to some moment. Every write masks
// them. A host masks what it compares with the log, and what it sends on.
type Redactions struct {
	secret.Set
	// newest tells one state of the table from another, also across a restore.
	newest string
	store  *Store
}

// Redactions returns the same pointer until a Redact adds a secret, or ends.
func (s *Store) Redactions(ctx context.Context) (*Redactions, error) {
	r, err := s.redactions(s.db.reader(ctx))
	if errors.Is(err, ErrDamaged) && s.Mend(ctx, err) == nil {
		return s.redactions(s.db.reader(ctx))
	}
	return r, err
}

func (s *Store) redactions(c conn) (*Redactions, error) {
	r := &Redactions{store: s}
	if err := c.one("SELECT coalesce((SELECT concat(id, ' ', hex(sum)) FROM redactions ORDER BY id DESC LIMIT 1), '')", nil, &r.newest); err != nil {
		return nil, err
	}
	known := s.redacted.Load()
	if known != nil && known.newest == r.newest {
		return known, nil
	}
	var marks []secret.Mark
	err := c.each("SELECT salt, length, sum, sieve FROM redactions ORDER BY id", nil, func(rows *sql.Rows) error {
		var m secret.Mark
		err := rows.Scan(&m.Salt, &m.Length, &m.Sum, &m.Sieve)
		marks = append(marks, m)
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.Set = secret.NewSet(marks); !s.redacted.CompareAndSwap(known, r) {
		return s.redactions(c)
	}
	return r, nil
}

// writeMasked is like write, for a transaction that stores conversation text.
func (s *Store) writeMasked(ctx context.Context, f func(tx conn, r *Redactions) error) error {
	return s.db.write(ctx, func(tx conn) error {
		r, err := s.redactions(tx)
		if err != nil {
			return err
		}
		return f(tx, r)
	})
}

// Masked returns an event or, if it holds a secret, a copy that does not.
func (r *Redactions) Masked(e *conversation.Event) (*conversation.Event, error) {
	if r.Set == nil {
		return e, nil
	}
	raw, err := storedForm(e.Message)
	if err != nil {
		return nil, err
	}
	if masked := r.JSON(raw); masked != raw {
		e = new(*e)
		if e.Message, err = r.store.message(e.Dialect, masked); err != nil {
			return nil, fmt.Errorf("mask seq %d: %w", e.Seq, err)
		}
		e.PrefixHash = 0 // it rests on the secret
	}
	if cp := e.Checkpoint; cp != nil && r.Text(cp.Summary) != cp.Summary {
		e = new(*e)
		e.Checkpoint = new(*cp)
		e.Checkpoint.Summary = r.Text(cp.Summary)
	}
	return e, nil
}

// MaskAll is like Masked, for each event of a slice, in place.
func (r *Redactions) MaskAll(events []*conversation.Event) error {
	for i, e := range events {
		if masked, err := r.Masked(e); err != nil {
			return err
		} else if masked != e { // others may be reading the slice
			events[i] = masked
		}
	}
	return nil
}

func (r *Redactions) maskChange(c *Change) error {
	if r.Set == nil {
		return nil
	}
	if c.Create != nil {
		c.Create = new(*c.Create)
		c.Create.Title = r.Text(c.Create.Title)
	}
	if c.Envelope != nil {
		c.Envelope = &Envelope{c.Envelope.Dialect, r.JSON(c.Envelope.Body)}
	}
	if c.Echo != nil && r.JSON(c.Echo.Raw) != c.Echo.Raw {
		c.Echo = nil
	}
	return r.MaskAll(c.Events)
}
