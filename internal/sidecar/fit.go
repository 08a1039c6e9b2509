package sidecar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dsh"
)

type fitParams struct {
	Settings settings `json:"settings"`
	// Pending is the user messages that DSH will log once the step begins.
	Pending []jsontext.Value `json:"pending"`
	// Manual is set for /compact, and Focus says what its summary must keep.
	Manual bool   `json:"manual"`
	Focus  string `json:"focus"`
	// Failure is set if the last request failed, which matters if it was too long.
	Failure *failure `json:"failure"`
}

type fitResult struct {
	// Edits are to be committed in order, or not at all.
	Edits []edit `json:"edits"`
	// Note, if not empty, shows the pins. It is to be logged with the step's messages.
	Note string `json:"note"`
	// OutputCap, if not 0, replaces the route's.
	OutputCap int `json:"outputCap"`
	// Refit is set if a pending message must be shortened, which DSH allows only
	// once it is logged. The request must not go out before another fit.
	Refit bool `json:"refit"`
	// Retry is set if a request that overflowed is worth sending again.
	Retry bool `json:"retry"`
	// Failure says why a summary could not be had, if nothing took its place.
	Failure string `json:"failure"`
	// Report tells what came of a handoff that was asked for.
	Report string `json:"report"`
}

// fit plans what must change before a session's next request.
func (sc *sidecar) fit(ctx context.Context, s *mirror, p fitParams) (fitResult, error) {
	r, err := sc.request(ctx, s, p.Settings, p.Pending)
	if err != nil {
		return fitResult{}, err
	}
	if p.Failure != nil {
		overflow, ok := p.Failure.overflow()
		sent := s.sent(ctx, r)
		if !ok || !sent.MayRetry(s.overflows) {
			return fitResult{}, nil
		}
		s.overflows++
		s.Refused(ctx, sent, overflow)
	} else if len(p.Pending) > 0 {
		s.overflows = 0
	}
	if r.Predecessors, err = sc.predecessors(ctx, s); err != nil {
		return fitResult{}, err
	}
	r.Manual, r.Focus = p.Manual, p.Focus
	requested := sc.heed(ctx, s, &r)
	prompt, err := s.Prepare(ctx, r)
	if ctx.Err() != nil {
		return fitResult{}, ctx.Err()
	} else if err != nil {
		return fitResult{}, refusal{err}
	}
	plan := prompt.Plan
	if requested {
		sc.heeded(ctx, s, plan)
	}
	prompt.Out.OutputCap = steadyCap(prompt.Out.OutputCap, plan.Budget.Reply)
	result := fitResult{Retry: p.Failure != nil, OutputCap: prompt.Out.OutputCap}
	result.Edits, result.Refit = s.edits(r, plan, !p.Manual)
	if p.Manual {
		result.Report = plan.Report()
	} else { // DSH takes a message only within a turn
		result.reviseNote(prompt)
	}
	if s.prompt = prompt; plan.Handoff() != nil {
		s.planned = plan.Handoff()
		sc.log.Info("handoff", "session", s.ID(), slog.Any("", plan))
	}
	if !plan.Compacted() && plan.Failure != nil && !errors.Is(plan.Failure, compact.ErrNotSmaller) {
		result.Failure = explain(plan.Failure)
	}
	return result, nil
}

// steadyCap rounds a lowered cap down to its two highest bits, but not below
// least: DSH logs its system text and tools anew whenever the cap changes.
func steadyCap(lowered, least int) int {
	low := max(0, bits.Len(uint(lowered))-2)
	return min(lowered, max(lowered>>low<<low, least))
}

// sent returns the request that DSH last sent. If this process fitted none, that
// was the session as it stands.
func (s *mirror) sent(ctx context.Context, r session.Request) *session.Prompt {
	if s.prompt == nil {
		return s.AsIs(ctx, r)
	}
	return s.prompt
}

// predecessors returns the sessions whose task s has taken over. A relay may be
// reported after its agent has begun, so a subagent without any is asked about again.
func (sc *sidecar) predecessors(ctx context.Context, s *mirror) ([]document.Predecessor, error) {
	if s.header.ParentSession == "" || len(s.predecessors) > 0 {
		return s.predecessors, nil
	}
	found, err := session.LoadPredecessors(ctx, sc.store, s.ID())
	if errors.Is(err, store.ErrNotFound) { // it has been deleted
		return nil, nil
	}
	s.predecessors = found
	return found, err
}

// request describes a session, with pending messages at its end under provisional seqs.
func (sc *sidecar) request(ctx context.Context, s *mirror, settings settings, pending []jsontext.Value) (session.Request, error) {
	cfg, err := settings.parse()
	if err != nil {
		return session.Request{}, refusal{err}
	}
	if err := sc.enrol(ctx, s); err != nil { // a full disk must not stop compaction
		sc.log.Warn("cannot store a session, so no pin applies to it", "session", s.ID(), "error", err)
	}
	directives, err := sc.store.Directives(ctx, s.ID())
	if err != nil {
		return session.Request{}, err
	}
	log, e := s.log.Snapshot(), s.envelope
	for _, message := range pending {
		log.Revision++
		event, err := s.decoder.Event(dsh.Record{Type: "user/message", Seq: log.Revision, Data: message})
		if err != nil {
			return session.Request{}, fmt.Errorf("a pending message: %w", err)
		}
		log.History, log.Surface = append(log.History, event), append(log.Surface, event)
	}
	return session.Request{
		Envelope: e.Envelope, Route: dshRoute{sc, s.ID(), e.route}, Policy: cfg.Policy(e.Provider, e.Model), Log: log,
		Directives: directives, Indirect: true, Usable: e.usable,
	}, nil
}

type repliedParams struct {
	Settings settings `json:"settings"`
	Usage    usage    `json:"usage"`
}

// replied follows each reply. It runs while DSH runs tools, so the slow work is here.
func (sc *sidecar) replied(ctx context.Context, s *mirror, p repliedParams) (none, error) {
	r, err := sc.request(ctx, s, p.Settings, nil)
	if err != nil {
		return none{}, err
	}
	sent := s.sent(ctx, r)
	s.overflows = 0
	s.Observe(ctx, sent, session.Reply{Usage: p.Usage.total()})
	return none{}, errors.Join(s.Anticipate(ctx, r), sc.save(ctx, s, &sent.Record))
}
