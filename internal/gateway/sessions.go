package gateway

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

const (
	// A log that nobody has used for idleLog leaves memory. The rest of the
	// session stays until idleSession if the store could not give it back.
	idleLog     = 3 * time.Minute
	idleSession = 12 * time.Hour
)

// sessions is the live sessions.
type sessions struct {
	ctx   context.Context // of their summaries
	store *store.Store
	group *session.Group

	mu   sync.Mutex
	live map[string]*live
}

func (c *sessions) get(id string) *live {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.live[id]
	if s == nil {
		s = &live{Session: c.group.Open(c.ctx, id), store: c.store}
		c.live[id] = s
	}
	s.fetched = time.Now()
	return s
}

func (c *sessions) all() []*live {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.live))
}

// sweep frees what is idle. It counts the logs still in memory, and those of
// them that serve a request.
func (c *sessions) sweep() (loaded, serving int) {
	for _, s := range c.all() {
		var keep time.Duration
		s.locked(func() {
			if s.serving() {
				serving++
			} else if time.Since(s.used) >= idleLog && !s.Busy() {
				s.log, s.predecessors, s.latest, keep = nil, nil, nil, idleLog
				if s.Unload() || s.briefing != nil || s.staleThinking > 0 {
					keep = idleSession
				}
			}
			if s.log != nil {
				loaded++
			}
		})
		if keep > 0 && c.remove(s, keep) {
			s.Close()
		}
	}
	return loaded, serving
}

// remove forgets a session unless a request has fetched it within the given time.
func (c *sessions) remove(s *live, within time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(s.fetched) < within {
		return false
	}
	delete(c.live, s.ID())
	return true
}
