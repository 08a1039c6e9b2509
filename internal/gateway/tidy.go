package gateway

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

// With more sessions than this being served, indexing waits for a search or a lull.
const crowd = 16

// tidy returns idle memory, and keeps the search index up with the log.
func (g *Gateway) tidy(ctx context.Context) {
	ticker := time.NewTicker(idleLog / 2)
	defer ticker.Stop()
	// A memo forgets in two steps, so tidying goes on for that long after the last use.
	for pending := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		loaded, serving := g.sessions.sweep()
		if loaded > 0 {
			pending = 3
		}
		if pending == 0 {
			continue
		}
		for _, e := range g.endpoints {
			e.memo.Age()
		}
		if serving > crowd {
			continue
		}
		if err := g.Store.CatchUp(ctx); err != nil && ctx.Err() == nil {
			g.Log.Warn("cannot update the search index", "error", err)
		}
		if pending--; pending == 0 {
			g.rest()
		}
	}
}

// rest gives back the memory that serving took.
func (g *Gateway) rest() {
	for _, u := range g.Routes {
		u.Rest()
	}
	if err := g.Store.Rest(); err != nil {
		g.Log.Warn("cannot close the store's idle connections", "error", err)
	}
	runtime.GC() // pools let go of their buffers only at the second collection
	debug.FreeOSMemory()
}
