package gateway

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// A turn is one request of a client, which may take several rounds with the model.
type turn struct {
	*Gateway
	route.Target
	caller
	policy compact.Policy
	relay  relay.Policy
	// hidden is the tools whose calls the gateway answers itself.
	hidden []wire.Tool
	out    *response

	guess   guess
	anchors []conversation.PrefixHash
	session *session
	// holding is set while the session is still locked from attach. The first resume takes that over.
	holding bool
	// stored waits until the request's messages are in the store.
	stored func() error
	// transcript is the client's history as events; head is the session's newest
	// seq that this turn knows of.
	transcript []*conversation.Event
	head       conversation.Seq
	// manual is set until a handoff that someone asked for has been tried.
	manual       bool
	toolsChanged bool
	// stale is what head was when the server refused this turn's signed thinking.
	stale conversation.Seq

	window int // 0 if unknown
	meter  tokens.Meter
	// borrowed is set while the meter is another session's: good for a first
	// guess, but no ground for doubting the server's count.
	borrowed bool
	// sent records the latest round's request. The rest was in force for it.
	sent            store.Request
	room, outputCap int
	thinking        bool
}

func (g *Gateway) newTurn(w http.ResponseWriter, r *http.Request, d wire.Dialect, request *wire.Request, guess guess) *turn {
	cfg, server, path := g.Config(), g.Routes.Default().Server, d.Path()
	if r.URL.RawQuery != "" {
		path += "?" + r.URL.RawQuery
	}
	t := &turn{
		Gateway: g,
		Target:  route.Target{Server: server, Dialect: d, Path: path, Header: r.Header.Clone(), Request: request},
		caller:  callerOf(r.Header, request.SessionHint, guess.caller.workspace),
		guess:   guess,
		policy:  cfg.Policy(server.Name(), request.Model),
		relay:   cfg.Relay,
		hidden:  hiddenTools(cfg.History.Tools, request),
		anchors: make([]conversation.PrefixHash, len(request.Messages)),
	}
	anchor := conversation.PrefixHash(0)
	for i, m := range request.Messages {
		anchor = anchor.Next(m)
		t.anchors[i] = anchor
	}
	t.out = newResponse(w, d, request, t.hidden)
	return t
}

func (t *turn) serve(ctx context.Context) {
	defer t.out.close()
	outcome := metrics.Answered
	switch err := t.run(ctx); {
	case err == nil:
	case ctx.Err() != nil:
		outcome = metrics.Cancelled
	case route.AsRefusal(err) != nil:
		outcome = metrics.Refused
		t.out.fail(err)
	default:
		if outcome = metrics.Failed; problemOf(err).status < http.StatusInternalServerError {
			outcome = metrics.Refused
		}
		t.Log.Error("request failed", "error", problemOf(err))
		t.out.fail(err)
	}
	t.Metrics.Request(t.Dialect.Name(), outcome)
}

// run answers the request, and starts again if another process was first to
// write to its session.
func (t *turn) run(ctx context.Context) error {
	t.window = t.Server.Window(ctx, t.Request.Model, t.Header).Tokens
	var unanswered error
	unstored := retryIfRaced(func() (err error) {
		fresh := *t
		t.guess.session = noSession // what it read is stale by a second try
		unanswered, err = fresh.try(ctx)
		return err
	})
	return cmp.Or(unstored, unanswered)
}

// try answers the request while its messages are being stored. If they could
// not be, the client has seen nothing of the answer.
func (t *turn) try(ctx context.Context) (unanswered, unstored error) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer func() {
		if t.holding {
			t.session.unlock()
		}
	}()
	if err := t.attach(ctx); err != nil {
		return nil, err
	}
	go func() {
		if t.stored() != nil {
			end()
		}
	}()
	return t.answer(ctx), t.stored()
}

func (t *turn) answer(ctx context.Context) error {
	if t.asksToCompact() {
		return t.compactNow(ctx)
	}
	for rounds := 0; ; rounds++ {
		round, err := t.ask(ctx, rounds)
		if err != nil {
			return err
		}
		t.Metrics.Usage(round.Usage.Prompt, round.Usage.Cached, round.Usage.Output)
		if rounds == 0 { // without the gateway there would be no others
			t.Metrics.Saved(t.saving())
		}
		reply, more := t.lookUp(ctx, round, rounds)
		if err := t.record(ctx, reply, !more, !round.Capped); err != nil {
			return err
		}
		if !more {
			t.out.finish()
			return nil
		}
	}
}

// saving returns by how much the latest prompt was smaller than the client's.
func (t *turn) saving() int {
	whole := t.Request.SystemTokens() + t.Request.Tools.Tokens
	for _, m := range t.Request.Messages {
		whole += m.Tokens
	}
	return t.meter.Tokens(whole - t.sent.Estimate)
}

// record stores the events of a round. After the last, it begins a brief or a
// summary, if one is called for, while the client is busy with the reply.
func (t *turn) record(ctx context.Context, events []*conversation.Event, last, completed bool) error {
	return retryIfRaced(func() error {
		events, lock := events, t.resume
		// A lone reply needs no fork to be kept: if the client goes on from it, it comes back.
		plain := len(events) == 0 || len(events) == 1 && last
		if plain {
			lock = func(ctx context.Context) error { return t.session.lock(ctx, t.head) }
		}
		if err := lock(ctx); err != nil {
			return err
		}
		s := t.session
		defer s.unlock()
		if t.overtaken() {
			events = nil
		}
		change := store.Change{Events: events}
		goesOn := last && len(events) > 0 && !t.aside
		var judged relay.State
		if !t.sent.Time.IsZero() {
			change.Request = new(t.sent)
			if goesOn && len(events[len(events)-1].Calls) == 0 {
				change.Relay = t.judge(events[len(events)-1], completed, &judged)
			}
		}
		if err := s.commit(ctx, change); err != nil {
			return err
		}
		t.head, t.sent.Time = s.log.Head(), time.Time{}
		if judged.Due != 0 {
			t.beginBrief(judged)
		} else if goesOn && t.window > 0 {
			in, err := t.input()
			if err != nil {
				return err
			}
			s.compactor.Anticipate(in)
		}
		return nil
	})
}

// replyEvent returns the answer as the client will send it back.
func (t *turn) replyEvent(kind conversation.Kind) *conversation.Event {
	e := conversation.NewEvent(kind, t.out.echo())
	e.PrefixHash = t.anchors[len(t.anchors)-1].Next(e.Message)
	return e
}
