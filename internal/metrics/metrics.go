// Package metrics counts what a gateway does. Its labels are fixed words, so
// nothing of a conversation can reach them.
package metrics

import (
	"maps"
	"sync"
	"time"
)

// A RequestOutcome says how a client's request ended.
type RequestOutcome string

// The outcomes of a request.
const (
	Answered RequestOutcome = "answered"
	// Refused requests got an error of the upstream's, or could not be read or made to fit.
	Refused RequestOutcome = "refused"
	// Failed requests met a fault in the gateway, or on the way to the upstream.
	Failed RequestOutcome = "failed"
	// Cancelled requests lost their client.
	Cancelled RequestOutcome = "cancelled"
)

// A HandoffOutcome says what came of a handoff that was due or asked for.
type HandoffOutcome string

// The outcomes of a handoff.
const (
	// Summarised handoffs hold a model's summary.
	Summarised HandoffOutcome = "summarised"
	// Trailed handoffs needed none, and called no model.
	Trailed HandoffOutcome = "trail"
	// Mechanical handoffs were committed without one.
	Mechanical HandoffOutcome = "mechanical"
	// Amended handoffs were written again to obey a pin, an edit or an undo.
	Amended HandoffOutcome = "amended"
	// Abandoned handoffs had no valid summary, so nothing was committed.
	Abandoned HandoffOutcome = "abandoned"
)

// Totals are the counts since the process started.
type Totals struct {
	Requests int
	// Handoffs counts those that were committed.
	Handoffs, Relays int
	// Waits counts the requests that were held for a summary, for Waited in all.
	Waits  int
	Waited time.Duration
	// Tokens, as the server counted them. Prompt includes Cached.
	Prompt, Cached, Output int
	// Saved is the tokens that clients sent and the model was spared.
	Saved int
}

// Counters is safe for concurrent use. The zero value is ready, and a nil
// *Counters counts nothing.
type Counters struct {
	mu    sync.Mutex
	tally tally
}

type tally struct {
	Totals
	requests map[requestKind]int
	handoffs map[HandoffOutcome]int
}

type requestKind struct {
	dialect string
	outcome RequestOutcome
}

func (c *Counters) update(f func(*tally)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tally.requests == nil {
		c.tally.requests, c.tally.handoffs = map[requestKind]int{}, map[HandoffOutcome]int{}
	}
	f(&c.tally)
}

// Request counts a client's request. The dialect is a wire.Dialect's name.
func (c *Counters) Request(dialect string, outcome RequestOutcome) {
	c.update(func(t *tally) {
		t.Requests++
		t.requests[requestKind{dialect, outcome}]++
	})
}

// Handoff counts a handoff.
func (c *Counters) Handoff(outcome HandoffOutcome) {
	c.update(func(t *tally) {
		if t.handoffs[outcome]++; outcome != Abandoned {
			t.Handoffs++
		}
	})
}

// Relay counts a task that passed to a fresh agent.
func (c *Counters) Relay() { c.update(func(t *tally) { t.Relays++ }) }

// Wait counts a request that was held for a summary.
func (c *Counters) Wait(d time.Duration) {
	c.update(func(t *tally) { t.Waits, t.Waited = t.Waits+1, t.Waited+d })
}

// Usage counts the tokens of one model call. Like Saved, it ignores negative
// numbers, since a counter must never fall.
func (c *Counters) Usage(prompt, cached, output int) {
	c.update(func(t *tally) {
		t.Prompt += max(prompt, 0)
		t.Cached += max(cached, 0)
		t.Output += max(output, 0)
	})
}

// Saved counts by how much a request was smaller than the client's history.
func (c *Counters) Saved(tokens int) { c.update(func(t *tally) { t.Saved += max(tokens, 0) }) }

// Totals returns the counts so far.
func (c *Counters) Totals() Totals { return c.snapshot().Totals }

func (c *Counters) snapshot() (s tally) {
	c.update(func(t *tally) { s = tally{t.Totals, maps.Clone(t.requests), maps.Clone(t.handoffs)} })
	return s
}
