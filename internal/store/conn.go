package store

import (
	"context"
	"database/sql"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A conn runs statements, in a transaction if tx is set. Cancelling a context
// costs the driver a goroutine for each statement, and ours are short, so a
// conn checks it only between them.
type conn struct {
	ctx context.Context
	db  *database
	tx  *link
}

func (db *database) reader(ctx context.Context) conn { return conn{ctx: ctx, db: db} }

// write runs f in a transaction, and commits it unless f fails.
func (db *database) write(ctx context.Context, f func(tx conn) error) error {
	if db.refusal != nil {
		return db.refusal
	}
	db.writing.Lock()
	defer db.writing.Unlock()
	return db.transact(ctx, "BEGIN IMMEDIATE", f)
}

// view runs f on one consistent state of the database.
func (db *database) view(ctx context.Context, f func(tx conn) error) error {
	return db.transact(ctx, "BEGIN", f)
}

func (db *database) transact(ctx context.Context, begin string, f func(tx conn) error) (err error) {
	l, err := db.take(ctx)
	if err != nil {
		return err
	}
	// A transaction begins and ends even if ctx has.
	control, committed := conn{context.WithoutCancel(ctx), db, l}, false
	defer func() {
		if committed || control.exec("ROLLBACK") == nil {
			db.pool.put(l)
		} else {
			_ = l.close() // SQLite has most likely rolled back by itself, and err says why
		}
	}()
	if err := control.exec(begin); err != nil {
		return err
	}
	if err := f(conn{ctx, db, l}); err != nil {
		return err
	}
	err = control.exec("COMMIT")
	committed = err == nil
	return err
}

// run calls use with the prepared statement for query.
func (c conn) run(query string, use func(*sql.Stmt) error) error {
	l, err := c.tx, c.ctx.Err()
	if err != nil {
		return err
	}
	if l == nil {
		if l, err = c.db.take(c.ctx); err != nil {
			return err
		}
		defer c.db.pool.put(l)
	}
	statement, err := l.prepare(query)
	if err == nil {
		err = use(statement)
	}
	return c.db.explain(err)
}

func (c conn) exec(query string, args ...any) error {
	return c.run(query, func(statement *sql.Stmt) error {
		_, err := statement.Exec(args...)
		return err
	})
}

// each calls scan for every row of a query.
func (c conn) each(query string, args []any, scan func(*sql.Rows) error) error {
	return c.run(query, func(statement *sql.Stmt) error {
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
	})
}

// one scans a query's only row, or returns sql.ErrNoRows.
func (c conn) one(query string, args []any, dest ...any) error {
	return c.run(query, func(statement *sql.Stmt) error { return statement.QueryRow(args...).Scan(dest...) })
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

// jsonList encodes values for json_each, so that one statement serves a list of any length.
func jsonList[T ~int64 | ~string](values []T) string {
	list, _ := json.Marshal(values, jsontext.AllowInvalidUTF8(true)) // numbers and strings cannot fail
	return string(list)
}

func args(values ...any) []any { return values }
