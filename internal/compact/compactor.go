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
	"fmt"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// Input is a session as it stands, and the request that is to be made on it.
type Input struct {
	conversation.Snapshot
	conversation.Directives
	// Predecessors are the sessions, oldest first, whose relays led to this one
	// but whose logs it does not share.
	Predecessors []document.Predecessor
	Policy       Policy
	// Window and OutputCap are in the model's tokens. OutputCap may be 0.
	Window, OutputCap int
	// System and Tools are the estimated sizes of what precedes the messages.
	System, Tools int
	Meter         tokens.Meter
	Thinking      bool
	// Readable is set if the model is offered the history tools.
	Readable bool
	// Shell is set if the agent's shell, if it has one, can search the history.
	Shell bool
	// Manual asks for a handoff now, due or not, and Focus says what its summary must keep.
	Manual bool
	Focus  string
	// Exclusive is set if a turn cannot run beside a summary. The turn then
	// waits for one that has begun.
	Exclusive bool
	// Model writes summaries. If nil, every handoff is mechanical.
	Model Model
	// FullDescription, if not nil, returns what the model was not told of a tool, or "".
	FullDescription func(tool string) string
	// Respell gives an excerpt its wire form. If nil, it has none.
	Respell func(original *conversation.Message, short conversation.Content) *conversation.Message
}

// Budget returns the numbers in force.
func (in Input) Budget() Budget {
	fixed := in.Meter.Tokens(in.System + in.Tools + in.Fixed())
	return NewBudget(in.Policy, Limits{Window: in.Window, Fixed: fixed, OutputCap: in.OutputCap, Thinking: in.Thinking})
}

// Estimate returns the size of the whole request, before the meter's correction.
func (in Input) Estimate() int {
	size := in.System + in.Tools + in.Fixed() + in.Size(in.Surface.Paired()...)
	if note := in.Note(); note != nil {
		size += note.Tokens
	}
	return size
}

// A Plan is what a host must do before it sends a request.
type Plan struct {
	// Edits are handoffs and excerpts, not yet numbered. The host appends all
	// of them or none, and none if its log has moved past Revision.
	Edits    []*conversation.Event
	Revision conversation.Seq
	Budget   Budget
	// Before and After are the request's size in the model's tokens.
	Before, After int
	// OutputCap is the most that the window leaves for the reply.
	OutputCap int
	// Waited is how long the request was held for a summary.
	Waited time.Duration
	// Failure is why a summary that was wanted could not be had, if it could not.
	Failure error
}

// Handoff returns the plan's last handoff, or nil.
func (p Plan) Handoff() *conversation.Event { return conversation.Surface(p.Edits).Handoff() }

// A TooLargeError means that no handoff can make a request fit.
type TooLargeError struct {
	Window, System, Tools, Least int
	// Costliest lists the largest tools, and Remedy is a sentence on how to give
	// the server a larger window. Whoever knows them fills them in.
	Costliest, Remedy string
}

func (e *TooLargeError) Error() string {
	text := fmt.Sprintf("the request cannot be made to fit the model's window of %d tokens: system text and instructions take about %d, "+
		"tools %d, and the conversation and a reply need at least %d more. %s Or give the agent shorter instructions",
		e.Window, e.System, e.Tools, e.Least, cmp.Or(e.Remedy, "Load the model with a larger window."))
	if e.Costliest != "" {
		text += ", or name tools that it can do without in tools.drop (the costliest: " + e.Costliest + ")"
	}
	return text
}

// A SummaryError means that a request does not fit, that no summary could be
// had, and that the policy allows no fallback.
type SummaryError struct{ Code string }

func (e *SummaryError) Error() string {
	return "the conversation no longer fits, the model wrote no valid summary (" + e.Code + "), and compaction.fallback is off"
}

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

// summarise hands off with the model's help for as long as that is wanted,
// allowed and working.
func (c *Compactor) summarise(ctx context.Context, p *planner) error {
	// A summary that failed in the background, perhaps hours ago, is not the try
	// that such a request is owed.
	mustTry := func() bool { return p.Manual || !p.fits() && !p.Policy.Fallback }
	if c.job != nil && (!p.canUse(c.job.last) || c.job.cameToNothing() && mustTry() || p.Focus != "" && c.job.focus != p.Focus) {
		c.abandon()
	}
	j := c.job
	if j == nil && c.used != nil && p.Revision < c.planned && p.Focus == c.used.focus && p.canUse(c.used.last) {
		j = c.used // this request saw the log before that plan was committed
	}
	if j != nil && p.Exclusive {
		if err := c.await(ctx, j, &p.waited); err != nil {
			return err
		}
	}
	for pass := 0; p.Model != nil && pass <= p.Policy.CompactionRetries && p.wanted(); j = c.job {
		if j == nil {
			if !p.needsSummary() || len(p.History) < c.retryAt && !mustTry() || !c.start(p) {
				return nil
			}
			j = c.job
		}
		if err := c.await(ctx, j, &p.waited); err != nil {
			return err
		}
		first := c.job == j // of the requests that waited for it
		if first {
			c.job = nil
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
		if j.abandoned || !p.canUse(j.last) {
			continue // it was another request's, with another history
		}
		err := j.err
		if err == nil && !p.handOff(j.draft, conversation.Summarised) {
			if j.last.Seq < p.lastSeq(p.Surface.Unanswered()) {
				continue // too much has happened since; this costs no pass
			}
			err = ErrNotSmaller
		}
		if err != nil {
			if first {
				c.failures, c.partial = c.failures+1, j.draft
				c.retryAt = len(p.History) + 2<<min(c.failures, 3)
			}
			return err
		}
		c.failures, c.retryAt, c.partial, c.used = 0, 0, nil, j
		pass++
	}
	return nil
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

func (c *Compactor) abandon() {
	if c.job != nil {
		c.job.abandoned = true
		c.job.cancel()
		<-c.job.done
		c.job = nil
	}
}
