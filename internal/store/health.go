package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// Health describes a store that is sound.
type Health struct {
	Format, Sessions, Events int
	// Bytes is the size of the log and the index together.
	Bytes int64
}

// Inspect checks every page of the log in dir, which must hold a store. Unlike
// [Open], it upgrades nothing. Its errors hold no conversation text.
func Inspect(ctx context.Context, dir string) (h Health, err error) {
	if err = checkPresent(dir); err == nil {
		err = using(filepath.Join(dir, logFile), nil, func(db *database) error { return h.read(db.reader(ctx)) })
	}
	h.Bytes = Bytes(dir)
	return h, err
}

// Bytes returns the size of the log and the index in dir.
func Bytes(dir string) (n int64) {
	for _, file := range []string{logFile, indexName} {
		for _, suffix := range []string{"", "-wal"} {
			if info, err := os.Stat(filepath.Join(dir, file+suffix)); err == nil {
				n += info.Size()
			}
		}
	}
	return n
}

// errForeign is damage if the file is a store's own.
var errForeign = fmt.Errorf("%w (it lacks Handoff's tables)", ErrDamaged)

func (h *Health) count(c conn) (err error) {
	if h.Format, err = c.format(migrations); err != nil || h.Format == 0 {
		return err
	}
	err = c.one("SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM events)", nil, &h.Sessions, &h.Events)
	if hasCode(err, sqlite3.SQLITE_ERROR) {
		return errForeign
	}
	return err
}

func (h *Health) read(c conn) error {
	if err := h.count(c); err != nil || h.Format == 0 {
		return err
	}
	var verdict string
	if err := c.one("PRAGMA integrity_check(1)", nil, &verdict); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("%w (%s)", ErrDamaged, strings.Join(strings.Fields(verdict), " "))
}

// check is like read, and also finds the damage that SQLite cannot see, since it keeps no checksums.
func (h *Health) check(c conn, read Reader) error {
	if err := h.read(c); err != nil || h.Format == 0 {
		return err
	}
	return c.eachUnreadable(read, func(id int64) error { return fmt.Errorf("%w (event %d %w)", ErrDamaged, id, errUnreadable) })
}

func (c conn) eachUnreadable(read Reader, f func(id int64) error) error {
	s := Store{read: read}
	return c.each("SELECT id, dialect, raw FROM events", nil, func(rows *sql.Rows) error {
		var id int64
		var dialect, raw string
		if err := rows.Scan(&id, &dialect, &raw); err != nil {
			return err
		}
		if _, err := s.message(dialect, raw); err != nil {
			return f(id)
		}
		return nil
	})
}
