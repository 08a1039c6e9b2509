// Package store keeps sessions in an embedded SQLite database. Several
// processes can use one folder at once. All of Handoff's SQL is here.
package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
)

//go:embed schema.sql
var schema string

//go:embed format2.sql
var format2 string

// migrations[n] takes a store from format n to n+1. Released ones never change.
var migrations = []string{schema, format2}

// Errors that callers act on.
var (
	ErrNotFound = errors.New("no such session")
	// ErrStale means that another writer has appended to the session.
	ErrStale = errors.New("the session has changed")
)

// A Reader makes a message from the raw form that a dialect gave it.
type Reader func(dialect, raw string) (*conversation.Message, error)

// A Store is an open data folder. It is safe for concurrent use.
type Store struct {
	db    *database
	index indexFile
	read  Reader
	log   *slog.Logger
	// only is the workspace given to Confine, or nil.
	only *string
	// scratch is the temporary folder of a store that cannot be written.
	scratch string

	redacted atomic.Pointer[Redactions]
	// slack is how many bytes may be appended before the reserve is looked at.
	slack atomic.Int64

	following sync.Mutex
	opened    fs.FileInfo // the log's file
}

const logFile = "handoff.db"

// Exists reports whether dir holds a store.
func Exists(dir string) bool { return exists(filepath.Join(dir, logFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Open opens the store in dir, and creates or upgrades it if need be.
func Open(ctx context.Context, dir string, read Reader) (*Store, error) {
	db, opened, err := openLog(ctx, filepath.Join(dir, logFile))
	if err != nil {
		return nil, err
	}
	s := newStore(db, db.path, read)
	s.opened, db.beforeUse = opened, s.followFile
	return s, nil
}

func openLog(ctx context.Context, path string) (*database, fs.FileInfo, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, nil, fmt.Errorf("create the data folder: %w", explain(err))
	}
	if err := checkNotEmptied(path); err != nil {
		return nil, nil, err
	}
	db, err := openDatabase(ctx, path, migrations)
	if err != nil {
		return nil, nil, fmt.Errorf("open %s: %w", path, err)
	}
	opened, err := os.Stat(path)
	if err != nil {
		return nil, nil, errors.Join(err, db.pool.close())
	}
	return db, opened, nil
}

// newStore returns a store whose index lies beside some path.
func newStore(db *database, beside string, read Reader) *Store {
	return &Store{
		db: db, read: read, log: slog.New(slog.DiscardHandler),
		index: indexFile{path: indexPath(beside), inUse: make(chan struct{}, 1), memos: map[extent]*index.Memo{}},
	}
}

// Rest frees idle connections and caches. The store stays usable.
func (s *Store) Rest() error { return s.release(s.db.pool.drain) }

// Close closes the store.
func (s *Store) Close() error {
	if exists(s.db.path) {
		s.keepReserve(context.Background())
	}
	return errors.Join(s.release(s.db.pool.close), os.RemoveAll(s.scratch))
}

// release waits for any search or CatchUp to end, closes the index, and calls releaseLog.
func (s *Store) release(releaseLog func() error) error {
	s.index.inUse <- struct{}{}
	defer func() { <-s.index.inUse }()
	return errors.Join(s.index.close(), releaseLog())
}
