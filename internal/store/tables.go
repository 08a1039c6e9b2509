package store

import (
	"database/sql"
	"strings"
)

// Upkeep reads the schema from the file, so that it needs no list of tables.

type table struct {
	name     string
	hasRowid bool
	columns  []tableColumn
}

type tableColumn struct {
	name, kind                   string
	notNull, hasDefault, isRowid bool
}

// tables returns every table, after SQLite's own of the next rowids.
func (c conn) tables() (all []*table, err error) {
	err = c.each(`SELECT t.name, NOT t.wr, c.name, c.type, c."notnull", c.dflt_value IS NOT NULL,
			NOT t.wr AND c.type = 'INTEGER' AND c.pk AND (SELECT max(pk) FROM pragma_table_info(t.name)) = 1
		FROM pragma_table_list t, pragma_table_info(t.name) c
		WHERE t.schema = 'main' AND t.type = 'table' AND t.name != 'sqlite_schema' ORDER BY t.name != 'sqlite_sequence', t.name, c.cid`, nil, func(rows *sql.Rows) error {
		var t table
		var col tableColumn
		err := rows.Scan(&t.name, &t.hasRowid, &col.name, &col.kind, &col.notNull, &col.hasDefault, &col.isRowid)
		if len(all) == 0 || all[len(all)-1].name != t.name {
			all = append(all, &t)
		}
		last := all[len(all)-1]
		last.columns = append(last.columns, col)
		return err
	})
	return all, err
}

// columnList names the rowid, if there is one, and the first n columns.
func (t *table) columnList(n int) string {
	var names []string
	if t.hasRowid {
		names = append(names, "rowid")
	}
	for _, col := range t.columns[:n] {
		names = append(names, "`"+col.name+"`") // in double quotes, the name of a missing column is a string
	}
	return strings.Join(names, ", ")
}

// fits reports whether a row, as it is stored on a page, could be the table's. It lacks the columns
// that were added after it was written.
func (t *table) fits(values []any) bool {
	if !t.hasRowid || len(values) == 0 || len(values) > len(t.columns) {
		return false
	}
	for i, col := range t.columns {
		if i < len(values) && !col.takes(values[i]) || i >= len(values) && !col.hasDefault {
			return false
		}
	}
	return true
}

func (col tableColumn) takes(value any) bool {
	switch value.(type) {
	case int64:
		return col.kind == "INTEGER" && !col.isRowid || col.kind == "REAL"
	case float64:
		return col.kind == "REAL"
	case string:
		return col.kind == "TEXT"
	case []byte:
		return col.kind == "BLOB"
	}
	return col.isRowid || !col.notNull
}

// A reference is a foreign key.
type reference struct {
	table, column, parent, key string
	cascades                   bool
}

func (c conn) references() (all []reference, err error) {
	err = c.each(`SELECT t.name, f."from", f."table", coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk)), f.on_delete = 'CASCADE'
		FROM sqlite_schema t, pragma_foreign_key_list(t.name) f WHERE t.type = 'table'`, nil, func(rows *sql.Rows) error {
		var r reference
		err := rows.Scan(&r.table, &r.column, &r.parent, &r.key, &r.cascades)
		all = append(all, r)
		return err
	})
	return all, err
}
