package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/handoff/handoff/internal/search/index"
)

//go:embed index.sql
var indexSchema string

const indexName = "index.db"

func indexPath(logPath string) string { return filepath.Join(filepath.Dir(logPath), indexName) }

// An indexFile is index.db. It is opened on first use, so that start-up and
// appends never pay for it, and replaced whenever it cannot be used.
type indexFile struct {
	path string
	// inUse holds a token while the index is in use, and guards the fields below.
	inUse  chan struct{}
	db     *database
	opened fs.FileInfo
	memos  map[extent]*index.Memo
}

// withIndex runs f on the index. If that proves to be damaged or of another
// version, f runs again on an empty one.
func (s *Store) withIndex(ctx context.Context, f func(db *database) error) error {
	select {
	case s.index.inUse <- struct{}{}:
		defer func() { <-s.index.inUse }()
	case <-ctx.Done():
		return ctx.Err()
	}
	attempt := func(discard bool) error {
		if discard || s.index.db == nil || !s.index.sameFile() {
			if err := s.openIndex(ctx, discard); err != nil {
				return err
			}
		}
		return f(s.index.db)
	}
	err := attempt(false)
	if unusable(err) {
		err = attempt(true)
	}
	return err
}

func (s *Store) openIndex(ctx context.Context, discard bool) error {
	if s.scratch != "" { // it is this process's own
		return s.index.open(ctx, discard)
	}
	// The log's write lock keeps processes from replacing the file at once.
	return s.db.write(ctx, func(conn) error { return s.index.open(ctx, discard) })
}

func unusable(err error) bool {
	if errors.Is(err, ErrDamaged) { // it is the log that is
		return false
	}
	_, newer := errors.AsType[*NewerFormatError](err)
	return newer || errors.Is(err, index.ErrDamaged) || hasCode(err, sqlite3.SQLITE_CORRUPT) || hasCode(err, sqlite3.SQLITE_NOTADB) ||
		hasCode(err, sqlite3.SQLITE_ERROR) // such as a missing table
}

// sameFile reports whether the path still leads to the file that was opened.
func (x *indexFile) sameFile() bool {
	now, err := os.Stat(x.path)
	return err == nil && x.opened != nil && os.SameFile(now, x.opened)
}

// open opens the index anew. With discard it starts an empty one, unless
// another process has done so already.
func (x *indexFile) open(ctx context.Context, discard bool) (err error) {
	discard = discard && x.sameFile()
	_ = x.close() // the file is gone or useless
	if _, err := os.Stat(x.path); discard || errors.Is(err, fs.ErrNotExist) {
		// A process that still has it open keeps its own copy until it looks again.
		if err := removeDatabase(x.path); err != nil {
			return err
		}
	}
	x.db, err = openDatabase(ctx, x.path, []string{fmt.Sprintf("%s PRAGMA application_id = %d", indexSchema, index.Version)})
	x.opened, _ = os.Stat(x.path) // nil makes the next use open it again
	if err != nil {
		return err
	}
	if err := x.db.reader(ctx).checkIndex(); err != nil {
		return errors.Join(err, x.close())
	}
	return nil
}

// checkIndex verifies the version and all tables but blocks, which is checked as it is read.
func (c conn) checkIndex() error {
	for _, check := range [][2]string{
		{"PRAGMA application_id", strconv.Itoa(index.Version)},
		{"PRAGMA integrity_check(segments)", "ok"},
		{"PRAGMA integrity_check(holdings)", "ok"},
	} {
		var got string
		if err := c.one(check[0], nil, &got); err != nil {
			return err
		} else if got != check[1] {
			return index.ErrDamaged
		}
	}
	return nil
}

// memo returns what earlier searches have decoded of a segment.
func (x *indexFile) memo(e extent) *index.Memo {
	if x.memos[e] == nil {
		maps.DeleteFunc(x.memos, func(old extent, _ *index.Memo) bool { return old.first <= e.last && e.first <= old.last })
		x.memos[e] = new(index.Memo)
	}
	return x.memos[e]
}

func (x *indexFile) close() error {
	db := x.db
	clear(x.memos)
	if x.db = nil; db == nil {
		return nil
	}
	return db.pool.close()
}
