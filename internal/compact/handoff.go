package compact

import (
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// A proposal is a handoff while it is being sized.
type proposal struct {
	*planner
	draft  *draft
	method conversation.Method
	layout document.Layout
	// cut is how many events of the surface it shadows.
	cut int
	// event is the handoff as last written.
	event *conversation.Event
}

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
	trail, spare := p.memory(d)
	h := &proposal{planner: p, draft: d, method: method, layout: p.layout(), cut: p.cutFor(tail, 1, latest)}
	h.layout.Memory.Trail = p.Meter.Estimate(trail)
	h.write()
	h.meetTarget(min(p.budget.Names, spare), latest)
	h.trimSummary()
	if h.freed() <= 0 && !p.repairs() && !p.redoes() {
		return false
	}
	h.apply(spare)
	return true
}

func (h *proposal) write() { h.event = h.render(h.draft, h.method, h.cut, h.layout) }

func (h *proposal) ownCost() int  { return h.cost(h.event) }
func (h *proposal) tailCost() int { return h.cost(h.Surface[h.cut:]...) }
func (h *proposal) freed() int    { return h.cost(h.Surface[:h.cut]...) - h.ownCost() }

// newestCost is what the rest must leave to the newest input, which the model works on.
func (h *proposal) newestCost() int {
	return min(h.cost(h.Surface[h.Surface.Unanswered():]...), h.budget.Target*5/12)
}

// leastTail is what excerpts may bring the tail down to.
func (h *proposal) leastTail() int { return max(h.newestCost(), min(h.tailCost(), h.budget.Room/6)) }

// meetTarget makes room for so many tokens of names: it shortens the tail, as
// far as latest, and then drops the index.
func (h *proposal) meetTarget(names, latest int) {
	left := func() int { return h.budget.Target - h.ownCost() - names }
	for h.tailCost() > left() && h.cut < latest {
		h.cut = h.cutFor(left(), h.cut+1, latest)
		h.write()
	}
	if h.tailCost() > left() {
		h.layout.NoIndex = true
		h.write()
	}
}

// trimSummary shortens the model's sections if they crowd out the least tail.
func (h *proposal) trimSummary() {
	limit := h.budget.Target
	if h.method == conversation.Trailed { // its summary has been trimmed once
		limit = h.budget.Ceiling
	}
	if excess := h.ownCost() + h.leastTail() - limit; excess > 0 {
		const rounding = 3 // of the two costs, and of the conversion
		size := tokens.Estimate(h.event.Checkpoint.Summary) - h.Meter.Estimate(excess+rounding)
		h.draft = &draft{h.draft.summary.Trim(max(size, leastSummary)), h.draft.last, h.draft.chosen}
		h.write()
	}
}

// divide shares out at most spare tokens between names and the text of files.
func (h *proposal) divide(spare int) (names, text int) {
	b, own, leastTail := h.budget, h.ownCost(), h.leastTail()
	// A reply that stays beyond the tail comes out of the user's budget too.
	answered := h.cost(h.Surface[min(h.cut, h.pending()):h.pending()]...)
	spare = max(0, spare-max(0, answered-b.Tail))
	// They never take most of what is freed.
	if spare = min(spare, h.freed()*2/3); h.Manual {
		spare = min(spare, h.freed()/4)
	}
	names = max(0, min(b.Names, spare, b.Ceiling-own-leastTail, b.Target-own-min(leastTail, b.Room/12)))
	return names, min(spare-names, h.textBudget(own+names+h.tailCost()))
}

// apply puts the handoff on the surface, and excerpts the tail if that is too long.
func (h *proposal) apply(spare int) {
	names, text := h.divide(spare)
	shadowed, newest := h.Surface[:h.cut], h.newestCost()
	tail := max(h.budget.Ceiling-h.ownCost()-names, h.leastTail())
	h.use(h.Surface.Apply(h.event))
	h.shrinkTail(tail, newest)

	// What names and text repeat depends on what the tail still shows, so they come last.
	h.layout.Memory.Names, h.layout.Memory.Text = h.Meter.Estimate(names), h.Meter.Estimate(text)
	h.Surface = slices.Concat(shadowed, h.Surface[1:])
	h.write()
	h.use(h.Surface.Apply(h.event))
}
