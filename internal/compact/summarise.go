package compact

import (
	"context"

	"github.com/handoff/handoff/internal/conversation"
)

// summarise hands off with the model's help for as long as that is wanted,
// allowed and working.
func (c *Compactor) summarise(ctx context.Context, p *planner) error {
	j := c.jobFor(p)
	if j != nil && p.Exclusive {
		if err := c.await(ctx, j, &p.waited); err != nil {
			return err
		}
	}
	for pass := 0; p.Model != nil && pass <= p.Policy.CompactionRetries && p.wanted(); j = c.job {
		if j == nil {
			if !p.needsSummary() || len(p.History) < c.retryAt && !p.mustTry() || !c.start(p) {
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
				c.backOff(j, len(p.History))
			}
			return err
		}
		c.failures, c.retryAt, c.partial, c.used = 0, 0, nil, j
		pass++
	}
	return nil
}

// jobFor returns the summary, running or finished, that p can join, or nil. It
// abandons one that p cannot use.
func (c *Compactor) jobFor(p *planner) *job {
	// A summary that failed in the background, perhaps hours ago, is not the try
	// that a request may be owed.
	if j := c.job; j != nil && (!p.canUse(j.last) || j.cameToNothing() && p.mustTry() || p.Focus != "" && j.focus != p.Focus) {
		c.abandon()
	}
	if c.job == nil && c.used != nil && p.Revision < c.planned && p.Focus == c.used.focus && p.canUse(c.used.last) {
		return c.used // this request saw the log before that plan was committed
	}
	return c.job
}

// mustTry reports whether the request is owed a try at a summary, even soon after a failure.
func (p *planner) mustTry() bool { return p.Manual || !p.fits() && !p.Policy.Fallback }

// backOff keeps what a failed job had finished, and puts off the next until the
// history has grown from its present length.
func (c *Compactor) backOff(failed *job, length int) {
	c.failures, c.partial = c.failures+1, failed.draft
	c.retryAt = length + 2<<min(c.failures, 3)
}
