package compact

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/handoff/handoff/internal/conversation"
)

// Compacted reports whether the plan hands off, and does not only amend the last handoff.
func (p Plan) Compacted() bool {
	h := p.Handoff()
	return h != nil && h.Checkpoint.Method != conversation.Amended
}

// Shortfall returns the error code for a plan that was asked to hand off and does not, or "".
func (p Plan) Shortfall() string {
	if p.Compacted() {
		return ""
	}
	return Code(cmp.Or[error](p.Failure, ErrNotSmaller))
}

// Report tells a person who asked for a handoff what came of it.
func (p Plan) Report() string {
	h := p.Handoff()
	if !p.Compacted() {
		h = nil
	}
	switch {
	case h == nil && p.Failure != nil && !errors.Is(p.Failure, ErrNotSmaller):
		return fmt.Sprintf("The model wrote no valid summary (%s), so the context stays at %d tokens.", Code(p.Failure), p.After)
	case h == nil && p.After < p.Before && p.Handoff() == nil:
		return fmt.Sprintf("Excerpts of oversized messages took the context from %d to %d tokens. A handoff would not make it smaller.", p.Before, p.After)
	case h == nil:
		return fmt.Sprintf("Nothing to compact: a handoff would not make the context smaller than its %d tokens.", p.Before)
	}
	report := fmt.Sprintf("Compacted the context from %d to %d tokens. Seqs %d-%d are shadowed, and stay in the log.",
		p.Before, p.After, h.Replaces.First, h.Replaces.Last)
	if p.Failure != nil && h.Checkpoint.Method == conversation.Mechanical {
		report += fmt.Sprintf(" The model wrote no valid summary (%s), so the handoff is mechanical.", Code(p.Failure))
	}
	return report
}

// LogValue implements slog.LogValuer, for a plan that has a handoff.
func (p Plan) LogValue() slog.Value {
	method := p.Handoff().Checkpoint.Method
	return slog.GroupValue(slog.Int("before", p.Before), slog.Int("after", p.After), slog.String("method", string(method)),
		slog.Bool("mechanical", method == conversation.Mechanical))
}
