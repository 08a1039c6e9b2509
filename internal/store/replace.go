package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

var errChanged = errors.New("another program wrote to the store meanwhile, so it was left as it is: stop the agents that use it, and try again")

// withDraft gives f an empty, private file beside path, and removes it unless f has moved it. So it
// does with drafts that a killed process left behind.
func withDraft(path string, f func(draft string) error) error {
	dir, prefix := filepath.Dir(path), filepath.Base(path)+".partial-"
	entries, _ := os.ReadDir(dir) // creating the draft says what is wrong
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it is in nobody's way
		}
	}
	draft, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return err
	}
	name, err := filepath.Abs(draft.Name()) // SQLite takes a name that starts with "file:" for a URL
	if err = errors.Join(err, draft.Close()); err == nil {
		err = f(name)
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
	db, _, err := openLog(ctx, draft)
	if err != nil {
		return h, err
	}
	if err = h.read(db.reader(ctx)); err == nil {
		err = db.reader(ctx).checkEvents(read)
	}
	return h, errors.Join(err, db.emptyWAL(ctx), db.pool.close())
}

// replaceLog replaces the log at path with the draft that build makes, unless another process writes
// to it meanwhile. Other processes may have it open, so it is overwritten in a transaction. Only a
// file that SQLite cannot open, and so cannot write to, is replaced by name.
func replaceLog(ctx context.Context, path string, build func(draft string) error) error {
	return explain(withDraft(path, func(draft string) error {
		return using(path, nil, func(db *database) error {
			// The number changes for a connection whenever another commits.
			const changes = "SELECT data_version FROM pragma_data_version, (SELECT count(*) FROM sqlite_schema)"
			var before, now int64
			watcher, err := db.take(ctx)
			if err == nil {
				defer db.pool.put(watcher)
				err = conn{ctx, db, watcher}.one(changes, nil, &before)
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
				err = db.overwrite(ctx, draft, func() error {
					if err := (conn{ctx, db, watcher}).one(changes, nil, &now); err != nil || now == before {
						return err
					}
					return errChanged
				})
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

// overwrite replaces every page with those of another file, if check passes once the write lock is held.
func (db *database) overwrite(ctx context.Context, source string, check func() error) error {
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
		if err == nil {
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
