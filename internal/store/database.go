package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// busyTimeout is how long a writer waits for one in another process.
const busyTimeout = 30 * time.Second

// A database is one SQLite file.
type database struct {
	pool *pool
	// writing queues this process's writers, where SQLite would have them poll.
	writing sync.Mutex
}

// A NewerFormatError means that a later release has written to the folder.
type NewerFormatError struct{ Found, Known int }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("the store has format %d, and this version of Handoff knows formats up to %d: upgrade Handoff, or use another --data folder", e.Found, e.Known)
}

func openDatabase(ctx context.Context, path string, migrations []string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivately(path); err != nil {
		return nil, err
	}
	db, err := connect(path)
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx, migrations); err != nil {
		return nil, errors.Join(err, db.pool.close())
	}
	return db, nil
}

// connect opens the file at an absolute path, in whatever format it has.
func connect(path string) (*database, error) {
	options := url.Values{"_pragma": {
		fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()),
		// Commits survive a crash of the process. Losing power may lose the
		// newest, which the client sends again, but cannot damage the file.
		"synchronous(normal)",
		"foreign_keys(on)",
		"secure_delete(on)",
		"journal_size_limit(8388608)",
	}}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	pool, err := openPool(file.String())
	if err != nil {
		return nil, err
	}
	return &database{pool: pool}, nil
}

// createPrivately makes an empty file, unless there is one. SQLite would let
// everyone read it, and gives its side files the same mode.
func createPrivately(path string) error {
	// Never open a file that exists: closing it would drop this process's locks on it.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

func (db *database) migrate(ctx context.Context, migrations []string) error {
	format := func(c conn) (n int, err error) {
		if err = c.one("PRAGMA user_version", nil, &n); err == nil && n > len(migrations) {
			err = &NewerFormatError{Found: n, Known: len(migrations)}
		}
		return n, err
	}
	if n, err := format(db.reader(ctx)); err != nil || n == len(migrations) {
		return err
	}
	if err := db.enableWAL(ctx); err != nil {
		return err
	}
	return db.write(ctx, func(tx conn) error {
		n, err := format(tx) // another process may have been first
		for ; err == nil && n < len(migrations); n++ {
			err = tx.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[n], n+1))
		}
		return err
	})
}

// enableWAL retries by hand: SQLite does not wait for this lock, and two
// processes may create a folder at once. Only a file that is still empty takes
// auto_vacuum, which lets it shrink.
func (db *database) enableWAL(ctx context.Context) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		err := db.reader(ctx).exec("PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal")
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

func hasCode(err error, code int) bool {
	var e *sqlite.Error
	return errors.As(err, &e) && e.Code()&0xff == code
}
