package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// ErrOccupied means that a restore would overwrite sessions.
var ErrOccupied = errors.New("the store holds sessions, which a restore would overwrite")

// Backup writes one consistent state of the log in dir to a new file that only its owner can read.
// It holds no writer up, and leaves a store that it can write to in the format that it has.
func Backup(ctx context.Context, dir, file string) error {
	if _, err := os.Lstat(filepath.Clean(file)); err == nil {
		return fmt.Errorf("%q exists, and a backup overwrites nothing", filepath.Clean(file))
	} else if err := checkPresent(dir); err != nil {
		return err
	}
	return withDraft(file, func(draft string) error {
		err := using(filepath.Join(dir, logFile), nil, func(db *database) error { return db.copyInto(ctx, draft) })
		if errors.Is(err, ErrReadOnly) || errors.Is(err, ErrFull) {
			var s *Store
			if s, err = openFrozen(ctx, dir, nil); err == nil {
				if err = errors.Join(s.db.copyInto(ctx, draft), s.Close()); errors.Is(err, ErrFull) {
					return fmt.Errorf("there is no room for %s: choose another disk", file)
				}
			}
		}
		if err != nil {
			return err
		}
		return putInPlace(draft, file)
	})
}

// copyInto copies every table, and nothing that was deleted, into a file that it first empties.
func (db *database) copyInto(ctx context.Context, path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	copied := make(chan error)
	go func() {
		copied <- db.reader(ctx).run("VACUUM INTO ?", func(statement *sql.Stmt) error {
			_, err := statement.ExecContext(ctx, path)
			return err
		})
	}()
	// To flush all of it at the end would hold up everyone else who waits for the disk.
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case failure := <-copied:
			return cmp.Or(failure, explain(err))
		case <-tick:
			err = cmp.Or(err, f.Sync())
		}
	}
}

// Restore makes the log in dir what a backup holds, wholly or not at all.
func Restore(ctx context.Context, dir, file string, overwrite bool, read Reader) (h Health, err error) {
	if info, err := os.Stat(file); err != nil {
		return h, err
	} else if !info.Mode().IsRegular() {
		return h, fmt.Errorf("%s is not a regular file", file)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return h, explain(err)
	}
	path := filepath.Join(dir, logFile)
	err = replaceLog(ctx, path, func(draft string) error {
		if !overwrite {
			if err := checkVacant(ctx, path); err != nil {
				return err
			}
		}
		h, err = unpack(ctx, file, draft, read)
		if errors.Is(err, ErrDamaged) {
			return fmt.Errorf("%s is not a backup, or is damaged or truncated; to save what can be read of one, "+
				"copy it into an empty folder as %s, and give that to `handoff repair --data`", file, logFile)
		}
		return err
	})
	return h, err
}

func checkVacant(ctx context.Context, path string) error {
	if !exists(path) {
		return nil
	}
	return using(path, nil, func(db *database) error {
		var h Health
		err := h.count(db.reader(ctx))
		if h.Sessions > 0 || errors.Is(err, ErrDamaged) {
			return ErrOccupied
		}
		return err
	})
}

// unpack makes a sound log of the present format from a backup.
func unpack(ctx context.Context, file, draft string, read Reader) (h Health, err error) {
	access := immutable
	if hasWAL(file) { // it is a copy of a folder
		access = settings{"mode": "ro"}
	}
	err = using(file, access, func(db *database) error {
		if err := h.count(db.reader(ctx)); err != nil && !errors.Is(err, errForeign) {
			return err
		} else if err != nil || h.Format == 0 {
			return fmt.Errorf("%s is not a backup of Handoff's", file)
		}
		return db.copyInto(ctx, draft)
	})
	if err != nil {
		return h, err
	}
	return finishDraft(ctx, draft, read)
}
