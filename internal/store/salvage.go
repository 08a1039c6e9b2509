package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// salvage fills an empty file with the rows that can be read from a damaged one, and names the tables
// that may have lost some. SQLite reads each table until it meets damage. Beyond that, even if it is
// the schema that is damaged, rows are taken from the pages, and known by their shape.
func salvage(ctx context.Context, damaged, draft string, read Reader) (incomplete []string, err error) {
	err = using(damaged, tolerant.with(immutable), func(old *database) error {
		format, err := old.reader(ctx).format(migrations)
		if err != nil || format < 1 {
			format = len(migrations)
		}
		return using(draft, settings{"foreign_keys": "off", "auto_vacuum": "incremental"}, func(db *database) error {
			return db.write(ctx, func(tx conn) error {
				if err := tx.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", strings.Join(migrations[:format], ";"), format)); err != nil {
					return err
				}
				s := &salvaging{tx: tx, read: read}
				err := tx.withoutTriggers(func() error { return s.run(old.reader(ctx), damaged) })
				incomplete = s.incomplete
				return err
			})
		})
	})
	return incomplete, err
}

// withoutTriggers runs f while no row that it changes brings others about.
func (c conn) withoutTriggers(f func() error) error {
	var drop, create string
	err := c.one(`SELECT coalesce(group_concat('DROP TRIGGER "' || name || '"', ';'), 'SELECT 1'), coalesce(group_concat(sql, ';'), 'SELECT 1')
		FROM sqlite_schema WHERE type = 'trigger'`, nil, &drop, &create)
	if err == nil {
		err = c.exec(drop)
	}
	if err == nil {
		err = f()
	}
	if err != nil {
		return err
	}
	return c.exec(create)
}

type salvaging struct {
	tx         conn
	read       Reader
	incomplete []string
}

func (s *salvaging) run(old conn, damaged string) error {
	tables, err := s.tx.tables()
	if err != nil {
		return err
	}
	var broken []*table
	for _, t := range tables {
		if whole, err := s.copyTable(old, t); err != nil {
			return err
		} else if !whole && t.name != "sqlite_sequence" { // which follows from the others
			broken, s.incomplete = append(broken, t), append(s.incomplete, t.name)
		}
	}
	if broken != nil {
		if err := s.copyLooseRows(damaged, broken); err != nil {
			return err
		}
	}
	err = s.tx.eachUnreadable(s.read, func(id int64) error {
		if !slices.Contains(s.incomplete, "events") {
			s.incomplete = append(s.incomplete, "events")
		}
		return s.tx.exec("DELETE FROM events WHERE id = ?", id)
	})
	if err != nil {
		return err
	}
	return s.tx.reconnect()
}

// copyTable copies a table's rows up to any damage.
func (s *salvaging) copyTable(old conn, t *table) (whole bool, failure error) {
	whole = true
	// The order is the table's own, so that SQLite reads no index in its place.
	err := old.each(fmt.Sprintf(`SELECT %s FROM "%s" ORDER BY 1`, t.columnList(len(t.columns)), t.name), nil, func(rows *sql.Rows) error {
		names, _ := rows.Columns()
		values, targets := make([]any, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		var fits bool
		fits, failure = s.insert(t, values)
		whole = whole && fits
		return failure
	})
	if failure != nil || err == nil {
		return whole, failure
	} else if errors.Is(err, ErrDamaged) || hasCode(err, sqlite3.SQLITE_ERROR) || hasCode(err, sqlite3.SQLITE_TOOBIG) {
		return false, nil
	}
	return false, err
}

// copyLooseRows gives each row on any page to the first table whose shape it has.
func (s *salvaging) copyLooseRows(path string, tables []*table) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return pageFile{f}.eachRow(func(rowid int64, values []any) error {
		at := slices.IndexFunc(tables, func(t *table) bool { return t.fits(values) })
		if at < 0 {
			return nil
		}
		for i := range values {
			if tables[at].columns[i].isRowid {
				values[i] = rowid
			}
		}
		_, err := s.insert(tables[at], append(args(rowid), values...))
		return err
	})
}

// insert adds a row, which starts with its rowid if the table has those, unless it breaks the table's rules.
func (s *salvaging) insert(t *table, values []any) (fits bool, err error) {
	for i, value := range values {
		if blob, ok := value.([]byte); ok && blob == nil {
			values[i] = []byte{} // nil would be NULL
		}
	}
	n := len(values)
	if t.hasRowid {
		n--
	}
	err = s.tx.exec(fmt.Sprintf(`INSERT INTO "%s" (%s) VALUES (?%s)`, t.name, t.columnList(n), strings.Repeat(", ?", len(values)-1)), values...)
	if hasCode(err, sqlite3.SQLITE_CONSTRAINT) || hasCode(err, sqlite3.SQLITE_MISMATCH) {
		return false, nil
	}
	return err == nil, err
}

// reconnect makes the rows that were saved agree with each other.
func (c conn) reconnect() error {
	// Events are worth keeping without the row that described their session.
	err := c.exec(`INSERT OR IGNORE INTO sessions (key, id, owner, workspace, source, client_id, title, relation, head, created, updated)
		SELECT session, 'recovered-' || session, '', 'recovered', ?, '', 'Recovered by handoff repair', '', max(seq), min(time), max(time)
		FROM events WHERE session NOT IN (SELECT key FROM sessions) AND session NOT IN (SELECT * FROM (`+c.discardedKeys()+`)) GROUP BY session`, SourceImport)
	if err != nil {
		return err
	}
	references, err := c.references()
	if err != nil {
		return err
	}
	for _, r := range references {
		mend := fmt.Sprintf(`UPDATE "%s" SET "%s" = NULL`, r.table, r.column)
		if r.cascades {
			mend = fmt.Sprintf(`DELETE FROM "%s"`, r.table)
		}
		if err := c.exec(fmt.Sprintf(`%s WHERE "%s" NOT IN (SELECT "%s" FROM "%s")`, mend, r.column, r.key, r.parent)); err != nil {
			return err
		}
	}
	// A session ends at the last event that it still has. Parents come first.
	keys, err := column[int64](c, "SELECT key FROM sessions ORDER BY key")
	for i := 0; err == nil && i < len(keys); i++ {
		err = c.exec(`UPDATE sessions AS s SET parent_seq = min(parent_seq, (SELECT head FROM sessions WHERE key = s.parent)),
				relation = iif(parent IS NULL AND parent_seq IS NOT NULL, '', relation) WHERE key = ?1;
			UPDATE sessions SET head = coalesce((SELECT max(seq) FROM events WHERE session = ?1), parent_seq, min(head, 0)) WHERE key = ?1`, keys[i])
	}
	return err
}

// discardedKeys returns a query for the sessions that are being deleted. Format 1 has none.
func (c conn) discardedKeys() string {
	if format, _ := c.format(migrations); format == 1 {
		return "SELECT 0"
	}
	return "SELECT session FROM discarded"
}
