package compact

import (
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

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
	d := &draft{summary: LastSummary(p.Surface, p.Directives), last: &conversation.Event{}}
	if cp := p.Surface.Checkpoint(); cp != nil {
		d.last.Seq, d.chosen = p.InForce(cp).Through, p.Chose(p.Surface)
	}
	return d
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
		Pins:     p.Pins,
		PinRoom:  p.pinRoom(),
		Words:    p.Meter.Estimate(p.budget.Words),
		Files:    p.Meter.Estimate(p.budget.Files),
		Readable: p.Readable,
		Shell:    p.Shell,
		Memory:   document.Memory{Plan: p.Meter.Estimate(p.budget.Plan), Room: p.budget.Room},

		Predecessors: p.Predecessors,
	}
}

// render returns a handoff for the first cut events of the surface.
func (p *planner) render(d *draft, method conversation.Method, cut int, layout document.Layout) *conversation.Event {
	span := conversation.Span{First: p.Surface[0].Span().First, Last: p.lastSeq(cut)}
	p.ledger.Read(conversation.UpTo(p.History, span.Last), p.Policy.InjectedTags)
	summary := d.summary.Trim(p.Meter.Estimate(p.limitOn(d)))
	layout.Memory.Summarised, layout.Memory.InView = d.last.Seq, p.Surface[cut:]
	text := p.ledger.Render(summary, method == conversation.Mechanical, layout)
	e := conversation.NewEdit(conversation.KindHandoff, span, conversation.Plain(conversation.Content{Role: conversation.User, Text: text}))
	e.Checkpoint = &conversation.Checkpoint{Through: d.last.Seq, Window: p.Window, Method: method, Before: p.before, Obeys: p.Stamp()}
	if !summary.Empty() {
		e.Checkpoint.Summary = summary.String()
	}
	return e
}
