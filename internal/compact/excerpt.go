package compact

import (
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// leastExcerpt holds the note of what is missing and a few words around it.
const leastExcerpt = 60

// unsent returns the position of the first event that no request has carried.
// Changing an earlier one would move the cached prefix.
func (p *planner) unsent() int {
	start := p.pending()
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
	if p.cost(p.Surface[start:end]...) <= budget { // though their costs, each rounded, may add up to more
		return
	}
	var places, sizes []int
	unanswered := p.Surface.Unanswered()
	for i := start; i < end; i++ {
		e := p.Surface[i]
		original := p.original(e)
		if original == nil || e.Role == conversation.System || !evenHuman && i >= unanswered && original.Origin == conversation.FromHuman {
			budget -= p.cost(e)
			continue
		}
		places, sizes = append(places, i), append(sizes, p.cost(e))
	}
	each := max(document.Share(sizes, budget), leastExcerpt)
	surface := slices.Clone(p.Surface)
	for n, i := range places {
		if sizes[n] > each {
			surface[i] = p.excerpt(surface[i], each)
		}
	}
	p.use(surface)
}

// original returns the whole of e, or nil if the log could not give it back:
// e is a handoff, or a volatile message under a borrowed seq.
func (p *planner) original(e *conversation.Event) *conversation.Event {
	stored := conversation.Find(p.History, e.Span().First)
	switch {
	case e.Kind == conversation.KindExcerpt:
		return stored
	case e.IsEdit() || stored == nil || stored.Volatile != e.Volatile:
		return nil
	}
	return e
}

// excerpt returns an edit that shortens e, or e if it would be no shorter.
func (p *planner) excerpt(e *conversation.Event, budget int) *conversation.Event {
	original := p.original(e)
	content := document.Source{Seq: original.Seq, Readable: p.Readable}.Content(original.Message, p.Meter.Estimate(budget))
	short := p.respell(original.Message, content)
	if short.Tokens >= p.Size(e) {
		return e
	}
	return conversation.NewEdit(conversation.KindExcerpt, e.Span(), short)
}

// squeeze is the last resort for a request that a handoff did not make fit. It
// reports whether the request fits afterwards.
func (p *planner) squeeze() bool {
	if p.excerptToFit() {
		return true
	}
	// Hundreds of parallel calls stay too large however short each is made, and
	// a ledger can be too large for a tiny room. Shadow all but the user's newest words.
	cut, unanswered := len(p.Surface), p.Surface.Unanswered()
	for i := unanswered; i < len(p.Surface); i++ {
		if e := p.Surface[i]; e.Role == conversation.User && !e.Volatile {
			cut, _ = p.Surface.Unit(i)
		}
	}
	older, layout := p.olderDraft(), p.layout()
	for layout.NoIndex = true; cut > 0 && layout.Words > 0; cut = 1 {
		p.use(p.Surface.Apply(p.render(older, conversation.Mechanical, cut, layout)))
		if p.excerptToFit() {
			return true
		}
		older.summary, layout.Words, layout.Files = older.summary.Trim(layout.Words/2), layout.Words/2, layout.Files/4
		layout.Memory = document.Memory{Plan: layout.Memory.Plan / 2}
		if layout.Words < leastExcerpt { // pins give way last
			layout.PinRoom /= 2
		}
	}
	return false
}

// excerptToFit shortens events, the user's newest words last, until the request
// fits. If it never does, it reports false and changes nothing.
func (p *planner) excerptToFit() bool {
	before, start := p.Surface, p.unsent()
	if p.edits().Handoff() != nil {
		start = 0 // the prefix has moved anyway
	}
	for _, evenHuman := range []bool{false, true} {
		// Excerpts are sized by estimate, so one round may fall just short.
		for round := 1; round <= 3 && !p.fits(); round++ {
			p.shrink(start, len(p.Surface), p.allowance(start)-leastExcerpt*round*round, evenHuman)
		}
	}
	if !p.fits() {
		p.use(before)
		return false
	}
	return true
}

// allowance returns how many tokens Surface[start:] may take in a request that
// fits. The margin is that of a full window, not of the request as it is.
func (p *planner) allowance(start int) int {
	limit := p.Window - p.budget.Reply
	margin := p.Meter.Margin(p.Meter.Estimate(limit))
	margin = max(margin, p.Meter.Margin(p.Meter.Estimate(limit-margin)))
	return limit - margin - (p.size() - p.cost(p.Surface[start:]...))
}

// answerStubs puts a file's text in place of each new result that only says
// that the file is unchanged, if the result that had the text is hidden.
func (p *planner) answerStubs() {
	surface := p.Surface
	for i := p.unsent(); i < len(surface); i++ {
		e := surface[i]
		if e.Role != conversation.Tool || e.IsEdit() || !clients.MayBeStub(e.Text) {
			continue
		}
		p.readAhead()
		target, ok := p.ledger.StandsFor(e.Seq)
		if !ok || slices.ContainsFunc(surface, func(e *conversation.Event) bool {
			return e.Seq == target || e.Kind == conversation.KindExcerpt && e.Replaces.First == target
		}) {
			continue
		}
		text := document.Source{Seq: target, Readable: p.Readable}.Text(conversation.Find(p.History, target).Text, p.Meter.Estimate(p.budget.Excerpt))
		content := e.Content
		content.Text = fmt.Sprintf("[The file is unchanged since seq %d, which is now hidden. It read:]\n%s", target, text)
		p.use(p.Surface.Apply(conversation.NewEdit(conversation.KindExcerpt, e.Span(), p.respell(e.Message, content))))
	}
}

func (p *planner) respell(original *conversation.Message, c conversation.Content) *conversation.Message {
	if p.Respell == nil {
		return conversation.Plain(c)
	}
	return p.Respell(original, c)
}
