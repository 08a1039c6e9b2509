package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/launch"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
)

// checkAgent finds the agent's fixed prompt, and whether the server can serve it.
func (e *examination) checkAgent(ctx context.Context) (report Report) {
	const check = "agent"
	name, a, known := e.agent()
	var first *firstRequest
	_, err := exec.LookPath(e.Agent[0])
	installed := err == nil
	if installed {
		first, err = e.capture(ctx)
	}
	switch {
	case !installed:
		report = Report{{check, Fail, err.Error(), "Install the agent, or give its path."}}
	case errors.Is(err, launch.ErrNoModel):
		report = Report{{check, Fail, name + " cannot start without a model's name", "Give --model NAME."}}
	case err != nil:
		remedy := "Try it with `handoff run`, which shows what it prints. Its own settings may name another server."
		report = Report{{check, Warn, fmt.Sprintf("%s was not measured: %v", name, err), remedy}}
	}

	dialect := a.dialect
	switch {
	case first != nil:
		dialect = first.dialect.Name()
		report = append(report, e.checkRoom(ctx, name, first))
	case known:
		report = append(report, e.checkTestedRoom(ctx, name, a))
	}
	if slices.Contains(e.missing, dialect) {
		report = append(report, Finding{
			check, Fail, fmt.Sprintf("%s speaks the %s dialect, in which the server did not answer", name, dialect),
			"See the server's log. If it answered in chat alone, set `translate: chat` for it.",
		})
	}
	return report
}

// checkTestedRoom is for an agent that has not shown its own prompt.
func (e *examination) checkTestedRoom(ctx context.Context, name string, a agent) Finding {
	e.raiseWindow(ctx, a.fixedIn(e.window.Tokens))
	f := passed("agent", "%s needs a window of at least %dk", name, a.smallestWindow>>10)
	fixed := a.firstRequest
	if e.window.Tokens > 0 {
		f, fixed = e.checkSmallestWindow(name, a, e.window), a.fixedIn(e.window.Tokens)
	}
	f.Detail += fmt.Sprintf("; by Handoff's own tests, its fixed prompt is about %d tokens", fixed)
	if e.window.Tokens > 0 {
		f.Detail += fmt.Sprintf(", which leaves %d", max(0, e.window.Tokens-fixed))
	}
	return f
}

func (e *examination) checkRoom(ctx context.Context, name string, first *firstRequest) Finding {
	const check = "agent"
	budget, err := e.budget(ctx, first)
	if e.raiseWindow(ctx, budget.Fixed) {
		budget, err = e.budget(ctx, first)
	}
	f := passed(check, "%s sent a fixed prompt of about %d tokens, with %d tools", name, budget.Fixed, len(first.request.Tools.Names))
	if e.window.Tokens == 0 {
		return f
	}
	f.Detail += fmt.Sprintf(", which leaves %d of %d", budget.Room, budget.Window)
	if err != nil || budget.Room < compact.SmallRoom {
		f.Status, f.Remedy = Fail, e.enlarge(e.window)
		f.Detail += ": too little to work in"
	}
	return f
}

// raiseWindow takes the window that the gateway would choose for a fixed prompt,
// and reports whether that is another.
func (e *examination) raiseWindow(ctx context.Context, fixed int) bool {
	before := e.window
	if before.Tokens > 0 {
		e.window = e.foresee(ctx, e.key, e.model, before, fixed)
	}
	return e.window != before
}

// budget prepares a request as the gateway would. The error is why it does not fit.
func (e *examination) budget(ctx context.Context, first *firstRequest) (compact.Budget, error) {
	var events []*conversation.Event
	for _, m := range conversation.MarkLive(first.request.Messages) {
		events = append(events, conversation.NewEvent(conversation.KindMessage, m))
	}
	log := conversation.NewLog(nil)
	logged, _ := conversation.SplitLive(events)
	log.Number(logged...)
	log.Append(logged...)

	policy, mode := e.Config.Policy(e.Server.Name(), first.request.Model), e.Config.History.Tools
	policy.SummarizationProvider, policy.SummarizationModel = "", "" // no model is to write
	r := session.Request{
		Envelope: session.EnvelopeOf(e.Server.Name(), first.request),
		Route:    route.Table{}.Offline(first.dialect, e.window.Tokens),
		Policy:   policy, Tools: e.Config.Tools,
		Log: log.Snapshot(), Transcript: events, Shell: true,
		AddsTools: mode == config.ToolsAlways || mode == config.ToolsAuto && len(first.request.Tools.Names) > 0,
	}
	group := session.Group{Log: slog.New(slog.DiscardHandler)}
	s := group.Open(ctx, "doctor")
	defer s.Close()
	whole := s.AsIs(ctx, r)
	if counted, ok := e.target(first.dialect, first.request).Count(ctx, whole.Out); ok {
		whole.Record.Usage.Prompt = counted
		s.Resume(whole.Record, nil) // to size it in the model's own tokens
	}
	prompt, err := s.Prepare(ctx, r)
	if large, ok := errors.AsType[*compact.TooLargeError](err); ok {
		return compact.NewBudget(policy, compact.Limits{Window: large.Window, Fixed: large.System + large.Tools}), err
	}
	if err != nil || e.window.Tokens == 0 { // then it has made no budget
		prompt = s.AsIs(ctx, r)
	}
	return prompt.Plan.Budget, err
}
