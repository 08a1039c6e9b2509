package compact

import (
	"fmt"
	"strings"
)

// Sizes in tokens that no setting changes.
const (
	// SmallRoom is the room under which work is hardly possible.
	SmallRoom = 2000
	// instructionTokens is reserved for the instruction of a summary request.
	instructionTokens = 330
	// frameTokens is what a handoff's own wording costs.
	frameTokens = 130
	// leastSummary holds the headings and a line of working state.
	leastSummary = 160
	maxFiles     = 2000
	maxTrail     = 2000
	maxNames     = 2000
	maxThinking  = 4096
)

// Limits is what a model and a request impose, in the model's tokens.
type Limits struct {
	Window int
	// Fixed is what every request must carry: system text, tools and standing
	// instructions.
	Fixed int
	// OutputCap is the client's limit on the reply, or 0.
	OutputCap int
	// Thinking is set if the model reasons before it answers.
	Thinking bool
}

// A Budget divides a window. All its numbers are the model's tokens.
type Budget struct {
	Limits
	// Room is the window less what is fixed.
	Room int
	// Trigger is the request size at which a handoff is due.
	Trigger int
	// Target bounds the surface after a handoff, unless the newest input is large:
	// that may take it up to Ceiling. The text of files fills it up to Fill.
	Target, Ceiling, Fill int
	// Summary bounds the model's sections; Thinking models get Allowance more
	// for the call.
	Summary, Allowance int
	// Pins bounds the person's pins, and Edit the sections that the person writes.
	Pins, Edit int
	// Tail bounds the recent messages that a handoff leaves verbatim.
	Tail int
	// Words and Files bound the two parts of the ledger.
	Words, Files int
	// Answered bounds a reply that stays, beyond the tail, because the user has just answered it.
	Answered int
	// Trail, Plan and Names bound those parts of the working memory. Memory is what
	// the user's budget leaves for the summary, trail, names and text together.
	Trail, Plan, Names, Memory int
	// Text is what the files in hand may take even beyond Fill.
	Text int
	// Oversize is the size above which a message is excerpted, to Excerpt.
	Oversize, Excerpt int
	// Reply is the least that is left for the model's answer.
	Reply int
	// Reasons explains each number that is lower than its setting.
	Reasons []string
}

// NewBudget applies a policy to a window. The shares were tuned on recorded conversations.
func NewBudget(p Policy, l Limits) Budget {
	room := max(0, l.Window-l.Fixed)
	b := Budget{Limits: l, Room: room, Oversize: room * 11 / 20, Excerpt: room * 7 / 20, Reply: max(1, room/10)}
	if l.OutputCap > 0 {
		b.Reply = min(b.Reply, l.OutputCap)
	}
	// A low threshold leaves less to work in, so every share shrinks with it.
	usable := int(float64(room) * min(1, p.ThresholdRatio/DefaultPolicy().ThresholdRatio))
	b.Target, b.Words, b.Files, b.Plan = usable*3/5, usable/6, min(usable/15, maxFiles), usable/8

	retained := p.RetainTokens
	if p.RetainRatio > 0 {
		retained = int(p.RetainRatio * float64(l.Window))
	}
	b.Summary, b.Tail = p.MaxTokens, retained
	if p.FitToWindow {
		b.lower(&b.Summary, max(usable/12, leastSummary), "the summary is a twelfth of the usable room (fitToWindow)")
		b.lower(&b.Tail, usable/6-min(usable/12, maxNames), "the tail shares a sixth of the usable room with the names (fitToWindow)")
	}
	b.lower(&b.Summary, max(b.Target-b.Words-b.Files-frameTokens, leastSummary), "summary and ledger must fit 60% of the usable room")
	b.lower(&b.Tail, max(0, b.Target-b.Summary), "summary and tail must fit 60% of the usable room")
	b.Pins, b.Edit = usable/8, b.Summary*3/2
	b.Answered, b.Memory = min(retained, usable/3), p.MaxTokens+retained-b.Tail
	b.Trail, b.Names, b.Text = min(usable/10, maxTrail), min(usable/8, maxNames), usable*3/20
	if l.Thinking {
		b.Allowance = min(room/8, maxThinking)
	}

	b.Trigger = l.Fixed + int(p.ThresholdRatio*float64(room))
	reserve := b.Reply
	if p.SummarizationModel == "" {
		reserve = instructionTokens + b.Summary + b.Allowance
	}
	b.lower(&b.Trigger, max(l.Window-l.Window/50-reserve, l.Fixed+room/2), "the trigger leaves space for the summary request and its answer")
	b.Target = min(b.Target, (b.Trigger-l.Fixed)*17/20)
	b.Fill, b.Ceiling = min(b.Target, usable*11/20), (b.Trigger-l.Fixed)*19/20
	return b
}

func (b *Budget) lower(number *int, limit int, reason string) {
	if *number > limit {
		*number, b.Reasons = limit, append(b.Reasons, reason)
	}
}

// String gives the numbers in force on one line, then a line for each reason.
func (b Budget) String() string {
	numbers := fmt.Sprintf("window %d, fixed %d, room %d: handoff at %d, summary %d, tail %d, ledger %d, trail %d, names %d",
		b.Window, b.Fixed, b.Room, b.Trigger, b.Summary, b.Tail, b.Words+b.Files, min(b.Trail, b.Memory-b.Summary), min(b.Names, max(0, b.Memory-b.Summary-b.Trail)))
	return strings.Join(append([]string{numbers}, b.Reasons...), "\n  - ")
}
