package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

// A relay takes two steps. When a turn ends past the threshold, that is stored
// with the reply, and a brief is begun. When the client goes on from that reply,
// one transaction creates the child and settles the crossing. A crash at any
// point costs at most the brief, which the next request writes again.

// A briefing is a continuation prompt in the making.
type briefing struct {
	// after is the reply that ended the turn.
	after   conversation.Seq
	cancel  context.CancelFunc
	awaited func()
	done    chan struct{}
	// brief is set once done is closed, unless the pass failed.
	brief *relay.Brief
}

// judge returns the update for a turn that ends with the reply e.
func (t *turn) judge(e *conversation.Event, completed bool, judged *relay.State) store.RelayUpdate {
	end := relay.Stop{Completed: completed, Subagent: t.subagent, Context: t.context()}
	return func(s relay.State) (relay.State, error) {
		s.Due = 0
		switch crossing, due := t.relay.Judge(s, end); {
		case due && t.relay.DryRun:
			t.Log.Info("relay (dry run)", "session", t.session.id, "reason", crossing)
			s = s.Rearmed(crossing)
		case due:
			s.Due = e.Seq
		}
		*judged = s
		return s, nil
	}
}

// context returns the size of the session's latest request.
func (t *turn) context() int {
	last := &t.sent
	if last.Estimate == 0 && t.session.last != nil {
		last = t.session.last
	}
	return cmp.Or(last.Usage.Prompt, last.Estimate)
}

// beginBrief returns the locked session's briefing for a crossing, and starts it
// if need be. A failure is logged and stored, and goes no further.
func (t *turn) beginBrief(state relay.State) *briefing {
	s := t.session
	if b := s.briefing; b != nil {
		if b.after == state.Due {
			return b
		}
		b.cancel()
		<-b.done
	}
	ctx, cancel := context.WithCancel(t.sessions.ctx)
	awaited := make(chan struct{})
	b := &briefing{after: state.Due, cancel: cancel, awaited: sync.OnceFunc(func() { close(awaited) }), done: make(chan struct{})}
	s.briefing = b
	crossing, policy, own := t.relay.Measure(state, t.context()), t.relay, t.Target
	in := relay.Input{
		Snapshot: s.log.Snapshot(), SessionID: s.id, Reason: crossing.String(), Readable: t.hidden != nil, Awaited: awaited,
		Limits: compact.Limits{Fixed: t.Request.SystemTokens() + t.Request.Tools.Tokens},
	}
	t.background.Go(func() {
		defer close(b.done)
		defer cancel()
		brief, err := t.writeBrief(ctx, policy, own, in)
		if err == nil {
			b.brief = &brief
		} else if ctx.Err() == nil {
			t.relayFailed(ctx, in.SessionID, policy, crossing, err)
		}
	})
	return b
}

func (g *Gateway) writeBrief(ctx context.Context, policy relay.Policy, own route.Target, in relay.Input) (relay.Brief, error) {
	if policy.Handoff.Provider != relay.Spawn {
		return relay.Brief{}, fmt.Errorf("relay.handoff.provider: the gateway has no provider %q, only %q", policy.Handoff.Provider, relay.Spawn)
	}
	own.Header = withoutSessionHeaders(own.Header)
	model, err := g.Routes.Briefer(policy, own)
	if err != nil {
		return relay.Brief{}, err
	}
	in.Model, in.Limits.Window = model, own.Server.Window(ctx, own.Request.Model, own.Header).Tokens
	brief, err := policy.Brief(ctx, in)
	g.sessions.report("brief", in.SessionID, brief.Attempt)
	return brief, err
}

func (g *Gateway) relayFailed(ctx context.Context, id string, policy relay.Policy, crossing relay.Crossing, cause error) {
	var givenUp bool
	err := g.Store.UpdateRelay(ctx, id, func(s relay.State) (relay.State, error) {
		s, givenUp = policy.Failed(s, crossing)
		return s, nil
	})
	g.Log.Warn("relay failed", "session", id, "error", errors.Join(cause, err), "givenUp", givenUp)
}

// awaitBrief returns the brief that a matched request is to go on from, or nil.
// The session is locked; after an error it no longer is.
func (t *turn) awaitBrief(ctx context.Context, m *match) (*relay.Brief, error) {
	if due := m.info.Relay.Due; !m.continues || due == 0 || due != m.Last() || len(m.Displaced) > 0 || len(m.New) == 0 || t.relay.DryRun {
		return nil, nil
	}
	t.session = m.session
	b := t.beginBrief(m.info.Relay)
	b.awaited()
	select {
	case <-b.done:
		return b.brief, nil
	case <-ctx.Done():
		m.session.unlock()
		return nil, ctx.Err()
	}
}

// spawn moves the turn to a child whose context is the continuation prompt. The
// child inherits the log, so the client's history still matches, and stays searchable.
func (t *turn) spawn(m *match, brief *relay.Brief) store.Change {
	crossing, last := t.relay.Measure(m.info.Relay, t.context()), m.Last()
	change := t.open(m.session, last, store.Relay)
	prompt := conversation.Plain(conversation.Content{Role: conversation.User, Text: brief.Prompt})
	handoff := conversation.NewEdit(conversation.KindHandoff, conversation.Span{First: t.session.log.Events()[0].Seq, Last: last}, prompt)
	size := t.Request.SystemTokens() + t.Request.Tools.Tokens + prompt.Tokens
	if r := t.session.last; r != nil {
		size = tokens.Meter{}.Observe(r.Estimate, r.Usage.Prompt).Tokens(size)
	}
	handoff.Checkpoint = &conversation.Checkpoint{Through: last, Window: t.window, Summary: brief.Summary, Before: t.context(), After: size}
	change.Events = []*conversation.Event{handoff}

	child := change.Create
	child.Title = t.relay.Label(document.Title(t.Request.Messages))
	child.Relay = m.info.Relay.Rearmed(t.relay.Measure(m.info.Relay, size))
	change.ParentRelay = func(s relay.State) (relay.State, error) {
		if s.Due != last {
			return s, store.ErrStale // another gateway was first
		}
		return s.Rearmed(crossing), nil
	}
	return change
}
