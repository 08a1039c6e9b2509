package compact

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// SummaryTimeout bounds a summary with all its calls and waits. A CPU can need a
// quarter of an hour for one.
const SummaryTimeout = 30 * time.Minute

// A draft is a valid summary that is not yet part of a handoff.
type draft struct {
	summary document.Summary
	// last is the newest original event that the summary covers.
	last *conversation.Event
	// chosen is set if the person put the summary in force.
	chosen bool
}

// A job is a summary in the making. It belongs to the session, not to the
// request that started it.
type job struct {
	last   *conversation.Event
	focus  string
	cancel context.CancelFunc
	demand Demand
	done   chan struct{}
	// abandoned is guarded by Compactor.mu.
	abandoned bool

	// These are set once done is closed. After a failure, draft may still hold
	// the part that was finished.
	draft *draft
	err   error
}

// start summarises the surface as the server has it in its cache, which is all
// but the unanswered input. It reports false if that holds nothing new.
func (c *Compactor) start(p *planner) bool {
	n := p.Surface.Unanswered()
	last := conversation.Find(p.History, p.lastSeq(n))
	if last == nil || !p.canUse(last) {
		return false
	}
	ctx, cancel := context.WithTimeout(c.ctx, SummaryTimeout)
	j := &job{last: last, focus: p.Focus, cancel: cancel, done: make(chan struct{})}
	w := &writer{Input: p.Input, budget: p.budget, demand: &j.demand, report: c.report}
	w.Surface = slices.Clone(p.Surface[:n])
	// An instruction that came with the unanswered input is not in the cache.
	w.Standing = slices.DeleteFunc(slices.Clone(p.Standing), func(in conversation.Instruction) bool { return in.Seq > last.Seq })
	w.Live = conversation.UpTo(p.Live, last.Seq)
	if c.partial != nil && p.canUse(c.partial.last) {
		w.resume = c.partial
	}
	go func() {
		defer close(j.done)
		defer cancel()
		j.draft, j.err = w.write(ctx, last)
	}()
	c.job = j
	return true
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// cameToNothing reports whether the job has failed, and left no part to resume from.
func (j *job) cameToNothing() bool { return j.finished() && j.draft == nil }

// await returns when j is done, and adds the time that took to waited. It lets
// go of c.mu meanwhile, so j may no longer be c's job.
func (c *Compactor) await(ctx context.Context, j *job, waited *time.Duration) error {
	if j.finished() {
		return nil
	}
	c.mu.Unlock()
	defer c.mu.Lock()
	defer func(began time.Time) { *waited += time.Since(began) }(time.Now())
	return j.demand.Await(ctx, j.done)
}

func (c *Compactor) abandon() {
	if c.job != nil {
		c.job.abandoned = true
		c.job.cancel()
		<-c.job.done
		c.job = nil
	}
}
