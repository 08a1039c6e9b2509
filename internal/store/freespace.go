package store

import (
	"context"
	"database/sql"
	"encoding/binary"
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

// shrink gives a file's free pages back to the file system, once the write-ahead log is emptied.
func (db *database) shrink(ctx context.Context) error {
	return db.inSteps(ctx, func(tx conn) (more bool, err error) {
		var before, after int
		if err := tx.one("PRAGMA freelist_count", nil, &before); err != nil {
			return false, err
		}
		// Each row that is read frees one page.
		if err := tx.each(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", stepPages), nil, func(*sql.Rows) error { return nil }); err != nil {
			return false, err
		}
		err = tx.one("PRAGMA freelist_count", nil, &after)
		return 0 < after && after < before, err
	})
}

// wipeGaps zeroes the unused middle of every page that holds rows. SQLite's secure_delete zeroes a
// row where it is deleted, but not the copies that were left there when it moved between pages.
func (db *database) wipeGaps(ctx context.Context) error {
	var (
		dirty []int64
		shape fileShape
	)
	err := db.view(ctx, func(tx conn) error {
		if err := tx.one("SELECT page_size, auto_vacuum FROM pragma_page_size, pragma_auto_vacuum", nil, &shape.pageSize, &shape.autoVacuum); err != nil {
			return err
		}
		return tx.each("SELECT pgno, data FROM sqlite_dbpage WHERE substr(data, 1, 1) > x'01'", nil, func(rows *sql.Rows) error {
			var n int64
			var data sql.RawBytes
			err := rows.Scan(&n, &data)
			if slices.ContainsFunc(shape.gap(n, data), func(b byte) bool { return b != 0 }) {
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
		clear(shape.gap(n, pages[0]))
		return tx.exec("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", pages[0], n)
	})
}

// The kinds of page that hold rows, by their first byte. Most others begin with a page number, and
// so with 0 or 1 in any file under 128 GB. See https://sqlite.org/fileformat2.html.
const (
	indexInterior = 2
	tableInterior = 5
	indexLeaf     = 10
	tableLeaf     = 13
)

// A fileShape is what it takes to tell a page's kind from the page alone.
type fileShape struct{ pageSize, autoVacuum int64 }

// gap returns the part of page n between its list of rows and the rows, or nil if it holds none.
func (f fileShape) gap(n int64, page []byte) []byte {
	if pointerMap := f.autoVacuum != 0 && (n-2)%(f.pageSize/5+1) == 0; pointerMap || len(page) < 12 {
		return nil
	}
	start, end := 2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	switch page[0] {
	case indexLeaf, tableLeaf:
		start += 8
	case indexInterior, tableInterior:
		start += 12
	default:
		return nil
	}
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
