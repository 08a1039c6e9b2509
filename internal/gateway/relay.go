package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

// A relay takes two steps. When a turn ends past the threshold, that is stored
// with the reply, and a brief is begun. When the client goes on from that reply,
// one transaction creates the child and settles the crossing. A crash at any
// point costs at most the brief, which the next request writes again.

// A briefing is a continuation prompt in the making.
type briefing struct {
	// after is the reply at which the agent stopped.
	after  conversation.Seq
	cancel context.CancelFunc
	demand compact.Demand
	done   chan struct{}
	// brief is set once done is closed, unless the pass failed.
	brief *relay.Brief
}

// judge returns the update for a turn that ends with the reply e, which calls no tool.
func (t *turn) judge(e *conversation.Event, completed bool, judged *relay.State) store.RelayUpdate {
	policy, id := t.config.Relay, t.session.ID()
	stop := relay.Stop{Completed: completed, Subagent: t.arrival.subagent, Context: t.session.Size()}
	if last := t.session.Last(); policy.Metric == relay.MetricContext && last.Trigger > 0 && policy.ThresholdTokens > last.Trigger {
		t.gateway.sessions.group.WarnOnce(last.Model, "relay.thresholdTokens lies above the compaction trigger, so the context may never reach it",
			"threshold", policy.ThresholdTokens, "trigger", last.Trigger)
	}
	return func(s relay.State) (relay.State, error) {
		s.Due = 0
		switch crossing, due := policy.Judge(s, stop); {
		case due && policy.DryRun:
			t.gateway.Log.Info("relay (dry run)", "session", id, "reason", crossing)
			s = s.Rearmed(crossing)
		case due:
			s.Due = e.Seq
		}
		*judged = s
		return s, nil
	}
}

// beginBrief returns a session's briefing for a crossing, and starts it if need
// be. A failure is logged and stored, and goes no further.
func (t *turn) beginBrief(ctx context.Context, s *live, state relay.State) (b *briefing) {
	g, policy, target := t.gateway, t.config.Relay, t.target
	to := t.successor(ctx)
	crossing := policy.Measure(state, s.Size())
	s.locked(func() {
		if b = s.briefing; b != nil && b.after == state.Due {
			return
		} else if b != nil {
			b.cancel()
		}
		ctx, cancel := context.WithCancel(g.sessions.ctx)
		b = &briefing{after: state.Due, cancel: cancel, done: make(chan struct{})}
		s.briefing = b
		g.background.Go(func() {
			defer close(b.done)
			defer cancel()
			model, err := briefer(target, policy)
			var brief relay.Brief
			if err == nil {
				brief, err = s.Brief(ctx, g.Store, policy, crossing, to, model, &b.demand)
			}
			if err == nil {
				b.brief = &brief
			} else if ctx.Err() == nil {
				g.relayFailed(ctx, s.ID(), policy, crossing, err)
			}
		})
	})
	return b
}

// successor describes the agent that a relay of this turn would start.
func (t *turn) successor(ctx context.Context) session.Successor {
	to := session.Successor{Envelope: session.EnvelopeOf(t.target.Upstream.Name(), t.target.Request), Window: t.target.Window(ctx)}
	to.Envelope = t.gateway.sessions.group.ShowTools(to.Envelope, t.config.Tools, to.Window, nil, t.hidden != nil)
	if t.hidden != nil {
		to.HistoryTools = to.Offer(to.Window, nil)
	}
	return to
}

func briefer(target route.Target, policy relay.Policy) (compact.Model, error) {
	if policy.Handoff.Provider != relay.Spawn {
		return nil, fmt.Errorf("relay.handoff.provider: the gateway has no provider %q, only %q", policy.Handoff.Provider, relay.Spawn)
	}
	target.Header = withoutSessionHeaders(target.Header)
	return target.Briefer(policy)
}

func (g *Gateway) relayFailed(ctx context.Context, id string, policy relay.Policy, crossing relay.Crossing, cause error) {
	var givenUp bool
	err := g.Store.UpdateRelay(ctx, id, func(s relay.State) (relay.State, error) {
		s, givenUp = policy.Failed(s, crossing)
		return s, nil
	})
	g.Log.Warn("relay failed", "session", id, "error", errors.Join(cause, err), "givenUp", givenUp)
}

// A succession is a relay that is ready to be carried out.
type succession struct {
	policy relay.Policy
	// handoff holds the continuation prompt.
	handoff *conversation.Event
}

// awaitSuccessor returns the relay that a matched request is to go on in, or nil.
func (t *turn) awaitSuccessor(ctx context.Context, m *match) (*succession, error) {
	if m == nil || !m.continues || len(m.Displaced) > 0 || len(m.New) == 0 || m.info.Relay.Due == 0 || m.info.Relay.Due != m.Last() || t.config.Relay.DryRun {
		return nil, nil
	}
	b := t.beginBrief(ctx, m.session, m.info.Relay)
	if err := b.demand.Await(ctx, b.done); err != nil || b.brief == nil {
		return nil, err
	}
	r, prompt := t.target.Request, conversation.Plain(conversation.Content{Role: conversation.User, Text: b.brief.Prompt})
	handoff := conversation.NewEdit(conversation.KindHandoff, conversation.Span{First: m.view.events[0].Seq, Last: m.Last()}, prompt)
	handoff.Checkpoint = &conversation.Checkpoint{
		Method: conversation.Summarised, Through: m.Last(), Window: t.target.Window(ctx), Summary: b.brief.Summary, Obeys: b.brief.Obeys,
		Before: m.session.Size(), After: m.session.Tokens(r.Model, r.SystemTokens()+t.successor(ctx).Shown.Tokens+prompt.Tokens),
	}
	return &succession{t.config.Relay, handoff}, nil
}

// succeed returns the entrance to a child whose context is the continuation
// prompt. The child inherits the log, so the client's history still matches, and
// stays searchable.
func (a *arrival) succeed(ctx context.Context, m *match, next *succession) (entrance, error) {
	parent, err := m.session.append(ctx, m.settle())
	if err != nil {
		return entrance{}, err
	}
	state, sizes := m.info.Relay, next.handoff.Checkpoint
	in := a.branch(m.session, parent, state.Due, store.Relay)
	child := in.change.Create
	child.Title, child.Relay = next.policy.Label(child.Title), state.Rearmed(next.policy.Measure(state, sizes.After))
	in.change.Events = []*conversation.Event{next.handoff}
	in.change.ParentRelay = func(s relay.State) (relay.State, error) {
		if s.Due != state.Due {
			return s, store.ErrStale // another request was first
		}
		return s.Rearmed(next.policy.Measure(state, sizes.Before)), nil
	}
	return in, nil
}
