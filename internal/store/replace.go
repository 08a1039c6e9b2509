package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

var errChanged = errors.New("another program wrote to the same files meanwhile, so nothing was changed: stop it or let it finish, and try again")

// These follow the name of the file that a copy is of.
const draftMark, damagedMark = ".partial-", ".damaged-"

// Copies returns the files in dir that a repair has kept, or a killed command has left behind.
// Nothing that is erased from the store is erased from them.
func Copies(dir string) []string {
	path := filepath.Join(dir, logFile)
	return append(startingWith(path+damagedMark), startingWith(path+draftMark)...)
}

// startingWith returns the paths that begin with prefix, whatever characters that has.
func startingWith(prefix string) (paths []string) {
	dir, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // whoever uses the folder says what is wrong with it
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}

// withDraft gives f an empty, private file beside path, and removes it unless f has moved it. So it
// does with drafts that a killed process left behind.
func withDraft(path string, f func(draft string) error) error {
	_ = removeFiles(startingWith(path + draftMark)...) // they are in nobody's way
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+draftMark)
	if err != nil {
		return fmt.Errorf("cannot create a file in %s: %w", filepath.Dir(path), cmp.Or(errors.Unwrap(err), err))
	}
	name, err := filepath.Abs(draft.Name()) // SQLite takes a name that starts with "file:" for a URL
	if err = errors.Join(err, draft.Close()); err == nil {
		if err = f(name); err != nil && !exists(name) {
			err = errChanged
		}
	}
	return errors.Join(err, removeDatabase(draft.Name()))
}

// putInPlace renames a draft once it is on the disk.
func putInPlace(draft, path string) error {
	f, err := os.OpenFile(draft, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// finishDraft makes a draft of any format what Open would make it, and checks all of it.
func finishDraft(ctx context.Context, draft string, read Reader) (h Health, err error) {
	// If another process has cleared the draft away, Open would put an empty store in its place.
	err = using(draft, nil, func(db *database) error {
		if err := db.migrate(ctx, migrations); err != nil {
			return err
		}
		if err := h.check(db.reader(ctx), read); err != nil {
			return err
		}
		return db.emptyWAL(ctx)
	})
	return h, err
}

// replaceLog replaces the log at path with the draft that build makes, unless another process writes
// to it meanwhile. Other processes may have it open, so it is overwritten in a transaction. Only a
// file that SQLite cannot open, and so cannot write to, is replaced by name.
func replaceLog(ctx context.Context, path string, build func(draft string) error) error {
	return explain(withDraft(path, func(draft string) error {
		return using(path, nil, func(db *database) error {
			var unchanged func() error
			watcher, err := db.take(ctx)
			if err == nil {
				defer db.pool.put(watcher)
				unchanged, err = conn{ctx, db, watcher}.watch()
			}
			opens, existed := err == nil, exists(path)
			if !opens && existed && !errors.Is(err, ErrDamaged) {
				return err
			}
			if err := build(draft); err != nil {
				return err
			}
			if existed != exists(path) {
				err = errChanged
			} else if opens {
				err = db.overwrite(ctx, draft, unchanged)
			} else if err = errors.Join(db.pool.retire(), removeFiles(path+"-wal", path+"-shm")); err == nil {
				err = putInPlace(draft, path)
			}
			if err != nil {
				return err
			}
			_ = db.emptyWAL(ctx) // if a reader is in the way, a later checkpoint does it
			return removeDatabase(indexPath(path))
		})
	}))
}

// watch returns a function that fails if another connection has committed since.
func (c conn) watch() (unchanged func() error, err error) {
	const changes = "SELECT data_version FROM pragma_data_version, (SELECT count(*) FROM sqlite_schema)"
	var before, now int64
	err = c.one(changes, nil, &before)
	return func() error {
		if err := c.one(changes, nil, &now); err != nil || now == before {
			return err
		}
		return errChanged
	}, err
}

// overwrite replaces every page with those of another file, if check passes once the write lock is held.
func (db *database) overwrite(ctx context.Context, source string, check func() error) error {
	var mode string
	if err := errors.Join(check(), db.reader(ctx).one("PRAGMA journal_mode", nil, &mode)); err != nil {
		return err
	}
	l, err := db.take(ctx)
	if err != nil {
		return err
	}
	defer db.pool.put(l)
	return l.Raw(func(driver any) error {
		copying, err := driver.(interface {
			NewRestore(string) (*sqlite.Backup, error)
		}).NewRestore(fileURL(source, immutable))
		if err != nil {
			return err
		}
		more, err := copying.Step(0)
		if err == nil && mode == "wal" { // otherwise the lock keeps readers out, and no gateway has the file open
			err = check()
		}
		for more && err == nil {
			if more, err = copying.Step(stepPages); more {
				err = ctx.Err()
			}
		}
		if finished := copying.Finish(); err == nil {
			return finished
		}
		return err
	})
}
