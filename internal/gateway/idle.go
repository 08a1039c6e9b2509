package gateway

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	sweepEvery = 15 * time.Second
	// With more sessions than this being served, indexing waits for a search or a lull.
	crowd = 16
)

// useIdleTime frees idle sessions and keeps the search index up with the log,
// until ctx ends.
func (g *Gateway) useIdleTime(ctx context.Context) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for released := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		loaded, serving := g.sessions.sweep()
		if released = released && loaded == 0; released || serving > crowd {
			continue
		}
		if err := g.Store.CatchUp(ctx); err != nil && ctx.Err() == nil {
			g.Log.Warn("cannot update the search index", "error", err)
		}
		if released = loaded == 0; released {
			g.releaseMemory()
		}
	}
}

func (g *Gateway) releaseMemory() {
	for _, u := range g.Routes {
		u.Rest()
	}
	if err := g.Store.Rest(); err != nil {
		g.Log.Warn("cannot close the store's idle connections", "error", err)
	}
	runtime.GC() // pools let go of their buffers only at the second collection
	debug.FreeOSMemory()
}
