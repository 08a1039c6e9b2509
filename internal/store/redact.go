package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/secret"
)

// Redacted counts the records that held a secret.
type Redacted struct {
	Events int
	// Others are summaries, pins, titles and system prompts.
	Others int
	// Partial are the messages and pins that still hold a piece of a secret, which may be harmless.
	Partial int
}

// Redact masks secrets in all that is stored and will be, and scrubs the files. If it is
// interrupted, running it again finishes the work.
func (s *Store) Redact(ctx context.Context, secrets []string) (Redacted, error) {
	r, err := s.mark(ctx, secrets)
	if err != nil {
		return Redacted{}, fmt.Errorf("redact: %w", err)
	}
	var n Redacted
	// A new fork, or one whose parent is deleted, gets a copy of rows that have yet to be masked.
	for after := make([]int64, len(textColumns)); ; {
		before := n
		for i, col := range textColumns {
			if after[i], err = r.column(ctx, col, after[i], &n); err != nil {
				return n, fmt.Errorf("redact: %w", err)
			}
		}
		if n.Events+n.Others == before.Events+before.Others {
			break
		}
	}
	// A host that loaded a session meanwhile has pieces of the secrets in memory. This has it load again.
	err = s.db.step(ctx, func(tx conn) error {
		return tx.exec("UPDATE redactions SET id = id + 1 WHERE id = (SELECT max(id) FROM redactions)")
	})
	if err != nil {
		return n, fmt.Errorf("redact: %w", err)
	}
	return n, s.Scrub(ctx)
}

// A redaction is one run of Redact.
type redaction struct {
	*Redactions
	// pieces is for the text that Handoff wrote, which may cut a secret short. A client's
	// message gets only what its next request will get, or the two would differ. A pin is
	// left its pieces too: it may name the host of a database's URL, and has no other copy.
	pieces secret.Set
}

// mark records the secrets that are new.
func (s *Store) mark(ctx context.Context, secrets []string) (r redaction, err error) {
	var added []string
	err = s.db.step(ctx, func(tx conn) (err error) {
		if r.Redactions, err = s.redactions(tx); err != nil {
			return err
		}
		added = r.Unmasked(secrets)
		for _, m := range secret.Marks(added) {
			if err := tx.exec("INSERT INTO redactions (salt, length, sum, sieve) VALUES (?, ?, ?, ?)", m.Salt, m.Length, m.Sum, m.Sieve); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		r.pieces = secret.Pieces(slices.Concat(secrets, added))
		r.Redactions, err = s.Redactions(ctx)
	}
	return r, err
}

// A textColumn may hold conversation text.
type textColumn struct {
	table, name string
	// verbatim is set for plain text that is as the person gave it.
	verbatim bool
	// rewrite is set for a column of JSON, which others derive from.
	rewrite func(r redaction, ctx context.Context, row int64) (old, masked string, err error)
}

// hasPiece reports whether a value of the column has any part of a secret.
func (r redaction) hasPiece(col textColumn, text string) bool {
	if col.rewrite != nil {
		return r.pieces.JSON(text) != text
	}
	return r.pieces.Text(text) != text
}

var textColumns = []textColumn{
	{table: "pins", name: "text", verbatim: true},
	{table: "amendments", name: "summary"},
	{table: "sessions", name: "title"},
	{table: "sessions", name: "compact_focus", verbatim: true},
	{table: "events", name: "raw", rewrite: redaction.event},
	{table: "checkpoints", name: "summary"},
	{table: "envelopes", name: "body", rewrite: redaction.envelope},
}

// column masks the rows after a rowid, and returns the last. It takes the newest first,
// because a running conversation is known by those.
func (r redaction) column(ctx context.Context, col textColumn, after int64, n *Redacted) (last int64, err error) {
	const page = 256 // for as long as a query is open, SQLite cannot reuse its write-ahead log
	log := r.store.db.reader(ctx)
	if err := log.one("SELECT coalesce(max(rowid), 0) FROM "+col.table, nil, &last); err != nil {
		return 0, err
	}
	for next := last; next > after; {
		var suspects []int64
		from := next
		next = after
		err := log.each(fmt.Sprintf("SELECT rowid, %s FROM %s WHERE rowid > ? AND rowid <= ? ORDER BY rowid DESC LIMIT ?", col.name, col.table), args(after, from, page), func(rows *sql.Rows) error {
			var row int64
			var text string
			err := rows.Scan(&row, &text)
			if next = row - 1; r.hasPiece(col, text) {
				suspects = append(suspects, row)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		for _, row := range suspects {
			if err := r.row(ctx, col, row, n); err != nil {
				return 0, err
			}
		}
	}
	return last, nil
}

// row masks one value, and counts it.
func (r redaction) row(ctx context.Context, col textColumn, row int64, n *Redacted) (err error) {
	var old, masked string
	if col.rewrite != nil {
		old, masked, err = col.rewrite(r, ctx, row)
	} else {
		old, masked, err = r.plain(ctx, col, row)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows): // deleted meanwhile
		return nil
	case err != nil:
		return err
	case masked == old:
	case col.table == "events":
		n.Events++
	default:
		n.Others++
	}
	if r.hasPiece(col, masked) {
		n.Partial++
	}
	return nil
}

func (r redaction) plain(ctx context.Context, col textColumn, row int64) (old, masked string, err error) {
	err = r.store.db.step(ctx, func(tx conn) error {
		if err := tx.one(fmt.Sprintf("SELECT %s FROM %s WHERE rowid = ?", col.name, col.table), args(row), &old); err != nil {
			return err
		}
		if masked = r.Text(old); !col.verbatim {
			masked = r.pieces.Text(masked)
		}
		return tx.exec(fmt.Sprintf("UPDATE %s SET %s = ? WHERE rowid = ?", col.table, col.name), masked, row)
	})
	return old, masked, err
}

// event masks an event. The prefix hashes that rest on it go first: they would find nothing now,
// and would let a guess at the secret be tested.
func (r redaction) event(ctx context.Context, id int64) (raw, masked string, _ error) {
	var (
		key, seq int64
		kind     conversation.Kind
		dialect  string
	)
	db := r.store.db
	if err := db.reader(ctx).one("SELECT session, seq, kind, dialect, raw FROM events WHERE id = ?", args(id), &key, &seq, &kind, &dialect, &raw); err != nil {
		return "", "", err
	}
	ofClient := kind == conversation.KindMessage || kind == conversation.KindClientOnly
	if masked = r.JSON(raw); !ofClient {
		masked = r.pieces.JSON(masked)
	}
	if masked == raw {
		return raw, masked, nil
	}
	var hash conversation.Hash
	if m, err := r.store.message(dialect, masked); err == nil { // a damaged event loses its secret too
		hash = m.Hash
		if m.Role != conversation.Tool && ofClient {
			if err := db.dropAnchors(ctx, key, seq); err != nil {
				return "", "", err
			}
		}
	}
	return raw, masked, db.step(ctx, func(tx conn) error {
		if err := tx.exec("UPDATE events SET raw = ?, hash = ? WHERE id = ?", []byte(masked), hash[:], id); err != nil {
			return err
		}
		return tx.exec("INSERT INTO rewrites VALUES (?)", id)
	})
}

// dropAnchors clears the prefix hashes from a seq on, in a session and in all that inherit that seq.
func (db *database) dropAnchors(ctx context.Context, key, seq int64) error {
	ids, err := column[int64](db.reader(ctx), `WITH RECURSIVE heirs (key) AS (
			SELECT ?1 UNION SELECT s.key FROM sessions s JOIN heirs ON s.parent = heirs.key WHERE s.parent_seq >= ?2)
		SELECT id FROM heirs JOIN events ON session = heirs.key AND seq >= ?2 WHERE anchor IS NOT NULL`, key, seq)
	if err != nil {
		return err
	}
	return db.inBatches(ctx, ids, 32, func(tx conn, id int64) error { return tx.exec("UPDATE events SET anchor = NULL WHERE id = ?", id) })
}

// envelope replaces an envelope, which is stored under its hash.
func (r redaction) envelope(ctx context.Context, row int64) (body, maskedBody string, err error) {
	var e, masked Envelope
	err = r.store.db.step(ctx, func(tx conn) error {
		var old []byte
		if err := tx.one("SELECT hash, dialect, body FROM envelopes WHERE rowid = ?", args(row), &old, &e.Dialect, &e.Body); err != nil {
			return err
		}
		if masked = (Envelope{e.Dialect, r.JSON(e.Body)}); masked == e {
			return nil
		}
		hash, err := tx.putEnvelope(&masked)
		for _, table := range []string{"sessions", "requests"} {
			if err == nil {
				err = tx.exec("UPDATE "+table+" SET envelope = ? WHERE envelope = ?", hash, old)
			}
		}
		if err != nil {
			return err
		}
		return tx.exec("DELETE FROM envelopes WHERE hash = ?", old)
	})
	return e.Body, masked.Body, err
}
