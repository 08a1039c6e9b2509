package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Visit is like Open, for a command that records no conversation. On a full disk it makes room.
// A store that cannot be written even so can still be read, and each change to it fails with the cause.
func Visit(ctx context.Context, dir string, read Reader) (s *Store, err error) {
	err = withRoom(filepath.Join(dir, logFile), func(madeRoom bool) error {
		if s, err = Open(ctx, dir, read); err == nil && madeRoom {
			_ = s.db.emptyWAL(ctx) // a change that needs the room tries again
		}
		return err
	})
	if !errors.Is(err, ErrFull) && !errors.Is(err, ErrReadOnly) || !Exists(dir) {
		return s, err
	}
	s, failure := openFrozen(ctx, dir, read)
	if failure != nil {
		return nil, errors.Join(err, failure)
	}
	s.db.refusal = err
	return s, nil
}

// openFrozen opens a store without writing to its folder. The index is built in a temporary one,
// as is a copy of the log if that has yet to be upgraded or to take in its write-ahead log.
func openFrozen(ctx context.Context, dir string, read Reader) (_ *Store, err error) {
	scratch, err := os.MkdirTemp("", "handoff-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(scratch))
		}
	}()
	path, duplicate := filepath.Join(dir, logFile), filepath.Join(scratch, logFile)
	db, err := connect(path, immutable)
	if err != nil {
		return nil, err
	}
	if format, err := db.reader(ctx).format(migrations); err != nil || format < len(migrations) || hasWAL(path) {
		if err := errors.Join(db.pool.close(), copyDatabase(path, duplicate)); err != nil {
			return nil, err
		}
		if db, err = openDatabase(ctx, duplicate, migrations); err != nil {
			return nil, err
		}
	}
	s := newStore(db, duplicate, read)
	s.scratch = scratch
	return s, nil
}

func hasWAL(path string) bool {
	info, err := os.Stat(path + "-wal")
	return err == nil && info.Size() > 0
}

// copyDatabase copies a file that this process does not have open, with its write-ahead log.
func copyDatabase(from, to string) error {
	if hasWAL(from) {
		if err := copyFile(from+"-wal", to+"-wal"); err != nil {
			return err
		}
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writePrivately(to, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// writePrivately makes a new file that only its owner can read, and waits until it is on the disk.
func writePrivately(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
