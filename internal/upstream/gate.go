package upstream

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/compact"
)

// errYield cancels a summary so that a request can go first.
var errYield = errors.New("the summary gave way to a request")

// Admit waits until a client's request may run, and returns a function to call
// once its reply has ended. Turns run beside each other. A caller must end its
// turn before it waits for a summary.
func (s *Server) Admit(ctx context.Context) (done func(), err error) {
	if !s.local {
		return func() {}, nil
	}
	t := &ticket{admitted: make(chan struct{})}
	if err := s.gate.enter(ctx, t); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { s.gate.leave(t) }), nil
}

// Summary runs call, alone if the server is local: beside a turn, a summary
// would evict or exhaust the server's cache.
//
// While no request waits for it, every turn and awaited summary goes first: if
// one is queued while call runs, call is cancelled and run again later. While
// a request waits, the summary is not cancelled, and new turns queue behind it.
func (s *Server) Summary(ctx context.Context, demand *compact.Demand, call func(ctx context.Context) error) error {
	if !s.local {
		return call(ctx)
	}
	for {
		if again, err := s.gate.attempt(ctx, demand, call); !again {
			return err
		}
	}
}

// A gate admits either any number of turns or one summary.
type gate struct {
	mu      sync.Mutex
	queue   []*ticket // in order of arrival
	turns   int       // running
	summary *ticket   // running
}

// A ticket is a place in the queue, for a turn or one attempt at a summary.
type ticket struct {
	admitted chan struct{}
	demand   *compact.Demand
	cancel   context.CancelCauseFunc // nil for a turn
}

func (t *ticket) isTurn() bool { return t.cancel == nil }

// urgent reports whether a client is waiting.
func (t *ticket) urgent() bool {
	awaited, _ := t.demand.Watch()
	return awaited || t.isTurn()
}

func (g *gate) attempt(ctx context.Context, demand *compact.Demand, call func(context.Context) error) (again bool, err error) {
	callCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &ticket{admitted: make(chan struct{}), demand: demand, cancel: cancel}
	go g.follow(callCtx, demand)
	if err := g.enter(ctx, t); err != nil {
		return false, err
	}
	defer g.leave(t)
	err = call(callCtx)
	return err != nil && errors.Is(context.Cause(callCtx), errYield), err
}

func (g *gate) enter(ctx context.Context, t *ticket) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	g.update(func() { g.queue = append(g.queue, t) })
	select {
	case <-t.admitted:
		return nil
	case <-ctx.Done():
		g.leave(t)
		return ctx.Err()
	}
}

// follow reconsiders the order whenever a summary's demand changes, until ctx ends.
func (g *gate) follow(ctx context.Context, demand *compact.Demand) {
	for ctx.Err() == nil {
		_, changed := demand.Watch()
		g.update(func() {})
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// leave gives up a ticket, whether it is queued or running.
func (g *gate) leave(t *ticket) {
	g.update(func() {
		switch i := slices.Index(g.queue, t); {
		case i >= 0:
			g.queue = slices.Delete(g.queue, i, i+1)
		case t.isTurn():
			g.turns--
		default:
			g.summary = nil
		}
	})
}

// update makes a change, then admits whoever may run.
func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	for len(g.queue) > 0 {
		urgent := slices.IndexFunc(g.queue, (*ticket).urgent)
		if g.summary != nil {
			if urgent >= 0 && !g.summary.urgent() {
				g.summary.cancel(errYield)
			}
			return
		}
		i := max(urgent, 0)
		next := g.queue[i]
		switch {
		case next.isTurn():
			g.turns++
		case g.turns == 0:
			g.summary = next
		default:
			return
		}
		g.queue = slices.Delete(g.queue, i, i+1)
		close(next.admitted)
	}
}
