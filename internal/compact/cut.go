package compact

import (
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// handOff shadows the older part of the surface with a summary and the ledger.
// It reports false, and changes nothing, if the surface would not shrink.
func (p *planner) handOff(d *draft, mechanical bool) bool {
	// What the summary has not seen, and what the model has not answered, stay.
	latest := p.pending()
	for !mechanical && latest > 0 && (p.lastSeq(latest) > d.last.Seq || !p.Surface.Boundary(latest)) {
		latest--
	}
	if latest == 0 {
		return false
	}
	tail := p.budget.Tail
	if p.Manual { // someone who asks wants it smaller, even if it all fits the tail
		tail = min(tail, p.cost(p.Surface...)/4)
	}
	cut, layout := p.cutFor(tail, 1, latest), p.layout()
	handoff := p.render(d, mechanical, cut, layout)
	over := func() int { return p.cost(handoff) + p.cost(p.Surface[cut:]...) - p.budget.Target }

	// To meet the target, shrink the tail first, then the index, then excerpt.
	for over() > 0 && cut < latest {
		cut = p.cutFor(p.budget.Target-p.cost(handoff), cut+1, latest)
		handoff = p.render(d, mechanical, cut, layout)
	}
	if over() > 0 {
		layout.NoIndex = true
		handoff = p.render(d, mechanical, cut, layout)
	}
	// The newest input is what the model works on, so a long summary must leave it this.
	newest := min(p.cost(p.Surface[p.Surface.Unanswered():]...), p.budget.Excerpt, p.budget.Target*5/12)
	leastTail := max(newest, min(p.cost(p.Surface[cut:]...), p.budget.Room/6))
	if excess := p.cost(handoff) + leastTail - p.budget.Target; excess > 0 {
		const rounding = 3 // of the two costs, and of the conversion
		size := tokens.Estimate(handoff.Checkpoint.Summary) - p.Meter.Estimate(excess+rounding)
		handoff = p.render(&draft{d.summary.Trim(max(size, leastSummary)), d.last}, mechanical, cut, layout)
	}
	if p.cost(handoff) >= p.cost(p.Surface[:cut]...) && !p.repairs() {
		return false
	}
	p.use(p.Surface.Apply(handoff))
	p.shrinkTail(max(p.budget.Target-p.cost(handoff), leastTail), newest)
	return true
}

// shrinkTail excerpts what follows the handoff down to budget. The unanswered
// input gives way last, and keeps at least newest tokens.
func (p *planner) shrinkTail(budget, newest int) {
	if p.cost(p.Surface[1:]...) <= budget {
		return
	}
	unanswered := p.Surface.Unanswered()
	p.shrink(1, unanswered, budget-min(p.cost(p.Surface[unanswered:]...), max(newest, budget*2/3)), false)
	p.shrink(unanswered, len(p.Surface), max(newest, budget-p.cost(p.Surface[1:unanswered]...)), false)
}

// handOffMechanically hands off without a model, keeping the newest summary
// that there is.
func (p *planner) handOffMechanically(partial *draft) {
	if partial == nil || !p.canUse(partial.last) {
		partial = p.olderDraft()
	}
	p.handOff(partial, true)
}

// olderDraft returns the summary of the handoff on the surface, which may be empty.
func (p *planner) olderDraft() *draft {
	d := &draft{summary: LastSummary(p.Surface), last: &conversation.Event{}}
	if h := p.Surface.Handoff(); h != nil && h.Checkpoint != nil {
		d.last.Seq = h.Checkpoint.Through
	}
	return d
}

// LastSummary returns the model's sections in the surface's handoff, if any.
func LastSummary(surface conversation.Surface) (summary document.Summary) {
	if h := surface.Handoff(); h != nil {
		text := h.Text // another compactor's, which may have our form
		if h.Checkpoint != nil {
			text = h.Checkpoint.Summary
		}
		summary, _ = document.Parse(text) // a mechanical handoff may have none
	}
	return summary
}

// cutFor returns the first boundary from earliest on that leaves at most tail
// tokens after it, or latest. The previous handoff is never left in the tail.
func (p *planner) cutFor(tail, earliest, latest int) int {
	cut, size := latest, p.cost(p.Surface[latest:]...)
	for i := latest - 1; i >= earliest && p.Surface[i].Kind != conversation.KindHandoff; i-- {
		if size += p.cost(p.Surface[i]); size > tail {
			break
		}
		if p.Surface.Boundary(i) {
			cut = i
		}
	}
	return cut
}

func (p *planner) layout() document.Layout {
	return document.Layout{
		Words:    p.Meter.Estimate(p.budget.Words),
		Files:    p.Meter.Estimate(p.budget.Files),
		Readable: p.Readable,
	}
}

// render returns a handoff for the first cut events of the surface.
func (p *planner) render(d *draft, mechanical bool, cut int, layout document.Layout) *conversation.Event {
	span := conversation.Span{First: p.Surface[0].Span().First, Last: p.lastSeq(cut)}
	p.ledger.Read(conversation.UpTo(p.History, span.Last), p.Policy.InjectedTags)
	summary := d.summary.Trim(p.Meter.Estimate(p.budget.Summary))
	text := p.ledger.Render(summary, mechanical, layout)
	e := conversation.NewEdit(conversation.KindHandoff, span, conversation.Plain(conversation.Content{Role: conversation.User, Text: text}))
	e.Checkpoint = &conversation.Checkpoint{Through: d.last.Seq, Window: p.Window, Mechanical: mechanical, Before: p.before}
	if !summary.Empty() {
		e.Checkpoint.Summary = summary.String()
	}
	return e
}
