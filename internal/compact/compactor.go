// Package compact decides when and how a conversation shrinks.
//
// A host keeps a Compactor for each session. Before a request it calls Fit
// with a snapshot and a way to call the model, and commits or rejects the
// edits that come back. After a reply it calls Anticipate, so that the next
// summary is written while a tool runs or the user reads.
package compact

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// A Compactor serves one session. It is safe for concurrent use, and requests
// that need the same summary share it.
type Compactor struct {
	ctx    context.Context
	cancel context.CancelFunc
	report func(Attempt)

	mu     sync.Mutex
	ledger document.Ledger
	job    *job
	// used is the job whose summary was last planned with.
	used *job
	// planned is the log's head once the last plan is committed.
	planned conversation.Seq
	// partial is how far a summary in several calls got before it failed.
	partial *draft
	// After failures in a row, no summary starts until the history has retryAt events.
	failures, retryAt int
	// amendment is the number of the one that all of the above came after.
	amendment int
}

// New returns a Compactor whose summaries live until ctx ends or Close is
// called. It calls report after each attempt, from another goroutine.
func New(ctx context.Context, report func(Attempt)) *Compactor {
	ctx, cancel := context.WithCancel(ctx)
	return &Compactor{ctx: ctx, cancel: cancel, report: report}
}

// Close aborts a running summary and waits for it.
func (c *Compactor) Close() {
	c.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandon()
}

// Forget lets go of the events that the Compactor has read, for a host that is
// dropping an idle log. A finished summary stays, and is used if it still applies.
func (c *Compactor) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger, c.used = document.Ledger{}, nil
}

// Reset is like Forget, and also drops any summary, for a host whose log has been rewritten.
func (c *Compactor) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandon()
	c.ledger, c.partial, c.used = document.Ledger{}, nil, nil
}

// Remembers reports whether a summary, or a failure to get one, would be lost with the Compactor.
func (c *Compactor) Remembers() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.job != nil || c.failures > 0
}

// Busy reports whether a summary is being written.
func (c *Compactor) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.job != nil && !c.job.finished()
}

// Fit plans the edits that a request needs. If ctx ends while it waits for a
// summary, the summary goes on, and the next call joins it.
func (c *Compactor) Fit(ctx context.Context, in Input) (Plan, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if in.Amendment.N != c.amendment { // a summary begun before it would undo it
		c.abandon()
		c.amendment, c.partial, c.used = in.Amendment.N, nil, nil
	}
	p := newPlanner(in, &c.ledger)
	p.amend()
	if !in.Policy.Auto && !in.Manual {
		return p.plan(nil), nil
	}
	if p.budget.Room <= p.budget.Reply {
		return Plan{}, p.tooLarge()
	}
	// A retry keeps to what was sent, though the meter has moved since.
	if retry := c.planned > 0 && in.Revision == c.planned; !retry || !p.fits() {
		p.answerStubs()
		p.boundNewest()
		p.explainFailures()
	}
	failure := c.summarise(ctx, p)
	if ctx.Err() != nil || failure != nil && c.ctx.Err() != nil {
		return Plan{}, cmp.Or(ctx.Err(), c.ctx.Err())
	}
	if p.wanted() && !p.needsSummary() {
		p.handOff(p.olderDraft(), conversation.Trailed)
	}
	if !p.fits() || in.Model == nil && p.wanted() || p.repairs() {
		if failure != nil && !errors.Is(failure, ErrNotSmaller) && !in.Policy.Fallback {
			return Plan{}, &SummaryError{Code(failure)}
		}
		p.handOffMechanically(c.partial)
	}
	if !p.fits() && !p.squeeze() {
		return Plan{}, p.tooLarge()
	}
	plan := p.plan(failure)
	c.planned = plan.Revision + conversation.Seq(len(plan.Edits))
	return plan, nil
}

// Anticipate starts a summary if the next step is likely to cross the trigger.
// The snapshot ends with the model's reply.
func (c *Compactor) Anticipate(in Input) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job != nil || in.Model == nil || !in.Policy.Auto || len(in.History) < c.retryAt || in.Outdate(in.Surface) {
		return
	}
	c.amendment = in.Amendment.N
	p := newPlanner(in, &c.ledger)
	if p.size()+p.likelyStep() >= p.budget.Trigger && p.worthwhile() && p.needsSummary() {
		c.start(p)
	}
}
