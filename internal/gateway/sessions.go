package gateway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/store"
)

const (
	// A log that nobody has used for idleLog leaves memory. The rest of the
	// session stays until idleSession if the store could not give it back.
	idleLog     = 30 * time.Second
	idleSession = 12 * time.Hour
)

// sessions is the sessions in memory.
type sessions struct {
	ctx     context.Context // of their summaries
	store   *store.Store
	log     *slog.Logger
	metrics *metrics.Counters

	mu       sync.Mutex
	live     map[string]*session
	lastUsed map[caller]string // session ids
}

func (c *sessions) get(id string) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.live[id]
	if s == nil {
		s = &session{id: id, store: c.store, held: make(chan struct{}, 1), used: time.Now()}
		s.compactor = compact.New(c.ctx, func(a compact.Attempt) { c.report("summary", id, a) })
		c.live[id] = s
	}
	s.fetched = time.Now()
	return s
}

// report logs and stores one of our own model calls.
func (c *sessions) report(purpose, id string, a compact.Attempt) {
	c.log.Info(purpose, "session", id, slog.Any("", a))
	c.metrics.Usage(a.PromptTokens, a.CacheRead, a.OutputTokens)
	if err := c.store.RecordAttempt(context.WithoutCancel(c.ctx), id, a); err != nil {
		c.log.Warn("cannot record a summary attempt", "session", id, "error", err)
	}
}

// sweep frees what is idle. It counts the logs still in memory, and those of
// them that serve a request.
func (c *sessions) sweep() (loaded, serving int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, s := range c.live {
		select {
		case s.held <- struct{}{}:
		default:
			loaded, serving = loaded+1, serving+1
			continue
		}
		if idle := time.Since(s.used); idle >= idleLog && !s.serving() && !s.compactor.Busy() {
			s.log, s.envelope = nil, nil
			s.compactor.Forget()
			unwanted := min(idle, time.Since(s.fetched))
			if unwanted >= idleSession || unwanted >= idleLog && !s.remembers() {
				s.compactor.Close()
				delete(c.live, id)
			}
		}
		if s.log != nil {
			loaded++
		}
		if s.serving() {
			serving++
		}
		s.unlock()
	}
	maps.DeleteFunc(c.lastUsed, func(_ caller, id string) bool { return c.live[id] == nil })
	return loaded, serving
}

func (c *sessions) close() {
	c.mu.Lock()
	live := slices.Collect(maps.Values(c.live))
	c.mu.Unlock() // a request that forks asks for it while it holds the parent
	for _, s := range live {
		s.held <- struct{}{}
		s.compactor.Close()
		s.unlock()
	}
}
