package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Health describes a store that is sound.
type Health struct {
	Format, Sessions, Events int
	// Bytes is the size of the log and the index together.
	Bytes int64
}

// Inspect checks every page of the log in dir, which must hold a store. Unlike
// [Open], it upgrades nothing. Its errors hold no conversation text.
func Inspect(ctx context.Context, dir string) (h Health, err error) {
	path, err := filepath.Abs(filepath.Join(dir, logFile))
	if err != nil {
		return h, err
	}
	db, err := connect(path)
	if err != nil {
		return h, err
	}
	if err := errors.Join(h.read(db.reader(ctx)), db.pool.close()); err != nil {
		return h, err
	}
	for _, file := range []string{path, newIndexFile(dir).path} {
		for _, suffix := range []string{"", "-wal"} {
			if info, err := os.Stat(file + suffix); err == nil {
				h.Bytes += info.Size()
			}
		}
	}
	return h, nil
}

func (h *Health) read(c conn) error {
	if err := c.one("PRAGMA user_version", nil, &h.Format); err != nil || h.Format == 0 {
		return err
	}
	if h.Format > len(migrations) {
		return &NewerFormatError{Found: h.Format, Known: len(migrations)}
	}
	var verdict string
	if err := c.one("PRAGMA quick_check(1)", nil, &verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("the log is damaged: %s", strings.Join(strings.Fields(verdict), " "))
	}
	return c.one("SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM events)", nil, &h.Sessions, &h.Events)
}
