package compact

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// handOff shadows the older part of the surface with a summary and the ledger.
// It reports false, and changes nothing, if the surface would not shrink.
func (p *planner) handOff(d *draft, method conversation.Method) bool {
	latest := p.latestCut()
	// What a new summary has not seen stays, unless the trail can tell of it.
	if method == conversation.Summarised && (p.Policy.AlwaysSummarize || !p.trailFits(d)) {
		for latest > 0 && (p.lastSeq(latest) > d.last.Seq || !p.Surface.Boundary(latest)) {
			latest--
		}
	}
	if latest == 0 {
		return false
	}
	tail := p.budget.Tail
	if p.Manual { // someone who asks wants it smaller, even if it all fits the tail
		tail = min(tail, p.cost(p.Surface...)/4)
	}
	p.readAhead()
	cut, layout := p.cutFor(tail, 1, latest), p.layout()
	trail, spare := p.memory(d)
	layout.Memory.Trail = p.Meter.Estimate(trail)
	handoff, names := p.render(d, method, cut, layout), min(p.budget.Names, spare)
	over := func() int { return p.cost(handoff) + names + p.cost(p.Surface[cut:]...) - p.budget.Target }

	// To meet the target, shrink the tail first, then the index, then excerpt.
	for over() > 0 && cut < latest {
		cut = p.cutFor(p.budget.Target-p.cost(handoff)-names, cut+1, latest)
		handoff = p.render(d, method, cut, layout)
	}
	if over() > 0 {
		layout.NoIndex = true
		handoff = p.render(d, method, cut, layout)
	}
	// The newest input is what the model works on, so the rest must leave it this.
	newest := min(p.cost(p.Surface[p.Surface.Unanswered():]...), p.budget.Target*5/12)
	leastTail := max(newest, min(p.cost(p.Surface[cut:]...), p.budget.Room/6))
	limit := p.budget.Target
	if method == conversation.Trailed { // its summary has been trimmed once
		limit = p.budget.Ceiling
	}
	if excess := p.cost(handoff) + leastTail - limit; excess > 0 {
		const rounding = 3 // of the two costs, and of the conversion
		size := tokens.Estimate(handoff.Checkpoint.Summary) - p.Meter.Estimate(excess+rounding)
		d = &draft{d.summary.Trim(max(size, leastSummary)), d.last}
		handoff = p.render(d, method, cut, layout)
	}
	freed := p.cost(p.Surface[:cut]...) - p.cost(handoff)
	if freed <= 0 && !p.repairs() {
		return false
	}

	// Names and the text of files never take most of what is freed.
	spare = min(spare, freed*2/3)
	if p.Manual {
		spare = min(spare, freed/4)
	}
	names = max(0, min(names, spare, p.budget.Ceiling-p.cost(handoff)-leastTail, p.budget.Target-p.cost(handoff)-min(leastTail, p.budget.Room/12)))
	text := min(spare-names, p.textBudget(p.cost(handoff)+names+p.cost(p.Surface[cut:]...)))
	shadowed := p.Surface[:cut]
	p.use(p.Surface.Apply(handoff))
	p.shrinkTail(max(p.budget.Ceiling-p.cost(handoff)-names, leastTail), newest)

	// What they repeat depends on what the tail still shows, so they come last.
	layout.Memory.Names, layout.Memory.Text = p.Meter.Estimate(names), p.Meter.Estimate(text)
	p.Surface = slices.Concat(shadowed, p.Surface[1:])
	p.use(p.Surface.Apply(p.render(d, method, cut, layout)))
	return true
}

// textBudget returns what the files in hand may take beside so many tokens.
// A large input must not crowd them out, but must leave room for a step.
func (p *planner) textBudget(used int) int {
	return max(0, p.budget.Fill-used, min(p.budget.Text, p.budget.Ceiling*9/10-used))
}

// latestCut returns the position before which a handoff must end. What the model
// has yet to answer stays, and so does the reply that the user has just answered.
func (p *planner) latestCut() int {
	latest := p.pending()
	if p.Manual || latest < 2 || latest == len(p.Surface) || p.Surface[latest].Role == conversation.Assistant {
		return latest
	}
	if reply := p.Surface[latest-1]; reply.IsReply() && p.Surface.Boundary(latest-1) && p.cost(reply) <= p.budget.Answered {
		if earlier := latest - 1; earlier > 1 || p.Surface[0].Kind != conversation.KindHandoff {
			return earlier
		}
	}
	return latest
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
	p.handOff(partial, conversation.Mechanical)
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
		Shell:    p.Shell,
		Memory:   document.Memory{Plan: p.Meter.Estimate(p.budget.Plan), Room: p.budget.Room},
	}
}

// render returns a handoff for the first cut events of the surface.
func (p *planner) render(d *draft, method conversation.Method, cut int, layout document.Layout) *conversation.Event {
	span := conversation.Span{First: p.Surface[0].Span().First, Last: p.lastSeq(cut)}
	p.ledger.Read(conversation.UpTo(p.History, span.Last), p.Policy.InjectedTags)
	summary := d.summary.Trim(p.Meter.Estimate(p.budget.Summary))
	layout.Memory.Summarised, layout.Memory.InView = d.last.Seq, p.Surface[cut:]
	text := p.ledger.Render(summary, method == conversation.Mechanical, layout)
	e := conversation.NewEdit(conversation.KindHandoff, span, conversation.Plain(conversation.Content{Role: conversation.User, Text: text}))
	e.Checkpoint = &conversation.Checkpoint{Through: d.last.Seq, Window: p.Window, Method: method, Before: p.before}
	if !summary.Empty() {
		e.Checkpoint.Summary = summary.String()
	}
	return e
}
