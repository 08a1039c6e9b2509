package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire/dsh"
)

type fitParams struct {
	Settings settings `json:"settings"`
	// Pending is the user messages that DSH will log once the step begins.
	Pending []jsontext.Value `json:"pending"`
	// Manual is set for /compact.
	Manual bool `json:"manual"`
	// Failure is set if the last request failed, which matters if it was too long.
	Failure *failure `json:"failure"`
}

type fitResult struct {
	// Edits are to be committed in order, or not at all.
	Edits []edit `json:"edits"`
	// OutputCap, if not 0, replaces the route's.
	OutputCap int `json:"outputCap"`
	// Refit is set if a pending message must be shortened, which DSH allows only
	// once it is logged. The request must not go out before another fit.
	Refit bool `json:"refit"`
	// Retry is set if a request that overflowed is worth sending again.
	Retry bool `json:"retry"`
	// Failure is the code of a summary that could not be had, if nothing took its place.
	Failure string `json:"failure"`
}

// fit plans what must change before a session's next request.
func (sc *sidecar) fit(ctx context.Context, s *session, p fitParams) (fitResult, error) {
	in, err := sc.input(s, p.Settings, p.Pending)
	if err != nil {
		return fitResult{}, err
	}
	if p.Failure != nil {
		overflow, ok := p.Failure.overflow()
		if !ok || !in.Policy.Auto || s.overflows >= in.Policy.MaxOverflowRetries {
			return fitResult{}, nil
		}
		s.overflows++
		sc.learn(s, overflow)
		in.Meter = s.meter
		in.Window = sc.window(s, in)
	} else if len(p.Pending) > 0 {
		s.overflows = 0
	}
	if in.Manual = p.Manual; in.Window == 0 {
		if !in.Manual {
			s.recordSent(in, compact.Plan{})
			return fitResult{}, nil
		}
		in.Window = 2 * max(in.Meter.Tokens(in.Estimate()), tokens.SmallestWindow) // as if it were half full
	}
	plan, err := s.compactor.Fit(ctx, in)
	if ctx.Err() != nil {
		return fitResult{}, ctx.Err()
	} else if err != nil {
		return fitResult{}, refusal{err}
	}
	result := fitResult{Retry: p.Failure != nil}
	result.Edits, result.Refit = s.edits(in, plan)
	if h := plan.Handoff(); h != nil {
		s.planned = h
		sc.log.Info("handoff", "session", s.header.ID, "before", plan.Before, "after", plan.After, "mechanical", h.Checkpoint.Mechanical,
			"budget", plan.Budget.String())
	} else if !errors.Is(plan.Failure, compact.ErrNotSmaller) {
		result.Failure = compact.Code(plan.Failure)
	}
	if plan.Budget.Room < compact.SmallRoom && !s.warned {
		s.warned = true
		sc.log.Warn("the window leaves little room to work in; use a larger one, or fewer tools", "session", s.header.ID, "budget", plan.Budget.String())
	}
	result.OutputCap = outputCap(in, plan)
	s.recordSent(in, plan)
	s.outputCap = cmp.Or(result.OutputCap, in.OutputCap)
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.fixed = plan.Budget.Fixed
	return result, nil
}

// outputCap returns the cap to send in place of the route's, or 0.
func outputCap(in compact.Input, plan compact.Plan) int {
	free := plan.OutputCap
	if in.Meter.Estimated == 0 { // a first request is mostly tool schemas, which templates lay out very differently
		free = max(0, free-plan.After/4)
	}
	if !in.Policy.Auto || free >= in.OutputCap {
		return 0
	}
	// DSH logs its system text and tools anew whenever the cap changes. Keeping
	// only the two highest bits makes that rare.
	low := max(0, bits.Len(uint(free))-2)
	return max(free>>low<<low, plan.Budget.Reply)
}

// input describes a session to the engine, with pending messages at its end
// under provisional seqs.
func (sc *sidecar) input(s *session, settings settings, pending []jsontext.Value) (compact.Input, error) {
	cfg, err := settings.parse()
	if err != nil {
		return compact.Input{}, refusal{err}
	}
	snapshot := s.log.Snapshot()
	for _, message := range pending {
		snapshot.Revision++
		e, err := s.decoder.Event(dsh.Record{Type: "user/message", Seq: snapshot.Revision, Data: message})
		if err != nil {
			return compact.Input{}, fmt.Errorf("a pending message: %w", err)
		}
		snapshot.History, snapshot.Surface = append(snapshot.History, e), append(snapshot.Surface, e)
	}
	// DSH puts back the instructions that a handoff shadows, so they count as fixed.
	snapshot.Standing = conversation.StandingIn(slices.DeleteFunc(slices.Clone(snapshot.Surface), (*conversation.Event).IsEdit))

	own := s.envelope.route
	in := compact.Input{
		Snapshot: snapshot, Policy: cfg.Policy(own.Provider, own.Model),
		OutputCap: own.OutputCap, Thinking: own.thinking(),
		System: s.envelope.system, Tools: s.envelope.tools, Meter: s.meter,
		Readable: s.envelope.historyTools > 0, Respell: respell,
	}
	in.Window = sc.window(s, in)
	m := &model{sidecar: sc, session: s.header.ID, route: own}
	if name := (routeName{in.Policy.SummarizationProvider, in.Policy.SummarizationModel}); name.Model != "" {
		m.route, m.separate = route{Provider: name.Provider, Model: name.Model}, true
	}
	in.Model, in.Exclusive = m, m.route.Provider == own.Provider && sc.servers.at(own.URL).Local()
	return in, nil
}

// recordSent notes the request that follows a plan.
func (s *session) recordSent(in compact.Input, plan compact.Plan) {
	for _, e := range plan.Edits {
		in.Surface = in.Surface.Apply(e)
	}
	s.room = plan.Budget.Room
	s.sent = store.Request{
		Seq: in.Revision, Time: time.Now(), Provider: s.envelope.route.Provider, Model: s.envelope.route.Model,
		HistoryTools: s.envelope.historyTools, Window: in.Window, Trigger: plan.Budget.Trigger, Estimate: in.Estimate(),
	}
}

// learn corrects the window or the meter, whichever an overflow shows to be wrong.
func (sc *sidecar) learn(s *session, o upstream.Overflow) {
	own, size := s.envelope.route, s.meter.Tokens(s.sent.Estimate)
	believed := sc.servers.window(own)
	switch {
	case o.Window > 0:
		sc.servers.learn(own, o.Window)
	case believed == 0 || size+s.outputCap < believed/2:
		// No meter is that wrong. DSH assumes a huge window for a model that it does not know.
		sc.servers.learn(own, s.meter.GuessWindow(s.sent.Estimate))
	}
	s.meter = o.Correct(s.meter, s.sent.Estimate, s.outputCap, believed, sc.servers.window(own))
	sc.log.Warn("the prompt was too long for the server", "session", s.header.ID, "estimate", size, "window", sc.servers.window(own))
}

type repliedParams struct {
	Settings settings `json:"settings"`
	Usage    usage    `json:"usage"`
}

// replied follows each reply. It runs while DSH runs tools, so the slow work is here.
func (sc *sidecar) replied(ctx context.Context, s *session, p repliedParams) (none, error) {
	s.sent.Usage, s.overflows = p.Usage.total(), 0
	s.meter = s.meter.Observe(s.sent.Estimate, s.sent.Usage.Prompt)
	in, err := sc.input(s, p.Settings, nil)
	if err != nil {
		return none{}, err
	}
	if in.Window > 0 {
		s.compactor.Anticipate(in)
	}
	return none{}, sc.save(ctx, s, &s.sent)
}
