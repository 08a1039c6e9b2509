package sidecar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

// A relay takes two requests. The first judges a turn, writes the brief and
// claims the crossing. The bundle then starts the agent, and the second says how
// that went. Only a start that is known to have failed gives the crossing back,
// so a crash in between may cost an agent but never makes a second.

type relayParams struct {
	Session  string   `json:"session"`
	Settings settings `json:"settings"`
	// Ending is DSH's kind of reason for the turn's end.
	Ending string `json:"ending"`
	// Sources are those of the turn's user messages.
	Sources []source `json:"sources"`
	// Route is that of the session's latest request.
	Route route `json:"route"`
	// Providers names DSH's subagent providers.
	Providers []string `json:"providers"`
}

type source struct {
	Kind string `json:"kind"`
	// Sender is set if another agent's session sent the message.
	Sender string `json:"senderSessionId"`
}

type relayResult struct {
	Start *start `json:"start,omitempty"`
	// Failure says why a relay that was due did not come about, and GivenUp that
	// it is not tried again at the next turn's end.
	Failure string `json:"failure,omitempty"`
	GivenUp bool   `json:"givenUp"`
}

// A start asks the bundle for a new agent.
type start struct {
	Provider string `json:"provider"`
	Delivery string `json:"delivery"`
	Prompt   string `json:"prompt"`
	Label    string `json:"label"`
	// Claim comes back unread, perhaps to another run of the sidecar.
	Claim claim `json:"claim"`
}

// A claim is a crossing, and the state in which it was found.
type claim struct {
	Crossing relay.Crossing `json:"crossing"`
	Found    relay.State    `json:"found"`
}

// relay follows each turn. It leaves the session unlocked while a model writes,
// so that the next turn need not wait.
func (sc *sidecar) relay(ctx context.Context, p relayParams) (relayResult, error) {
	cfg, err := p.Settings.parse()
	if err != nil {
		return relayResult{}, refusal{err}
	}
	s, err := sc.session(p.Session)
	if err != nil || !s.relaying.TryLock() {
		return relayResult{}, err
	}
	defer s.relaying.Unlock()
	stored, err := sc.store.Session(ctx, p.Session)
	if errors.Is(err, store.ErrNotFound) { // no model has replied yet
		return relayResult{}, nil
	} else if err != nil {
		return relayResult{}, err
	}
	policy := cfg.Relay
	crossing, due := policy.Judge(stored.Relay, sc.stop(ctx, s, p))
	if !due {
		return relayResult{}, nil
	}
	c := claim{crossing, stored.Relay}
	if policy.DryRun {
		sc.log.Info("relay (dry run)", "session", p.Session, "reason", crossing)
		_, err := sc.settle(ctx, p.Session, c)
		return relayResult{}, err
	}
	brief, err := sc.writeBrief(ctx, s, policy, p, crossing)
	if ctx.Err() != nil {
		return relayResult{}, ctx.Err()
	} else if err != nil {
		return sc.relayFailed(ctx, p.Session, policy, c, err)
	}
	title, nth, err := sc.taskOf(ctx, stored)
	if err != nil {
		return relayResult{}, err
	}
	if first, err := sc.settle(ctx, p.Session, c); !first {
		return relayResult{}, err
	}
	return relayResult{Start: &start{policy.Handoff.Provider, policy.Handoff.Delivery, brief.Prompt, policy.NthLabel(title, nth), c}}, nil
}

// taskOf returns the title of the session in which the task of s began, and which of that
// task's successors the next one is.
func (sc *sidecar) taskOf(ctx context.Context, s store.Session) (title string, nth int, err error) {
	for s.Relation == store.Relay {
		if s, err = sc.store.Session(ctx, s.Parent); err != nil {
			return "", 0, err
		}
	}
	for holders := []string{s.ID}; nth < len(holders); nth++ {
		children, err := sc.store.NewestChildren(ctx, holders[nth], math.MaxInt32)
		if err != nil {
			return "", 0, err
		}
		for _, child := range children {
			if child.Relation == store.Relay {
				holders = append(holders, child.ID)
			}
		}
	}
	return s.Title, nth, nil
}

func (sc *sidecar) stop(ctx context.Context, s *mirror, p relayParams) relay.Stop {
	fromUser := func(from source) bool { return from.Kind == "user" }
	fromSuccessor := func(from source) bool {
		if from.Sender == "" {
			return false
		}
		sender, err := sc.store.Session(ctx, from.Sender)
		return err == nil && sender.Relation == store.Relay && sender.Parent == p.Session
	}
	return relay.Stop{
		Context:   s.Size(),
		Completed: p.Ending == "completed",
		Subagent:  s.header.Origin == "subagent" || s.header.DelegationDepth > 0,
		Echo:      !slices.ContainsFunc(p.Sources, fromUser) && slices.ContainsFunc(p.Sources, fromSuccessor),
	}
}

func (sc *sidecar) writeBrief(ctx context.Context, s *mirror, policy relay.Policy, p relayParams, crossing relay.Crossing) (relay.Brief, error) {
	if !slices.Contains(p.Providers, policy.Handoff.Provider) {
		return relay.Brief{}, fmt.Errorf("handoff.provider: DSH has no subagent provider %q, only %q", policy.Handoff.Provider, p.Providers)
	}
	s.mu.Lock()
	envelope, err := s.envelope, sc.save(ctx, s, nil) // the new agent will search it
	s.mu.Unlock()
	if err != nil {
		return relay.Brief{}, err
	}
	to := session.Successor{Envelope: envelope.Envelope, Window: p.Route.usable(sc.servers.window(p.Route), 0), OwnLog: true}
	writer := &model{sidecar: sc, subject: s.ID(), route: p.Route, effort: p.Route.Effort}
	if own := policy.Summary; own.Model != "" {
		writer.route, writer.effort, writer.separate = route{Provider: own.Provider, Model: own.Model}, "", true
	}
	return s.Brief(ctx, sc.store, policy, crossing, to, writer, nil)
}

// settle re-arms the threshold, and reports whether no other process had.
func (sc *sidecar) settle(ctx context.Context, id string, c claim) (first bool, err error) {
	err = sc.store.UpdateRelay(ctx, id, func(s relay.State) (relay.State, error) {
		if first = s.Base == c.Found.Base; first {
			s = s.Rearmed(c.Crossing)
		}
		return s, nil
	})
	return first && err == nil, err
}

// relayFailed counts a failure, unless the crossing has been settled meanwhile.
func (sc *sidecar) relayFailed(ctx context.Context, id string, policy relay.Policy, c claim, cause error) (relayResult, error) {
	var givenUp bool
	err := sc.store.UpdateRelay(ctx, id, func(s relay.State) (relay.State, error) {
		if s.Base == c.Found.Base {
			s, givenUp = policy.Failed(s, c.Crossing)
		}
		return s, nil
	})
	sc.log.Warn("relay failed", "session", id, "error", cause, "givenUp", givenUp)
	return relayResult{Failure: explain(cause), GivenUp: givenUp}, err
}

type startedParams struct {
	Settings settings `json:"settings"`
	Claim    claim    `json:"claim"`
	Label    string   `json:"label"`
	// Child is the new agent's session. If there is none, Failure says why, unless the relay was called off.
	Child   string `json:"child"`
	Failure string `json:"failure"`
}

// started ends a relay.
func (sc *sidecar) started(ctx context.Context, s *mirror, p startedParams) (relayResult, error) {
	id := s.ID()
	if p.Child != "" {
		sc.log.Info("relay", "session", id, "child", p.Child, "reason", p.Claim.Crossing)
		child := store.Session{ID: p.Child, Source: store.SourceDSH, Agent: store.AgentDSH, Workspace: s.workspace, Title: p.Label, Parent: id, Head: noEvents, Created: time.Now()}
		return relayResult{}, sc.store.RecordRelay(ctx, child)
	}
	cfg, err := p.Settings.parse()
	if err != nil {
		return relayResult{}, refusal{err}
	}
	err = sc.store.UpdateRelay(ctx, id, func(s relay.State) (relay.State, error) {
		if s.Base == p.Claim.Crossing.Usage { // no later crossing has been settled
			s.Base, s.Failures = p.Claim.Found.Base, p.Claim.Found.Failures
		}
		return s, nil
	})
	if err != nil || p.Failure == "" {
		return relayResult{}, err
	}
	return sc.relayFailed(ctx, id, cfg.Relay, p.Claim, fmt.Errorf("provider %q started no agent: %s", cfg.Relay.Handoff.Provider, p.Failure))
}
