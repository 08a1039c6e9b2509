package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// What can befall a store. Each names its remedy.
var (
	ErrDamaged  = errors.New("the store's file is damaged or truncated: `handoff repair` saves what can be read")
	ErrFull     = errors.New("the disk is full, or takes no more writes: free some space, as with `handoff prune --older-than 30d` or `handoff delete`")
	ErrReadOnly = errors.New("the data folder or a file in it is read-only: make it writable, or give another folder with --data")
)

// explain adds the cause and the remedy to an error of SQLite or the file system, if it knows them.
func explain(err error) error {
	var code int
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code = e.Code()
	}
	var trouble error
	switch kind := code & 0xff; {
	case err == nil, errors.Is(err, ErrDamaged), errors.Is(err, ErrFull), errors.Is(err, ErrReadOnly):
		return err
	case kind == sqlite3.SQLITE_CORRUPT, kind == sqlite3.SQLITE_NOTADB, errors.Is(err, errUnreadable):
		trouble = ErrDamaged
	case kind == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR_WRITE, code == sqlite3.SQLITE_IOERR_SHMSIZE, code == sqlite3.SQLITE_IOERR_SHMOPEN,
		errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		trouble = ErrFull
	case kind == sqlite3.SQLITE_READONLY, kind == sqlite3.SQLITE_CANTOPEN, errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		trouble = ErrReadOnly
	default:
		return err
	}
	return fmt.Errorf("%w (%w)", trouble, err)
}

// checkNotEmptied tells a log that was truncated to nothing, which SQLite takes for a new one, by
// the reserve that it has left.
func checkNotEmptied(path string) error {
	if !exists(reservePath(path)) {
		return nil
	}
	if info, err := os.Stat(path); err != nil {
		_ = os.Remove(reservePath(path)) // a new log is about to be empty
	} else if info.Size() == 0 {
		return fmt.Errorf("%s was truncated to nothing: `handoff restore` puts a backup in its place, or remove it to start afresh", path)
	}
	return nil
}

func checkPresent(dir string) error {
	if !Exists(dir) {
		return fmt.Errorf("there is no store in %s", dir)
	}
	return checkNotEmptied(filepath.Join(dir, logFile))
}

// ReportTo has the store say when it mends itself. Call it before the store is used.
func (s *Store) ReportTo(log *slog.Logger) { s.log = log }

// followFile opens the log anew if its path no longer leads to the file that is open. SQLite would
// go on writing to a deleted file, which nobody will read.
func (s *Store) followFile(ctx context.Context) error {
	s.following.Lock()
	defer s.following.Unlock()
	if now, err := os.Stat(s.db.path); err == nil && os.SameFile(now, s.opened) {
		return nil
	}
	_ = s.db.pool.retire() // the file is gone
	if !exists(s.db.path) {
		s.log.Error("the store was deleted or moved while in use; a new one is started, and conversations go on in new sessions", "path", s.db.path)
		if known := s.redacted.Load(); known != nil && known.Set != nil {
			s.log.Error(ForgotSecrets)
		}
		if err := removeDatabase(s.db.path); err != nil {
			return explain(err)
		}
	}
	db, opened, err := openLog(context.WithoutCancel(ctx), s.db.path)
	if err != nil {
		return err
	}
	s.opened = opened
	return db.pool.close()
}

// Mend repairs the store while it is in use, for damage that leaves no way to go on.
func (s *Store) Mend(ctx context.Context, damage error) error {
	s.log.Error("the store is damaged, and is being repaired", "error", damage)
	s.db.writing.Lock()
	defer s.db.writing.Unlock()
	saved, err := repair(context.WithoutCancel(ctx), s.db.path, s.read)
	if saved != nil {
		s.log.Warn("the store is repaired; a conversation that lost events goes on in a new session",
			"sessions", saved.Sessions, "events", saved.Events, "incomplete", saved.Incomplete, "kept", saved.Kept)
		if saved.LostRedactions() {
			s.log.Error(ForgotSecrets)
		}
	}
	return err
}
