package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// busyTimeout is how long a writer waits for one in another process.
const busyTimeout = 30 * time.Second

// A database is one SQLite file, with its statements prepared on first use.
type database struct {
	pool       *sql.DB
	statements sync.Map // of query to *sql.Stmt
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
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()),
		// Commits survive a crash of the process. Losing power may lose the
		// newest, which the client sends again, but cannot damage the file.
		"synchronous(normal)",
		"foreign_keys(on)",
		"secure_delete(on)",
		"journal_size_limit(8388608)",
	}}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	pool, err := sql.Open("sqlite", file.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxIdleConns(4)
	pool.SetConnMaxIdleTime(time.Minute)
	db := &database{pool: pool}
	if err := db.migrate(ctx, migrations); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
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
	format := func(row *sql.Row) (n int, err error) {
		if err = row.Scan(&n); err == nil && n > len(migrations) {
			err = &NewerFormatError{Found: n, Known: len(migrations)}
		}
		return n, err
	}
	if n, err := format(db.pool.QueryRowContext(ctx, "PRAGMA user_version")); err != nil || n == len(migrations) {
		return err
	}
	if err := db.enableWAL(ctx); err != nil {
		return err
	}
	return db.write(ctx, func(tx conn) error {
		n, err := format(tx.tx.QueryRowContext(ctx, "PRAGMA user_version")) // another process may have been first
		for ; err == nil && n < len(migrations); n++ {
			_, err = tx.tx.ExecContext(ctx, fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[n], n+1))
		}
		return err
	})
}

// enableWAL retries by hand: SQLite does not wait for this lock, and two
// processes may create a folder at once.
func (db *database) enableWAL(ctx context.Context) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := db.pool.ExecContext(ctx, "PRAGMA journal_mode = wal")
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

func hasCode(err error, code int) bool {
	var e *sqlite.Error
	return errors.As(err, &e) && e.Code()&0xff == code
}

// flush empties the write-ahead log, where deleted text would otherwise linger.
func (db *database) flush(ctx context.Context) error {
	return db.reader(ctx).exec("PRAGMA wal_checkpoint(truncate)")
}

func (db *database) close() error { return db.pool.Close() }

// A conn runs statements, in a transaction if tx is set. Cancelling a context
// costs the driver a goroutine for each statement, and ours are short, so a
// conn checks it only between them.
type conn struct {
	ctx context.Context
	db  *database
	tx  *sql.Tx
}

func (db *database) reader(ctx context.Context) conn { return conn{ctx: ctx, db: db} }

// write runs f in a transaction, and commits it unless f fails.
func (db *database) write(ctx context.Context, f func(tx conn) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	return db.transact(ctx, nil, f)
}

// view runs f on one consistent state of the database.
func (db *database) view(ctx context.Context, f func(tx conn) error) error {
	return db.transact(ctx, &sql.TxOptions{ReadOnly: true}, f)
}

func (db *database) transact(ctx context.Context, options *sql.TxOptions, f func(tx conn) error) error {
	tx, err := db.pool.BeginTx(context.Background(), options)
	if err != nil {
		return err
	}
	if err := f(conn{ctx, db, tx}); err != nil {
		_ = tx.Rollback() // SQLite has often done so already, and err says why
		return err
	}
	return tx.Commit()
}

func (c conn) prepare(query string) (*sql.Stmt, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	cached, ok := c.db.statements.Load(query)
	if !ok {
		prepared, err := c.db.pool.Prepare(query)
		if err != nil {
			return nil, err
		}
		cached, _ = c.db.statements.LoadOrStore(query, prepared) // the pool closes a spare one
	}
	if c.tx != nil {
		return c.tx.Stmt(cached.(*sql.Stmt)), nil
	}
	return cached.(*sql.Stmt), nil
}

func (c conn) exec(query string, args ...any) error {
	statement, err := c.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// each calls scan for every row of a query.
func (c conn) each(query string, args []any, scan func(*sql.Rows) error) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans a query's only row, or returns sql.ErrNoRows.
func (c conn) one(query string, args []any, dest ...any) error {
	statement, err := c.prepare(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(dest...)
}

// column returns the only column of a query.
func column[T any](c conn, query string, values ...any) (all []T, err error) {
	err = c.each(query, values, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		all = append(all, value)
		return err
	})
	return all, err
}

// jsonList spells values for json_each, so that one statement serves any number.
func jsonList[T ~int64 | ~string](values []T) string {
	list, _ := json.Marshal(values, jsontext.AllowInvalidUTF8(true)) // numbers and strings cannot fail
	return string(list)
}

func args(values ...any) []any { return values }
