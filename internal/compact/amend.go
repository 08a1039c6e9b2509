package compact

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// Amended returns the surface as the next request will have it, once its handoff
// obeys the directives.
func (in Input) Amended() conversation.Surface {
	if !in.Outdate(in.Surface) {
		return in.Surface
	}
	in.Window = cmp.Or(in.Window, in.Surface.Checkpoint().Window)
	p := newPlanner(in, new(document.Ledger))
	p.amend()
	return p.Surface
}

// amend writes the handoff again, over the same events, if it does not obey the directives.
func (p *planner) amend() {
	if !p.Outdate(p.Surface) {
		return
	}
	p.readAhead()
	old, d := p.Surface.Handoff(), p.olderDraft()
	trail, spare := p.memory(d)
	h := &proposal{planner: p, draft: d, method: conversation.Amended, layout: p.layout(), cut: slices.Index(p.Surface, old) + 1}
	h.layout.Memory.Trail = p.Meter.Estimate(trail)
	h.write()
	// Names and the text of files keep about the room that they had.
	spare = max(0, min(spare, h.freed()+p.pinCost()))
	names := min(p.budget.Names, spare)
	h.layout.Memory.Names, h.layout.Memory.Text = p.Meter.Estimate(names), p.Meter.Estimate(spare-names)
	h.write()
	p.use(p.Surface.Apply(h.event))
}

// pinRoom returns the estimated tokens that pins may take. It is more than they
// were admitted with, since the room may have shrunk.
func (in Input) pinRoom() int {
	if in.Window == 0 {
		return math.MaxInt
	}
	return in.Meter.Estimate(2 * in.Budget().Pins)
}

func (p *planner) pinCost() int {
	return p.Meter.Tokens(min(document.PinSize(p.Pins...), p.pinRoom()))
}

// NoteOfPins returns the [conversation.Snapshot.PinNote] for the pins that no
// user's message on the surface shows, or nil.
func (in Input) NoteOfPins() *conversation.Message {
	hidden := slices.DeleteFunc(slices.Clone(in.Pins), func(pin conversation.Pin) bool {
		return slices.ContainsFunc(in.Surface, func(e *conversation.Event) bool {
			return e.Role == conversation.User && !e.Result && strings.Contains(e.Text, pin.Text)
		})
	})
	if len(hidden) == 0 {
		return nil
	}
	return conversation.Plain(conversation.Content{Role: conversation.User, Text: document.Pins(hidden, in.pinRoom())})
}

// redoes reports whether a person asks for another summary in place of the last:
// one with a focus, or one after an undo. It need not be smaller, or cover more.
func (p *planner) redoes() bool {
	return p.Manual && p.Surface.Checkpoint() != nil && (p.Focus != "" || p.Undone(p.Surface))
}

// LastSummary returns the model's sections in a surface's handoff, if any, as the directives leave them.
func LastSummary(surface conversation.Surface, d conversation.Directives) (summary document.Summary) {
	if cp := surface.Checkpoint(); cp != nil {
		summary, _ = document.Read(d.InForce(cp).Summary) // we wrote it
	} else if h := surface.Handoff(); h != nil {
		summary, _ = document.Parse(h.Text) // another compactor's, which may have our form
	}
	return summary
}
