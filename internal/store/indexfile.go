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

func newIndexFile(dir string) indexFile {
	return indexFile{path: filepath.Join(dir, "index.db"), inUse: make(chan struct{}, 1), memos: map[extent]*index.Memo{}}
}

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
			// The log's write lock keeps processes from replacing the file at once.
			if err := s.db.write(ctx, func(conn) error { return s.index.open(ctx, discard) }); err != nil {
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

func unusable(err error) bool {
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
		// Side files of the old index would damage the new one. A process that
		// still has them open keeps its own copy until it looks again.
		for _, suffix := range []string{"", "-wal", "-shm"} {
			if err := os.Remove(x.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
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
