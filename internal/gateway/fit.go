package gateway

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// input describes the locked session to the engine, with the client's
// messages as this request spells them.
func (t *turn) input() (compact.Input, error) {
	snapshot := t.session.log.Snapshot()
	snapshot.Surface = snapshot.Surface.Respelt(t.transcript)
	snapshot.Standing = snapshot.Surface.Standing(t.transcript)
	t.dropStaleThinking(snapshot.Surface)
	in, err := t.Routes.Input(t.policy, t.Target, snapshot)
	in.Window, in.Meter, in.Manual = t.window, t.meter, t.manual
	in.Thinking = in.Thinking || t.session.thinking
	return in, err
}

// dropStaleThinking keeps thinking that the server has refused out of turns and
// summaries. A client cannot mend that itself: it knows neither of our tools,
// which change the prompt, nor of the thinking in hidden rounds.
func (t *turn) dropStaleThinking(surface conversation.Surface) {
	s := t.session
	if s.stale = max(s.stale, t.stale); s.stale == 0 {
		return
	}
	request := *t.Request // a summary may be reading the original
	request.StaleReplies = 0
	for _, e := range surface {
		if isReply(e.Message) && e.Span().Last <= s.stale {
			request.StaleReplies++
		}
	}
	t.Request = &request
}

// fit commits the edits that the next round needs, and returns the session as
// it then is.
func (t *turn) fit(ctx context.Context) (in compact.Input, plan compact.Plan, err error) {
	err = retryIfRaced(func() error {
		if err := t.resume(ctx); err != nil {
			return err
		}
		s := t.session
		defer s.unlock()
		if in, err = t.measure(ctx); err != nil {
			return err
		}
		if in.Window == 0 {
			plan = compact.Plan{Before: t.meter.Tokens(in.Estimate())}
			if !t.manual {
				return nil
			}
			in.Window = 2 * max(plan.Before, tokens.SmallestWindow) // as if it were half full
		}
		plan, err = s.compactor.Fit(ctx, in)
		if plan.Waited > 0 {
			t.Metrics.Wait(plan.Waited)
		}
		if plan.Failure != nil && plan.Handoff() == nil {
			t.Metrics.Handoff(metrics.Abandoned)
		}
		if err != nil || len(plan.Edits) == 0 && !t.manual {
			return err
		}
		if err := s.commit(ctx, store.Change{Events: plan.Edits, Compacted: t.manual}); err != nil {
			return err
		}
		t.head, t.manual = s.log.Head(), false
		if h := plan.Handoff(); h != nil {
			t.Log.Info("handoff", "session", s.id, "seq", h.Seq, "before", plan.Before, "after", plan.After, "mechanical", h.Checkpoint.Mechanical)
			outcome := metrics.Summarised
			if h.Checkpoint.Mechanical {
				outcome = metrics.Mechanical
			}
			t.Metrics.Handoff(outcome)
			t.offerTools(in, plan.After)
		}
		in, err = t.input()
		return err
	})
	return in, plan, err
}

// measure returns the engine's input, with the best meter that can be had and
// the history tools that the session has been offering.
func (t *turn) measure(ctx context.Context) (compact.Input, error) {
	last := t.session.last
	if t.meter == (tokens.Meter{}) && last != nil && last.Model == t.Request.Model {
		t.meter = t.meter.Observe(last.Estimate, last.Usage.Prompt)
	}
	if t.meter == (tokens.Meter{}) {
		t.meter, t.borrowed = t.models.meter(t.Request.Model), true
	}
	if t.Tools == nil && t.hidden != nil && last != nil && last.HistoryTools > 0 && !t.toolsChanged {
		t.Tools = t.hidden[:min(last.HistoryTools, len(t.hidden))]
	}
	in, err := t.input()
	if err == nil && t.Tools == nil && t.hidden != nil {
		t.Tools = offeredIn(in)
		in, err = t.input()
	}
	if err != nil || !t.borrowed || !t.policy.Auto {
		return in, err
	}
	// Near the limit, a first request is worth the server's own count.
	if size := in.Estimate(); t.window*7/10 < size && size < t.window*3/2 {
		if counted, ok := t.Server.Count(ctx, t.Path, t.Header, []byte(t.encode(in, wire.Outgoing{}).String())); ok {
			t.calibrate(size, counted)
			in.Meter = t.meter
		}
	}
	return in, nil
}

func (t *turn) encode(in compact.Input, out wire.Outgoing) wire.Body {
	out.Messages, out.Carried = in.Prompt()
	out.Tools, out.SelfHosted = t.Tools, t.Server.SelfHosted()
	return t.Dialect.Encode(t.Request, out)
}

// prepare returns the body of the next round.
func (t *turn) prepare(ctx context.Context, noCalls bool) (wire.Body, error) {
	in, plan, err := t.fit(ctx)
	if err != nil {
		return nil, err
	}
	out := wire.Outgoing{Turn: true, NoCalls: noCalls}
	t.room, t.thinking, t.outputCap = plan.Budget.Room, in.Thinking, t.Request.OutputCap
	if t.window > 0 && t.policy.Auto {
		t.models.announce(t.Log, t.Request.Model, plan.Budget)
		if t.relay.Metric == relay.MetricContext && t.relay.ThresholdTokens > plan.Budget.Trigger {
			t.models.once(t.Request.Model, "relay", func() {
				t.Log.Warn("relay.thresholdTokens lies above the compaction trigger, so the context may never reach it",
					"model", t.Request.Model, "threshold", t.relay.ThresholdTokens, "trigger", plan.Budget.Trigger)
			})
		}
		// Some servers add the cap to the prompt, and a template adds to even the shortest.
		if out.Headroom = max(plan.Budget.Reply, plan.OutputCap-t.window/32); out.Headroom < t.outputCap {
			out.OutputCap, t.outputCap = out.Headroom, out.Headroom
		}
	}
	t.sent = store.Request{
		Seq: t.head, Time: time.Now(), Provider: t.Server.Name(), Model: t.Request.Model,
		HistoryTools: len(t.Tools), Window: t.window, Trigger: plan.Budget.Trigger, Estimate: in.Estimate(),
	}
	return t.encode(in, out), nil
}
