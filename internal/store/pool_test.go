package store

import (
	"errors"
	"path/filepath"
	"sync"
	"testing"
)

func TestABurstOfReadersSharesFewConnections(t *testing.T) {
	const readers = 200
	db := newLog(t)
	// While the file is locked, a connection cannot finish opening, so all the readers arrive together.
	locker, err := connect(db.path, settings{"locking_mode": "exclusive"})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.pool.drain(), locker.write(t.Context(), func(conn) error { return nil })); err != nil {
		t.Fatal(err)
	}
	var (
		links         sync.Map
		arrived, done sync.WaitGroup
	)
	for range readers {
		arrived.Add(1)
		done.Go(func() {
			arrived.Done()
			l, err := db.pool.take()
			if err != nil {
				t.Error(err)
				return
			}
			links.Store(l, true)
			db.pool.put(l)
		})
	}
	arrived.Wait()
	if err := locker.pool.close(); err != nil {
		t.Error(err)
	}
	done.Wait()
	opened := 0
	for range links.Range {
		opened++
	}
	if opened > readers/10 {
		t.Errorf("%d readers opened %d connections", readers, opened)
	}
}

func TestThoseWhoHoldPlentyOfConnectionsGetAnother(t *testing.T) {
	db := newLog(t)
	for range plenty + 1 {
		l, err := db.pool.take()
		if err != nil {
			t.Fatal(err)
		}
		defer db.pool.put(l)
	}
	if open := db.pool.source.Stats().OpenConnections; open != plenty+1 {
		t.Errorf("%d connections are open, want %d", open, plenty+1)
	}
}

func newLog(t *testing.T) *database {
	db, err := openDatabase(t.Context(), filepath.Join(t.TempDir(), logFile), migrations)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.pool.close() })
	return db
}
