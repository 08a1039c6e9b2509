package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// ErrLingers means that removed text is out of every session, but not yet out of every file.
var ErrLingers = errors.New("the removed text is still in the write-ahead log, because another program is reading the store: " +
	"close that program or let it finish, then run `handoff repair`")

// readerPatience is how long Scrub waits for readers to finish.
var readerPatience = 5 * time.Second

// Scrub clears what has been deleted or rewritten out of the store's files: free space, the search
// index and the write-ahead logs. It never holds writers up for long. It needs no list of what was
// removed, so it also finishes the work of a process that died.
func (s *Store) Scrub(ctx context.Context) error {
	err := s.sweep(ctx)
	if err == nil {
		err = s.db.clearFreeSpace(ctx)
	}
	if err == nil {
		err = s.scrubIndex(ctx)
	}
	if err == nil {
		err = s.db.withRoom(ctx, func() error { return outwaitReaders(func() error { return s.db.emptyWAL(ctx) }) })
	}
	if err != nil {
		return fmt.Errorf("clear the store's files: %w", err)
	}
	return nil
}

func (s *Store) scrubIndex(ctx context.Context) error {
	if !exists(s.index.path) {
		return nil
	}
	err := s.withIndex(ctx, func(db *database) error {
		if err := s.dropStale(ctx, db); err != nil {
			return err
		}
		return db.clearFreeSpace(ctx)
	})
	if err == nil {
		err = outwaitReaders(func() error { return s.withIndex(ctx, func(db *database) error { return db.emptyWAL(ctx) }) })
	}
	if errors.Is(err, ErrFull) { // it is derived, so all of it can go
		return s.release(func() error { return removeDatabase(s.index.path) })
	}
	return err
}

// outwaitReaders repeats an attempt that readers have foiled. Between attempts no lock is held.
func outwaitReaders(attempt func() error) error {
	for deadline := time.Now().Add(readerPatience); ; time.Sleep(150 * time.Millisecond) {
		if err := attempt(); !errors.Is(err, ErrLingers) || time.Now().After(deadline) {
			return err
		}
	}
}

// emptyWAL makes one attempt to empty the write-ahead log, which holds old versions of pages.
func (db *database) emptyWAL(ctx context.Context) error {
	// Truncating shuts writers out while it waits and copies, so it waits little, and comes second.
	return using(db.path, settings{"busy_timeout": "50"}, func(hasty *database) error {
		hasty.derived = db.derived
		var busy, frames, copied int
		for _, mode := range []string{"passive", "truncate"} {
			if err := hasty.reader(ctx).one("PRAGMA wal_checkpoint("+mode+")", nil, &busy, &frames, &copied); hasCode(err, sqlite3.SQLITE_BUSY) {
				return ErrLingers
			} else if err != nil {
				return err
			}
		}
		if busy != 0 {
			return ErrLingers
		}
		return nil
	})
}
