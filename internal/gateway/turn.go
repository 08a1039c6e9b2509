package gateway

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
)

// A turn is one request of a client and its answer, which may take several
// rounds with the model.
type turn struct {
	gateway *Gateway
	config  *config.Config
	arrival *arrival
	target  route.Target
	// bytes is the size of the client's request.
	bytes int
	// hidden is the tools whose calls the gateway answers itself.
	hidden []wire.Tool
	// established is set if the request goes on from a stored reply.
	established bool
	// directives are the session's, as of the latest round.
	directives conversation.Directives

	out *response
	*place
}

func (g *Gateway) newTurn(r *http.Request, cfg *config.Config, d wire.Dialect, request *wire.Request, workspace string) *turn {
	return &turn{
		gateway: g,
		config:  cfg,
		arrival: g.newArrival(callerOf(r.Header, request.SessionHint, workspace), d, request),
		target:  g.Routes.For(r, d, request),
		bytes:   int(r.ContentLength),
		hidden:  hiddenTools(cfg.History.Tools, request),
	}
}

// serve answers the client, with an error if need be.
func (t *turn) serve(ctx context.Context, w http.ResponseWriter) {
	ctx, served := context.WithCancel(ctx)
	defer served()
	t.out = newResponse(w, t.target.Dialect, t.target.Request, t.hidden)
	defer t.out.close()
	outcome := metrics.Answered
	switch err := t.run(ctx); {
	case err == nil:
		t.out.finish()
	case ctx.Err() != nil:
		outcome = metrics.Cancelled
	case route.AsRefusal(err) != nil:
		outcome = metrics.Refused
		t.out.fail(err)
	default:
		if outcome = metrics.Failed; problemOf(err).status < http.StatusInternalServerError {
			outcome = metrics.Refused
		}
		t.gateway.Log.Error("request failed", "error", problemOf(err))
		t.out.fail(err)
	}
	t.gateway.Metrics.Request(t.target.Dialect.Name(), outcome)
}

// run finds the session, and then asks the model, answers its lookups and
// stores the round, until the model has a reply for the client.
func (t *turn) run(ctx context.Context) error {
	if err := t.enter(ctx); err != nil {
		return err
	}
	if answered, err := t.obey(ctx); answered || err != nil {
		return err
	}
	if err := t.checkSize(ctx); err != nil {
		return err
	}
	for rounds, more := 0, true; more; rounds++ {
		prompt, round, err := t.ask(ctx, rounds)
		if err != nil {
			return err
		}
		t.gateway.Metrics.Usage(round.Usage.Prompt, round.Usage.Cached, round.Usage.Output)
		if rounds == 0 { // without the gateway there would be no others
			t.gateway.Metrics.Saved(t.saving(prompt))
		}
		var events []*conversation.Event
		events, more = t.lookUp(ctx, prompt, round, rounds)
		if err := t.store(ctx, store.Change{Events: events, Request: &prompt.Record}, !more, !round.Capped); err != nil {
			return err
		}
	}
	t.gateway.Takeover.replied(t.session.ID())
	return nil
}

// enter finds the request's session and stores what is new. It starts again if
// another request was first to write there.
func (t *turn) enter(ctx context.Context) (err error) {
	var (
		m         *match
		successor *succession
	)
	for range maxRaces {
		m, err = t.arrival.find(ctx)
		if o := t.gateway.Takeover; err == nil && o != nil && o.wants(t.arrival, m) {
			return t.takeOver(ctx, o)
		}
		if err == nil {
			successor, err = t.awaitSuccessor(ctx, m)
		}
		if err == nil {
			t.established = m != nil && m.established()
			t.place, err = t.arrival.enter(ctx, m, successor)
		}
		if errors.Is(err, store.ErrDamaged) && t.gateway.Store.Mend(ctx, err) == nil {
			continue
		}
		if !raced(err) {
			break
		}
	}
	if err != nil {
		return err
	}
	if successor != nil {
		t.gateway.Log.Info("relay", "session", m.info.ID, "child", t.session.ID())
		t.gateway.Metrics.Relay()
	}
	t.watchSessions(m)
	return nil
}

// request describes the turn's place to its session.
func (t *turn) request() session.Request {
	server := t.target.Upstream
	return session.Request{
		Envelope: session.EnvelopeOf(server.Name(), t.target.Request), Tools: t.config.Tools, AddsTools: t.hidden != nil,
		Route: t.route(t.view.Surface), SelfHosted: server.SelfHosted(), Policy: t.config.Policy(server.Name(), t.target.Request.Model),
		Log: t.view.Snapshot, Predecessors: t.view.predecessors, Transcript: t.transcript, Directives: t.directives,
		Manual: t.manual, Focus: t.focus, Shell: t.gateway.Shell, Remedy: server.Remedy,
	}
}

// route returns the target for a surface, set to leave out the thinking that
// the server has refused. A client cannot mend that itself: it knows neither of
// our tools, which change the prompt, nor of the thinking in hidden rounds.
func (t *turn) route(surface conversation.Surface) route.Target {
	target := t.target
	if stale := t.view.staleThinking; stale > 0 {
		target.Request = new(*target.Request)
		for _, e := range surface {
			if isReply(e.Message) && e.Span().Last <= stale {
				target.Request.StaleReplies++
			}
		}
	}
	return target
}

// prepare makes the next round fit, and commits the edits that this takes.
func (t *turn) prepare(ctx context.Context) (*session.Prompt, error) {
	for races := 1; ; races++ {
		t.out.setSession(t.session.ID())
		var err error
		if t.directives, err = t.gateway.Store.Directives(ctx, t.session.ID()); err != nil {
			return nil, err
		}
		prompt, err := t.session.Prepare(ctx, t.request())
		if err != nil {
			return nil, err
		}
		if change := (store.Change{Events: prompt.Plan.Edits}); t.manual {
			change.Compacted, change.CompactFailure = true, prompt.Plan.Shortfall()
			err = t.append(ctx, change)
		} else if len(change.Events) > 0 {
			err = t.append(ctx, change)
		}
		switch {
		case err == nil:
			t.manual, t.focus, prompt.Record.Seq, prompt.Record.Bytes = false, "", t.view.Revision, t.bytes
			t.gateway.observePlan(t.session.ID(), prompt)
			t.noteMain(prompt)
			return prompt, nil
		case !errors.Is(err, store.ErrStale) || races == maxRaces:
			return nil, err
		}
		// If the conversation has gone on without this request, the edits serve it alone.
		if overtaken, err := t.catchUp(ctx); overtaken != nil || err != nil {
			return prompt, err
		}
	}
}

// ask gets one round from the model. As long as the client has seen none of
// it, a round that the server could not take is mended and asked for again.
func (t *turn) ask(ctx context.Context, rounds int) (*session.Prompt, wire.Round, error) {
	var retried struct {
		overflows            int
		contention, thinking bool
	}
	for ; ; t.out.restart(rounds) {
		prompt, err := t.prepare(ctx)
		if err != nil {
			return nil, wire.Round{}, err
		}
		prompt.Out.NoCalls = rounds > maxLookupRounds
		round, err := t.route(prompt.Surface).Send(ctx, prompt.Out, t.out.copyRound)
		refusal := route.AsRefusal(err)
		unseen := round.Message == nil || round.Empty() || !t.target.Request.Stream && rounds == 0
		switch {
		case err != nil && refusal == nil:
			return nil, round, upstreamProblem(err)
		case unseen && !retried.contention && refusal != nil && upstream.Contention(refusal.Body):
			retried.contention = true // the request may well fit once the others are done
		case unseen && !retried.thinking && refusal != nil && wire.RefusesThinking(refusal.Body):
			retried.thinking = true
			t.refuseThinking()
		case t.overflowed(ctx, prompt, round, refusal) && unseen && prompt.MayRetry(retried.overflows):
			retried.overflows++
		case err == nil && !round.Complete:
			return nil, round, upstreamProblem(errNoReply)
		default:
			return prompt, round, err
		}
	}
}

// overflowed tells the session how the server took a prompt, and reports
// whether that was too long. The refusal may be nil.
func (t *turn) overflowed(ctx context.Context, prompt *session.Prompt, round wire.Round, refusal *route.Refusal) bool {
	if refusal == nil {
		return t.session.Observe(ctx, prompt, session.Reply{Usage: round.Usage, Empty: round.Empty() && !round.Capped})
	}
	overflow, ok := upstream.ParseRefusal(refusal.Status, refusal.Body)
	// LM Studio has one text for a busy cache and for a prompt that is too long.
	if ok = ok || upstream.Contention(refusal.Body) && prompt.NearWindow(); ok {
		t.session.Refused(ctx, prompt, overflow)
	}
	return ok
}

// store records a round. After the last, it begins a brief or a summary, if one
// is called for, while the client is busy with the reply.
func (t *turn) store(ctx context.Context, change store.Change, last, completed bool) error {
	goesOn := last && len(change.Events) > 0 && !t.side
	var judged relay.State
	if goesOn && change.Request != nil {
		if reply := change.Events[len(change.Events)-1]; len(reply.Calls) == 0 {
			change.Relay = t.judge(reply, completed, &judged)
		}
	}
	kept, err := t.record(ctx, change, last)
	t.out.setSession(t.session.ID())
	switch {
	case err != nil || !kept || !goesOn:
		return err
	case judged.Due != 0:
		t.beginBrief(ctx, t.session, judged)
		return nil
	}
	return t.session.Anticipate(ctx, t.request())
}

// replyEvent returns the answer as the client will send it back.
func (t *turn) replyEvent(kind conversation.Kind) *conversation.Event {
	e := conversation.NewEvent(kind, t.out.echo())
	e.PrefixHash = t.prefix.Next(e.Message)
	return e
}
