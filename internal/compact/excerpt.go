package compact

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// leastExcerpt holds the note of what is missing and a few words around it.
const leastExcerpt = 60

// unsent returns the position of the first event that no request has carried.
// Changing an earlier one would move the cached prefix.
func (p *planner) unsent() int {
	start := p.Surface.Unanswered()
	if start > 0 && start < len(p.Surface) && p.Surface[start].Role != conversation.Assistant {
		start-- // the reply that the new input follows
	}
	return start
}

// boundNewest excerpts oversized events as they first appear.
func (p *planner) boundNewest() {
	for start := p.unsent(); start < len(p.Surface); {
		end := start + 1
		// Parallel results share one allowance.
		for p.Surface[start].Role == conversation.Tool && end < len(p.Surface) && !p.Surface.Boundary(end) {
			end++
		}
		if p.cost(p.Surface[start:end]...) > p.budget.Oversize {
			p.shrink(start, end, p.budget.Excerpt, false)
		}
		start = end
	}
}

// shrink excerpts the largest events of Surface[start:end] until together they
// take about budget tokens. The user's unanswered words are spared unless
// sparing is off.
func (p *planner) shrink(start, end, budget int, evenHuman bool) {
	var events []*conversation.Event
	var sizes []int
	unanswered := p.Surface.Unanswered()
	for i, e := range p.Surface[start:end] {
		original := conversation.Find(p.History, e.Span().First)
		spared := !evenHuman && start+i >= unanswered && original != nil && original.Origin == conversation.FromHuman
		if spared || original == nil || e.Kind == conversation.KindHandoff || e.Role == conversation.System {
			budget -= p.cost(e)
			continue
		}
		events, sizes = append(events, e), append(sizes, p.cost(e))
	}
	each := max(document.Share(sizes, budget), leastExcerpt)
	for i, e := range events {
		if sizes[i] > each {
			p.excerpt(e, each)
		}
	}
}

func (p *planner) excerpt(e *conversation.Event, budget int) {
	original := e
	if e.IsEdit() {
		original = conversation.Find(p.History, e.Replaces.First)
	}
	content := document.Source{Seq: original.Seq, Readable: p.Readable}.Content(original.Message, p.Meter.Estimate(budget))
	var short *conversation.Message
	if p.Respell != nil {
		short = p.Respell(original.Message, content)
	} else {
		short = conversation.Plain(content)
	}
	if short.Tokens < p.Size(e) {
		p.apply(conversation.NewEdit(conversation.KindExcerpt, e.Span(), short))
	}
}

// squeeze is the last resort for a request that a handoff did not make fit. It
// reports whether the request fits afterwards.
func (p *planner) squeeze() bool {
	start := p.unsent()
	if conversation.Surface(p.edits).Handoff() != nil {
		start = 0 // the prefix has moved anyway
	}
	for _, evenHuman := range []bool{false, true} {
		// Excerpts are sized by estimate, so one round may fall just short.
		for round := 1; round <= 3 && !p.fits(); round++ {
			p.shrink(start, len(p.Surface), p.cost(p.Surface[start:]...)-p.excess()*round-leastExcerpt, evenHuman)
		}
	}
	// Hundreds of parallel calls stay too large however short each is made, and
	// a ledger can be too large for a tiny room. Shadow all but the user's newest words.
	cut := len(p.Surface)
	if n := slices.IndexFunc(p.Surface[p.Surface.Unanswered():], func(e *conversation.Event) bool {
		return e.Role == conversation.User && !e.Rider
	}); n >= 0 {
		cut = p.Surface.Unanswered() + n
	}
	older, layout := p.olderDraft(), p.layout()
	for layout.NoIndex = true; !p.fits() && cut > 0 && layout.Words > 0; cut = 1 {
		handoff := p.render(older, true, cut, layout)
		p.apply(handoff)
		handoff.Checkpoint.After = p.size()
		older.summary, layout.Words, layout.Files = older.summary.Trim(layout.Words/2), layout.Words/2, layout.Files/4
	}
	return p.fits()
}
