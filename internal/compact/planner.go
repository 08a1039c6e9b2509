package compact

import (
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// A planner tries edits on its own copy of the surface.
type planner struct {
	Input
	budget Budget
	ledger *document.Ledger
	before int
	waited time.Duration
	// estimate is that of the surface, which only use may change.
	estimate int
}

func newPlanner(in Input, ledger *document.Ledger) *planner {
	p := &planner{Input: in, budget: in.Budget(), ledger: ledger}
	p.use(in.Surface)
	p.before = p.size()
	return p
}

func (p *planner) use(surface conversation.Surface) {
	p.Surface = surface
	p.estimate = p.Estimate()
}

func (p *planner) plan(failure error) Plan {
	size, edits := p.size(), p.edits()
	if h := edits.Handoff(); h != nil {
		h.Checkpoint.After = size
	}
	return Plan{
		Edits: edits, Revision: p.Revision, Budget: p.budget, Before: p.before, After: size, Waited: p.waited, Failure: failure,
		OutputCap: max(p.budget.Reply, p.Window-size-p.Meter.Margin(p.estimate)),
	}
}

// edits returns the planned edits: those on the surface that have no seq yet.
func (p *planner) edits() (edits conversation.Surface) {
	for _, e := range p.Surface {
		if e.IsEdit() && e.Seq == 0 {
			edits = append(edits, e)
		}
	}
	return edits
}

// size returns the whole request's size, and cost that of some of its events,
// in the model's tokens.
func (p *planner) size() int { return p.Meter.Tokens(p.estimate) }

func (p *planner) cost(events ...*conversation.Event) int { return p.Meter.Tokens(p.Size(events...)) }

// excess is how many tokens the request is too large by, with room to reply.
func (p *planner) excess() int {
	return p.size() + p.Meter.Margin(p.estimate) + p.budget.Reply - p.Window
}

func (p *planner) fits() bool { return p.excess() <= 0 }

// wanted reports whether to hand off now.
func (p *planner) wanted() bool {
	if p.Manual {
		h := p.edits().Checkpoint()
		return h == nil || h.Method == conversation.Amended
	}
	return !p.fits() || p.size() >= p.budget.Trigger && p.worthwhile()
}

// worthwhile reports whether a handoff could free enough to be worth a call
// and the cache. Without this test, one that frees little would repeat.
func (p *planner) worthwhile() bool {
	old := p.Surface[:p.Surface.Unanswered()]
	if h := old.Handoff(); h != nil {
		return p.cost(old...)-p.cost(h) >= p.budget.Target/6
	}
	return p.cost(old...) >= p.budget.Target/3
}

// pending returns the position of what the model is to work on: the unanswered
// input, or a reply that ends the request, and that it must therefore continue.
func (p *planner) pending() int {
	start := p.Surface.Unanswered()
	if !p.Manual && start > 0 && start == len(p.Surface) && p.Surface[start-1].Role == conversation.Assistant {
		start, _ = p.Surface.Unit(start - 1)
	}
	return start
}

// lastSeq returns the newest original seq in the first n events of the surface.
func (p *planner) lastSeq(n int) conversation.Seq {
	if n == 0 {
		return -1
	}
	return p.Surface[n-1].Span().Last
}

// needsSummary reports whether the next handoff is one for the model to write.
func (p *planner) needsSummary() bool {
	cp := p.Surface.Checkpoint()
	return p.Manual || p.Policy.AlwaysSummarize || cp == nil || cp.Summary == "" || !p.trailFits(p.olderDraft())
}

// trailFits reports whether a trail can hold the answered steps after a summary.
func (p *planner) trailFits(d *draft) bool {
	p.readAhead()
	steps := conversation.Span{First: d.last.Seq + 1, Last: p.lastSeq(p.Surface.Unanswered())}
	trail, _ := p.memory(d)
	return p.ledger.TrailFits(steps, p.Meter.Estimate(trail))
}

// memory divides what a summary leaves of the user's budget between the trail,
// and the names and text.
func (p *planner) memory(d *draft) (trail, spare int) {
	b := p.budget
	summary := min(p.limitOn(d), p.Meter.Tokens(tokens.Estimate(d.summary.String())))
	// Beside a long summary, a trail would leave too little of the target for recent messages.
	trail = max(0, min(b.Trail, b.Memory-summary, b.Target-p.pinCost()-summary-b.Words-b.Files-frameTokens-b.Target/5))
	return trail, b.Memory - summary - trail
}

// limitOn returns the most that a handoff keeps of a draft. The person's own sections
// get more than they were admitted with, since the room may have shrunk.
func (p *planner) limitOn(d *draft) int {
	if d.chosen {
		return 2 * p.budget.Summary
	}
	return p.budget.Summary
}

// readAhead has the ledger read all but the user's newest messages, which a host
// may not have logged yet.
func (p *planner) readAhead() {
	history := p.History
	for len(history) > 0 && history[len(history)-1].Role == conversation.User && !history[len(history)-1].Result {
		history = history[:len(history)-1]
	}
	p.ledger.ReadAhead(history, p.Policy.InjectedTags)
}

// canUse reports whether a summary up to last describes this session, and says
// more than the handoff that it has.
func (p *planner) canUse(last *conversation.Event) bool {
	now, h := conversation.Find(p.History, last.Seq), p.Surface.Handoff()
	return now != nil && now.Hash == last.Hash &&
		(h == nil || h.Replaces.Last < last.Seq || h.Checkpoint != nil && h.Checkpoint.Through < last.Seq || p.repairs() || p.redoes())
}

// repairs reports whether a person asks to replace another compactor's handoff.
// That one may say nothing at all, so ours need not be smaller.
func (p *planner) repairs() bool {
	h := p.Surface.Handoff()
	return p.Manual && h != nil && h.Checkpoint == nil
}

// likelyStep guesses the size of the next input from the largest recent one.
// A summary that is begun too early leaves more behind it than a tail can hold.
func (p *planner) likelyStep() int {
	const recent = 6
	largest, step, steps := 0, 0, 0
	for _, e := range slices.Backward(p.Surface) {
		if e.Kind == conversation.KindHandoff || steps > recent {
			break
		}
		if step += p.cost(e); e.Role == conversation.Assistant {
			largest, step, steps = max(largest, step), 0, steps+1
		}
	}
	return min(largest+largest/8, p.budget.Target/3)
}

func (p *planner) tooLarge() error {
	return &TooLargeError{
		Window: p.Window,
		System: p.Meter.Tokens(p.System + p.Fixed()),
		Tools:  p.Meter.Tokens(p.Tools),
		Least:  max(p.Window-p.budget.Fixed+1, frameTokens),
	}
}
