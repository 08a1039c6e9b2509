package compact

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

const (
	// maxChunks bounds the calls for a history that cannot be replayed whole.
	maxChunks = 3
	// transportRetries bounds the repeats of one call, and maxWait each pause.
	transportRetries = 2
	maxWait          = time.Minute
)

// A writer gets one valid summary of a surface out of a model.
type writer struct {
	Input
	budget Budget
	resume *draft
	demand *Demand
	report func(Attempt)

	route    Route
	attempts int
	language string
	// focus ends each instruction.
	focus   string
	witness *document.Witness
}

func (w *writer) write(ctx context.Context, last *conversation.Event) (*draft, error) {
	w.route, w.language = w.Model.Route(ctx), document.Language(w.History, w.Policy.InjectedTags)
	w.witness = document.NewWitness(w.History, w.Policy.InjectedTags, LastSummary(w.Surface, w.Directives), w.summarised())
	w.witness.Hear(w.Directives)
	w.focus = document.Focus(w.Focus)
	// What an undo took out of the summary is in no replay: it has to be read from the log again.
	if w.route.Separate || w.Undone(w.Surface) {
		return w.fold(ctx, cmp.Or(w.route.Window, w.Window), last)
	}
	size := w.Meter.Tokens(w.Estimate())
	free := w.Window - size - w.Meter.Margin(w.Estimate()) - w.Meter.Tokens(w.instructionSize())
	if free < (w.budget.Summary+w.budget.Allowance)*3/4 {
		return w.fold(ctx, w.Window, last)
	}
	summary, err := w.ask(ctx, &w.Snapshot, "", w.budget.Summary, free)
	if errors.Is(err, ErrOverflow) {
		return w.fold(ctx, size*2/3, last)
	}
	if err != nil {
		return nil, err
	}
	return &draft{summary: summary, last: last}, nil
}

func (w *writer) instruction(budget int, retry bool) string {
	return document.Instruction(budget, w.language, retry) + w.focus
}

func (w *writer) instructionSize() int { return instructionTokens + tokens.Estimate(w.focus) }

// summarised returns the seq up to which the last summary is all that the surface shows of the steps.
func (w *writer) summarised() conversation.Seq {
	if h := w.Surface.Handoff(); h != nil && h.Checkpoint != nil {
		return min(h.Checkpoint.Through, h.Replaces.Last)
	}
	return 0
}

// fold summarises a flattened transcript, in as few calls as fit the window.
// If a call fails, it returns what the calls before it came to.
func (w *writer) fold(ctx context.Context, window int, last *conversation.Event) (*draft, error) {
	done, events := w.foldInput()
	budget := min(w.budget.Summary, window/6)
	output := budget*3/2 + min(w.budget.Allowance, window/8)
	// The meter has not seen this text, and may not be this model's.
	space := (w.Meter.Estimate(window-output-budget)-w.instructionSize())*5/6 - frameTokens
	entries := document.Transcript(events, space*maxChunks*7/8, space/8)
	if len(entries) == 0 {
		if done != nil && len(events) == 0 {
			return &draft{summary: done.summary, last: last}, nil
		}
		return nil, ErrEmptyInput
	}
	for len(entries) > 0 {
		var earlier document.Summary
		if done != nil {
			earlier = done.summary.Trim(w.Meter.Estimate(budget * 3 / 2))
		}
		n, left := 1, space-tokens.Estimate(entries[0].Text)
		for ; n < len(entries); n++ {
			if left -= tokens.Estimate(entries[n].Text); left < 0 {
				break
			}
		}
		summary, err := w.ask(ctx, nil, document.Chunk(earlier, entries[:n]), budget, output)
		if err != nil {
			return done, err
		}
		done = &draft{summary: summary, last: cmp.Or(conversation.Find(w.History, entries[n-1].Last), last)}
		entries = entries[n:]
	}
	return &draft{summary: done.summary, last: last}, nil
}

// foldInput returns the newest summary there is, and the events after it.
func (w *writer) foldInput() (*draft, []*conversation.Event) {
	done, events := w.resume, []*conversation.Event(w.Surface)
	if h := w.Surface.Handoff(); done == nil && h != nil && h.Checkpoint != nil {
		// An older summary misses what a mechanical handoff shadowed.
		last := conversation.Find(w.History, min(h.Checkpoint.Through, h.Replaces.Last))
		if summary := LastSummary(w.Surface, w.Directives); !summary.Empty() && last != nil {
			done = &draft{summary: summary, last: last}
		}
	}
	history := conversation.UpTo(w.History, events[len(events)-1].Span().Last)
	if done == nil && w.Undone(w.Surface) {
		return nil, history
	} else if done == nil {
		return nil, events
	}
	return done, slices.Clip(history[min(len(history), len(conversation.UpTo(w.History, done.last.Seq))):])
}

// ask makes a call, and one more if the model's answer was at fault. The
// summary may take budget tokens, and the call's output at most free.
func (w *writer) ask(ctx context.Context, replay *conversation.Snapshot, preface string, budget, free int) (document.Summary, error) {
	// Some slack lets a slightly long summary be trimmed instead of cut off.
	call := Call{Replay: replay, MaxTokens: min(free, budget*3/2+w.budget.Allowance), Headroom: free, Demand: w.demand}
	call.Instruction = preface + w.instruction(budget, false)
	summary, err := w.call(ctx, call)
	var fault document.Fault
	switch {
	case !errors.As(err, &fault) || fault == ErrStream:
		return summary, err
	case fault == ErrCapStop:
		call.Instruction, call.NoThinking = preface+w.instruction(budget/2, false), true
	default:
		call.Instruction = preface + w.instruction(budget, true)
	}
	return w.call(ctx, call)
}

// call makes one call, repeating it after transient failures.
func (w *writer) call(ctx context.Context, call Call) (document.Summary, error) {
	for try, pause := 0, 200*time.Millisecond; ; try, pause = try+1, 4*pause {
		summary, err := w.attempt(ctx, call)
		var transient *TransientError
		if !errors.As(err, &transient) || try == transportRetries || transient.Wait > maxWait {
			return summary, err
		}
		select {
		case <-time.After(max(pause, transient.Wait)):
		case <-ctx.Done():
			return summary, ctx.Err()
		}
	}
}

func (w *writer) attempt(ctx context.Context, call Call) (document.Summary, error) {
	began := time.Now()
	reply, err := w.Model.Complete(ctx, call)
	w.attempts++
	a := Attempt{Provider: w.route.Provider, Model: w.route.Model, Number: w.attempts, CacheAlignment: w.alignment(call, reply), Took: time.Since(began)}
	summary, err := a.Judge(reply, cmp.Or(ctx.Err(), err), w.witness)
	w.report(a)
	return summary, err
}

func (w *writer) alignment(call Call, reply Reply) string {
	switch {
	case w.route.Separate:
		return SeparateRoute
	case call.Replay == nil:
		return Flattened
	case len(reply.Dropped) > 0 || call.NoThinking:
		return LostControls
	}
	return Aligned
}
