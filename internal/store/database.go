package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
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
	path string
	pool *pool
	// writing queues this process's writers, where SQLite would have them poll.
	writing sync.Mutex
	// derived is set for the index, whose damage is not the user's concern.
	derived bool
	// refusal, if set, is why nothing can be written.
	refusal error
	// beforeUse, if set, is called whenever a connection is wanted.
	beforeUse func(context.Context) error
}

// A NewerFormatError means that a later release has written to the folder.
type NewerFormatError struct{ Found, Known int }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("the store has format %d, and this version of Handoff knows formats up to %d: upgrade Handoff, or use another --data folder", e.Found, e.Known)
}

func openDatabase(ctx context.Context, path string, migrations []string) (*database, error) {
	if err := createPrivately(path); err != nil {
		return nil, explain(err)
	}
	db, err := connect(path, nil)
	if err != nil {
		return nil, err
	}
	db.derived = filepath.Base(path) == indexName
	if err := db.migrate(ctx, migrations); err != nil {
		return nil, errors.Join(err, db.pool.close())
	}
	return db, nil
}

// settings are the pragmas of a connection, and the parameters mode and immutable of SQLite's URLs.
// An empty value leaves one unset.
type settings map[string]string

var (
	usual = settings{
		"mode":         "rw",
		"busy_timeout": strconv.FormatInt(busyTimeout.Milliseconds(), 10),
		// Commits survive a crash of the process. Losing power may lose the
		// newest, which the client sends again, but cannot damage the file.
		"synchronous":        "normal",
		"foreign_keys":       "on",
		"secure_delete":      "on",
		"journal_size_limit": "8388608",
	}
	// immutable reads a file alone, without its write-ahead log and without locks.
	immutable = settings{"mode": "ro", "immutable": "1"}
	// tolerant opens a file that is truncated, or whose schema is damaged.
	tolerant = settings{"writable_schema": "on", "synchronous": "", "journal_size_limit": ""}
)

func (s settings) with(others settings) settings {
	s = maps.Clone(s)
	maps.Copy(s, others)
	return s
}

// fileURL takes an absolute path.
func fileURL(path string, s settings) string {
	query := url.Values{}
	for name, value := range s {
		if name == "mode" || name == "immutable" {
			query.Set(name, value)
		} else if value != "" {
			query.Add("_pragma", name+"("+value+")")
		}
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}).String()
}

// connect opens a file in whatever format it has.
func connect(path string, unusual settings) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	pool, err := openPool(fileURL(path, usual.with(unusual)))
	return &database{path: path, pool: pool}, err
}

// using runs f on connections of its own.
func using(path string, unusual settings, f func(*database) error) error {
	db, err := connect(path, unusual)
	if err != nil {
		return err
	}
	return errors.Join(f(db), db.pool.close())
}

// take returns a connection, which goes back to the pool.
func (db *database) take(ctx context.Context) (*link, error) {
	if db.beforeUse != nil {
		if err := db.beforeUse(ctx); err != nil {
			return nil, err
		}
	}
	l, err := db.pool.take()
	return l, db.explain(err)
}

func (db *database) explain(err error) error {
	if explained := explain(err); !db.derived || !errors.Is(explained, ErrDamaged) {
		return explained
	}
	return err
}

// removeDatabase removes a file with its side files, which would damage a new one of that name.
func removeDatabase(path string) error {
	return removeFiles(path, path+"-wal", path+"-shm", path+"-journal")
}

func removeFiles(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && exists(path) {
			return err
		}
	}
	return nil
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

// format returns the file's format, which must be one that migrations lead to.
func (c conn) format(migrations []string) (n int, err error) {
	if err = c.one("PRAGMA user_version", nil, &n); err == nil && n > len(migrations) {
		err = &NewerFormatError{Found: n, Known: len(migrations)}
	}
	return n, err
}

func (db *database) migrate(ctx context.Context, migrations []string) error {
	found, err := db.reader(ctx).format(migrations)
	if err == nil {
		err = db.checkWritable(ctx)
	}
	if err == nil {
		err = db.enableWAL(ctx, found == 0)
	}
	if err != nil || found == len(migrations) {
		return err
	}
	err = db.write(ctx, func(tx conn) error {
		n, err := tx.format(migrations) // another process may have been first
		for ; err == nil && n < len(migrations); n++ {
			err = tx.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[n], n+1))
		}
		return err
	})
	if err == nil {
		db.makeShrinkable(ctx)
	}
	return err
}

// checkWritable fails for a file that SQLite has, without a word, opened only for reading.
func (db *database) checkWritable(ctx context.Context) error {
	l, err := db.take(ctx)
	if err != nil {
		return err
	}
	defer db.pool.put(l)
	return l.Raw(func(driver any) error {
		readOnly, err := driver.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
		if readOnly {
			return ErrReadOnly
		}
		return err
	})
}

// enableWAL retries by hand: SQLite does not wait for this lock, and two
// processes may create a folder at once. Only a file that is still empty takes
// auto_vacuum, which lets it shrink.
func (db *database) enableWAL(ctx context.Context, empty bool) error {
	pragmas := "PRAGMA journal_mode = wal"
	if empty {
		pragmas = "PRAGMA auto_vacuum = incremental; " + pragmas
	}
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		err := db.reader(ctx).exec(pragmas)
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

func hasCode(err error, code int) bool {
	var e *sqlite.Error
	return errors.As(err, &e) && e.Code()&0xff == code
}
