package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// stepPages is how many pages one step of upkeep changes.
const stepPages = 256

// clearFreeSpace leaves nothing in a file but what its tables hold.
func (db *database) clearFreeSpace(ctx context.Context) error {
	if err := db.shrink(ctx); err != nil {
		return err
	}
	return db.wipeGaps(ctx)
}

// makeShrinkable rewrites a file that was made without auto_vacuum, as format 1 was. That takes room
// for two more copies. Without it the file keeps its size, and new rows fill its free pages.
func (db *database) makeShrinkable(ctx context.Context) {
	var autoVacuum int
	if db.reader(ctx).one("PRAGMA auto_vacuum", nil, &autoVacuum) == nil && autoVacuum == 0 {
		_ = db.reader(ctx).exec("PRAGMA auto_vacuum = incremental; VACUUM")
		_ = db.emptyWAL(ctx)
	}
}

// shrink gives a file's free pages back to the file system, once the write-ahead log is emptied.
func (db *database) shrink(ctx context.Context) error {
	return db.inSteps(ctx, func(tx conn) (more bool, err error) {
		var before, after int
		if err := tx.one("PRAGMA freelist_count", nil, &before); err != nil {
			return false, err
		}
		if err := tx.giveBack(); err != nil {
			return false, err
		}
		err = tx.one("PRAGMA freelist_count", nil, &after)
		return 0 < after && after < before, err
	})
}

// giveBack moves a step's worth of free pages off the end of the file. For each, SQLite searches the
// list of them all, so whoever deletes much calls this as they go.
func (c conn) giveBack() error {
	// Each row that is read frees one page.
	return c.each(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", 2*stepPages), nil, func(*sql.Rows) error { return nil })
}

// wipeGaps zeroes the unused middle of every page that holds rows. SQLite's secure_delete zeroes a
// row where it is deleted, but not the copies that were left there when it moved between pages.
func (db *database) wipeGaps(ctx context.Context) error {
	var dirty []int64
	var autoVacuum int
	gap := func(n int64, page []byte) []byte {
		if autoVacuum != 0 && isPointerMap(n) {
			return nil
		}
		_, gap := layout(page)
		return gap
	}
	err := db.view(ctx, func(tx conn) error {
		if err := tx.one("PRAGMA auto_vacuum", nil, &autoVacuum); err != nil {
			return err
		}
		return tx.each("SELECT pgno, data FROM sqlite_dbpage WHERE substr(data, 1, 1) > x'01'", nil, func(rows *sql.Rows) error {
			var n int64
			var data sql.RawBytes
			err := rows.Scan(&n, &data)
			if slices.ContainsFunc(gap(n, data), func(b byte) bool { return b != 0 }) {
				dirty = append(dirty, n)
			}
			return err
		})
	})
	if err != nil || dirty == nil {
		return err
	}
	return db.inBatches(ctx, dirty, stepPages, func(tx conn, n int64) error {
		pages, err := column[[]byte](tx, "SELECT data FROM sqlite_dbpage WHERE pgno = ?", n)
		if len(pages) == 0 { // the file has shrunk meanwhile
			return err
		}
		clear(gap(n, pages[0]))
		return tx.exec("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", pages[0], n)
	})
}
