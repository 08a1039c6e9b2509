package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// assumedWindow sizes a brief when no window is known.
const assumedWindow = 32 << 10

// Input is the session to be briefed on.
type Input struct {
	conversation.Snapshot
	conversation.Directives
	SessionID string
	// Predecessors are the sessions, oldest first, whose relays led to this one
	// but whose logs it does not share.
	Predecessors []document.Predecessor
	Reason       string
	// Limits is what the new agent works within. The window may be 0.
	Limits compact.Limits
	// Readable is set if the new agent is offered the history tools.
	Readable bool
	// Shell is set if its shell, if it has one, can search the history instead.
	Shell bool
	// MustFit has a first prompt that would crowd the new agent's window excerpted.
	MustFit bool
	// OwnLog is set if the new agent's log does not begin with this session's, so
	// that the brief's seqs are not its own.
	OwnLog bool
	// Model writes the summary. If nil, the brief is mechanical.
	Model compact.Model
	// Demand, which may be nil, tells whether a request is waiting for the brief.
	Demand *compact.Demand
}

// A Brief is what a new agent starts from.
type Brief struct {
	// Prompt is the continuation prompt.
	Prompt string
	// Summary is the model's sections within it, if any.
	Summary string
	// Obeys is the stamp of the directives that it obeys.
	Obeys conversation.Stamp
	// Attempt describes the model call, if one was made, even if it failed.
	Attempt compact.Attempt
}

// Brief writes the continuation prompt, with at most one model call.
func (p Policy) Brief(ctx context.Context, in Input) (Brief, error) {
	in.Limits.Window = cmp.Or(in.Limits.Window, assumedWindow)
	budget := compact.NewBudget(compact.DefaultPolicy(), in.Limits)
	budget.Summary = min(budget.Summary, p.Summary.MaxOutputTokens)
	var (
		brief   = Brief{Obeys: in.Stamp()}
		summary document.Summary
		err     error
	)
	if in.Model == nil {
		summary, budget.Summary = compact.LastSummary(in.Surface, in.Directives), budget.Edit
	} else if summary, brief.Attempt, err = p.summarise(ctx, in, budget.Summary); err != nil {
		return brief, err
	}
	if summary = summary.Trim(budget.Summary); !summary.Empty() {
		brief.Summary = summary.String()
	}

	var ledger document.Ledger
	ledger.Read(in.History, p.InjectedTags)
	first, turns := "", 0
	if len(in.Predecessors) > 0 {
		first = in.Predecessors[0].FirstPrompt(p.InjectedTags)
	}
	first = cmp.Or(first, ledger.FirstPrompt())
	for _, e := range in.History {
		if e.Role == conversation.Assistant && len(e.Calls) == 0 {
			turns++
		}
	}
	layout := document.Layout{Words: budget.Words, Files: budget.Files, Readable: in.Readable, NoFirstPrompt: true, Predecessors: in.Predecessors}
	layout.Pins, layout.PinRoom = in.Pins, 2*budget.Pins
	layout.Memory = document.Memory{Plan: budget.Plan}
	if in.MustFit && tokens.Estimate(first) > budget.Words*3/2 {
		first, layout.NoFirstPrompt, layout.Words = "(It is long. The ledger below has what fits.)", false, 2*budget.Words
	}
	handoff := ledger.Render(summary, in.Model == nil, layout)
	if in.Readable && in.OwnLog {
		handoff += "\n\nTo search or read that earlier conversation, give the history tools session_id " + strconv.Quote(in.SessionID) + "."
	} else if in.Shell && in.OwnLog {
		handoff += "\n\nIf you have a shell, `handoff search WORDS` searches that earlier conversation, and says how to read a hit."
	}
	brief.Prompt = fill(p.Handoff.PromptTemplate, map[string]string{
		"firstPrompt": first, "summary": handoff,
		"sessionId": in.SessionID, "turn": strconv.Itoa(turns), "reason": in.Reason,
	})
	return brief, nil
}

func (p Policy) summarise(ctx context.Context, in Input, budget int) (document.Summary, compact.Attempt, error) {
	timed, cancel := context.WithTimeout(ctx, p.Summary.timeout())
	defer cancel()
	route := in.Model.Route(timed)
	attempt := compact.Attempt{Provider: route.Provider, Model: route.Model, Number: 1, CacheAlignment: compact.SeparateRoute}
	window := cmp.Or(route.Window, in.Limits.Window)
	output := min(p.Summary.MaxOutputTokens, window/3)
	instruction := document.Instruction(min(budget, output*2/3), document.Language(in.History, p.InjectedTags), false)

	var edited document.Summary
	if in.Edited(in.Surface) {
		edited = compact.LastSummary(in.Surface, in.Directives).Trim(window / 6)
	}

	// The estimate is not calibrated for this model, hence the slack.
	entries := newestFirst(in.History, p.Summary.MaxInputChars, (window-output)*3/4-tokens.Estimate(document.Chunk(edited, nil)+instruction))
	if len(entries) == 0 {
		attempt.Code = compact.Code(compact.ErrEmptyInput)
		return document.Summary{}, attempt, compact.ErrEmptyInput
	}
	began := time.Now()
	reply, err := in.Model.Complete(timed, compact.Call{
		Instruction: document.Chunk(edited, entries) + instruction, MaxTokens: output, Demand: in.Demand,
	})
	if err != nil && timed.Err() != nil {
		if err = timed.Err(); errors.Is(err, context.DeadlineExceeded) {
			err = compact.ErrTimeout
		}
	}
	witness := document.NewWitness(in.History, p.InjectedTags, edited, 0)
	witness.Hear(in.Directives)
	summary, err := attempt.Judge(reply, err, witness)
	attempt.Took = time.Since(began)
	return summary, attempt, err
}

// newestFirst chooses the human prompts and assistant text that fit both
// limits, and returns them in their order. No one message takes more than half.
func newestFirst(history []*conversation.Event, chars, budget int) []document.Entry {
	var entries []document.Entry
	each := min(budget/2, chars/8)
	for _, e := range slices.Backward(history) {
		text := e.Text
		if e.Origin == conversation.FromHuman {
			text = e.Words
		} else if e.Origin != conversation.FromModel && e.Kind != conversation.KindBrief {
			continue
		}
		if text == "" {
			continue
		}
		entry := document.NewEntry(e, text, each)
		if chars, budget = chars-utf8.RuneCountInString(entry.Text), budget-tokens.Estimate(entry.Text); chars < 0 || budget < 0 {
			break
		}
		entries = append(entries, entry)
	}
	slices.Reverse(entries)
	return entries
}
