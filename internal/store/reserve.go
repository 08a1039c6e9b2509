package store

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/conversation"
)

// Even to delete takes room, in the write-ahead log. So the folder holds a file of filler, which is
// given up when the disk is full. It is as large as the log, within these bounds, since all of a small
// log may have yet to be copied out of the write-ahead log.
const (
	reserveFile                = "reserve"
	leastReserve, greatReserve = 256 << 10, 8 << 20
)

func reservePath(logPath string) string { return filepath.Join(filepath.Dir(logPath), reserveFile) }

// grew keeps the reserve after the first append, and then as often as the log may have outgrown it.
// To look each time would cost a turn a twentieth of its time.
func (s *Store) grew(ctx context.Context, events []*conversation.Event) {
	size := pageSize
	for _, e := range events {
		size += max(len(e.Raw), len(e.Text))
	}
	if s.slack.Add(int64(-size)) < 0 {
		s.slack.Store(leastReserve / 2)
		s.keepReserve(ctx)
	}
}

// keepReserve brings the reserve to its size, as far as the disk allows. Nothing else depends on it.
func (s *Store) keepReserve(ctx context.Context) {
	var pages, have int64
	if s.db.refusal != nil || s.db.reader(ctx).one("PRAGMA page_count", nil, &pages) != nil {
		return
	}
	path, want := reservePath(s.db.path), min(greatReserve, (pages*pageSize/leastReserve+1)*leastReserve)
	if info, err := os.Stat(path); err == nil {
		have = info.Size()
	}
	if have > want {
		_ = os.Truncate(path, want)
	} else if have < want {
		if f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
			noise := rand.NewChaCha8([32]byte{byte(have / leastReserve)}) // zeros take no room where files are compressed
			_, _ = io.CopyN(f, noise, want-have)
			_ = f.Close()
		}
	}
}

// withRoom runs f, and again after each thing that it can give up to a full disk: the reserve, then
// the search index.
func withRoom(logPath string, f func(madeRoom bool) error) error {
	err := f(false)
	for _, spare := range []string{reservePath(logPath), indexPath(logPath)} {
		if !errors.Is(err, ErrFull) || removeDatabase(spare) != nil {
			break
		}
		err = f(true)
	}
	return err
}

// withRoom first empties the write-ahead log into any room that was made, before f fills that.
func (db *database) withRoom(ctx context.Context, f func() error) error {
	if db.derived || db.refusal != nil {
		return f()
	}
	return withRoom(db.path, func(madeRoom bool) error {
		if madeRoom {
			if err := outwaitReaders(func() error { return db.emptyWAL(ctx) }); err != nil && !errors.Is(err, ErrLingers) {
				return err
			}
		}
		return f()
	})
}
