package store

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"
)

// Repaired describes a log that was rebuilt.
type Repaired struct {
	Health
	// Kept is the path of the damaged file.
	Kept string
	// Incomplete names the tables that may have lost rows.
	Incomplete []string
}

// ForgotSecrets is what to tell the person if Repaired.LostRedactions.
const ForgotSecrets = "secrets that were redacted may no longer be masked: redact them again"

// LostRedactions reports whether the damage reached what is kept of redacted secrets.
func (r *Repaired) LostRedactions() bool { return slices.Contains(r.Incomplete, "redactions") }

// Repair checks all of the log in dir. If that is damaged, it is copied aside, and replaced with what
// can be read of it. For a sound log the result is nil.
func Repair(ctx context.Context, dir string, read Reader) (*Repaired, error) {
	if err := checkPresent(dir); err != nil {
		return nil, err
	}
	return repair(ctx, filepath.Join(dir, logFile), read)
}

func repair(ctx context.Context, path string, read Reader) (*Repaired, error) {
	err := withRoom(path, func(bool) error {
		return using(path, nil, func(db *database) error { return new(Health).check(db.reader(ctx), read) })
	})
	if !errors.Is(err, ErrDamaged) {
		return nil, err
	}
	r := &Repaired{Kept: path + damagedMark + time.Now().Format("20060102-150405.000")}
	err = replaceLog(ctx, path, func(draft string) (err error) {
		if err := copyPages(ctx, path, r.Kept); err != nil {
			return err
		}
		if r.Incomplete, err = salvage(ctx, r.Kept, draft, read); err != nil {
			return err
		}
		r.Health, err = finishDraft(ctx, draft, read)
		return err
	})
	if err != nil { // the copy stays only if the damaged log does not
		return nil, errors.Join(fmt.Errorf("repair: %w", err), removeDatabase(r.Kept))
	}
	return r, nil
}

// copyPages copies one state of a damaged file, with what its write-ahead log adds.
func copyPages(ctx context.Context, from, to string) error {
	err := using(from, tolerant, func(db *database) error {
		return writePrivately(to, func(file io.Writer) error {
			w := bufio.NewWriter(file)
			return errors.Join(db.reader(ctx).each("SELECT data FROM sqlite_dbpage", nil, func(rows *sql.Rows) error {
				var page sql.RawBytes
				if err := rows.Scan(&page); err != nil {
					return err
				}
				_, err := w.Write(page)
				return err
			}), w.Flush())
		})
	})
	if errors.Is(err, ErrDamaged) { // SQLite cannot open it at all
		return copyDatabase(from, to)
	}
	return err
}
