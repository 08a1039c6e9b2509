// Package store keeps sessions in an embedded SQLite database. Several
// processes can use one folder at once. All of Handoff's SQL is here.
package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/conversation"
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
	// only is the workspace given to Confine, or nil.
	only *string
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
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	path := filepath.Join(dir, logFile)
	db, err := openDatabase(ctx, path, migrations)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &Store{db: db, index: newIndexFile(dir), read: read}, nil
}

// Rest frees idle connections and caches. The store stays usable.
func (s *Store) Rest() error { return s.release(s.db.pool.drain) }

// Close closes the store.
func (s *Store) Close() error { return s.release(s.db.pool.close) }

// release waits for any search or CatchUp to end, closes the index, and calls releaseLog.
func (s *Store) release(releaseLog func() error) error {
	s.index.inUse <- struct{}{}
	defer func() { <-s.index.inUse }()
	return errors.Join(s.index.close(), releaseLog())
}
