package store

import (
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// burst has readers arrive together and each hold a link for a while. It returns the most links that
// were open, and the longest that one of them waited.
func burst(t *testing.T, readers int, hold time.Duration) (links int, waited time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		var (
			pool, began = newLog(t).pool, time.Now()
			mu          sync.Mutex
			done        sync.WaitGroup
		)
		for range readers {
			done.Go(func() {
				l, err := pool.take()
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				links, waited = max(links, pool.source.Stats().OpenConnections), max(waited, time.Since(began))
				mu.Unlock()
				time.Sleep(hold)
				pool.put(l)
			})
		}
		done.Wait()
	})
	return links, waited
}

func TestABurstOfShortReadsSharesItsConnections(t *testing.T) {
	if links, _ := burst(t, 200, linkPatience/4); links > plenty {
		t.Errorf("%d connections were open at once", links)
	}
}

func TestLongReadsHoldOthersUpOnlyBriefly(t *testing.T) {
	if _, waited := burst(t, 3*plenty, time.Minute); waited >= 2*linkPatience {
		t.Errorf("a reader waited %v", waited)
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
