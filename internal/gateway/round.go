package gateway

import (
	"context"
	"net/http"

	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
)

// ask gets one round from the model. As long as the client has seen none of
// it, a round that overflowed is made smaller and asked for again.
func (t *turn) ask(ctx context.Context, rounds int) (wire.Round, error) {
	for overflows, contended := 0, false; ; {
		body, err := t.prepare(ctx, rounds > maxLookupRounds)
		if err != nil {
			return wire.Round{}, err
		}
		round, err := t.send(ctx, body)
		refusal := route.AsRefusal(err)
		if err != nil && refusal == nil {
			return round, upstreamProblem(err)
		}
		unseen := round.Message == nil || round.Empty() || !t.Request.Stream && rounds == 0
		if refusal != nil && upstream.Contention(refusal.Body) && unseen && !contended {
			contended = true // the request may well fit once the others are done
			t.out.restart(rounds)
			continue
		}
		if refusal != nil && wire.RefusesThinking(refusal.Body) && unseen && t.stale == 0 {
			t.stale = t.head
			t.out.restart(rounds)
			continue
		}
		if !t.overflowed(ctx, round, refusal) || !unseen || !t.policy.Auto || overflows == t.policy.MaxOverflowRetries {
			return round, err
		}
		overflows++
		t.out.restart(rounds)
	}
}

func (t *turn) send(ctx context.Context, body wire.Body) (wire.Round, error) {
	done, err := t.Server.Admit(ctx)
	if err != nil {
		return wire.Round{}, err
	}
	defer done()
	resp, err := t.Server.Post(ctx, t.Path, t.Header, body...)
	if err != nil {
		return wire.Round{}, err
	}
	defer resp.Body.Close()
	if err := t.stored(); err != nil {
		return wire.Round{}, err
	}
	if resp.StatusCode != http.StatusOK {
		return wire.Round{}, route.ReadRefusal(resp)
	}
	return t.out.copyRound(resp)
}

// overflowed learns what it can from a round, and reports whether the prompt
// was too long. Servers say so in three ways: with an error, with an empty
// reply, and by counting fewer tokens than they were sent.
func (t *turn) overflowed(ctx context.Context, round wire.Round, refusal *route.Refusal) bool {
	if refusal != nil {
		overflow, ok := upstream.ParseOverflow(refusal.Body)
		// LM Studio has one text for a busy cache and for a prompt that is too long.
		ok = ok || upstream.Contention(refusal.Body) && t.meter.Tokens(t.sent.Estimate) > t.window*7/10 && t.window > 0
		if ok {
			t.learn(ctx, overflow, "overflow error")
		}
		return ok
	}
	t.sent.Usage = round.Usage
	size, counted := t.meter.Tokens(t.sent.Estimate), round.Usage.Prompt
	switch {
	case round.Empty() && !round.Capped && round.Usage.Output == 0 && size > tokens.SmallestWindow:
		// Far from the window it is just an empty reply, unless the model has been reloaded.
		if size <= t.window*7/10 && size <= t.Server.Recheck(ctx, t.Request.Model, t.Header).Tokens*7/10 {
			return false
		}
		t.learn(ctx, upstream.Overflow{}, "empty reply")
		return true
	case t.halved(counted):
		t.learn(ctx, upstream.Overflow{}, "truncated prompt")
		t.sent.Usage.Prompt = 0 // nothing may calibrate on it
		return true
	case t.truncated(counted):
		believed := t.window
		if t.window = t.Server.Recheck(ctx, t.Request.Model, t.Header).Tokens; t.window == 0 {
			t.lower(ctx, max(counted, t.meter.Reported, tokens.SmallestWindow), "truncated prompt")
		}
		t.models.once(t.Request.Model, "truncated", func() {
			t.Log.Warn("the server counted far fewer tokens than it was sent, and may be dropping messages; if so, give its real window with --window",
				"model", t.Request.Model, "sent", size, "counted", counted)
		})
		t.sent.Usage.Prompt = 0 // nothing may calibrate on it
		return t.window != believed
	}
	if !t.calibrate(t.sent.Estimate, counted) && counted > size*3/2 {
		t.sent.Usage.Prompt = 0 // a total over several calls; the next turn must not believe it either
	}
	return false
}

// ownMeter returns what this session's counts have shown.
func (t *turn) ownMeter() tokens.Meter {
	if t.borrowed {
		return tokens.Meter{}
	}
	return t.meter
}

// calibrate takes a server's count, and reports whether it was plausible.
func (t *turn) calibrate(estimate, counted int) bool {
	meter := t.ownMeter().Observe(estimate, counted)
	if counted == 0 || meter.Reported != counted {
		return false
	}
	t.meter, t.borrowed = meter, false
	t.models.setMeter(t.Request.Model, meter)
	return true
}

// halved reports whether a prompt that nearly filled the window was counted at
// half of it, which is what Ollama cuts one to that turns out not to fit.
func (t *turn) halved(counted int) bool {
	return t.Server.SelfHosted() && !t.borrowed && t.meter.Tokens(t.sent.Estimate) > t.window*7/10 &&
		t.window*48/100 < counted && counted < t.window*51/100
}

// truncated reports whether a server's count is that of a shortened prompt:
// far too low, or stuck at a size while the prompt grows past it. (Templates
// that drop old reasoning also make a count fall.)
func (t *turn) truncated(counted int) bool {
	const growth = 500
	meter := t.ownMeter()
	stuck := t.window == 0 && !t.thinking && counted > tokens.SmallestWindow*3/4 &&
		meter.Tokens(t.sent.Estimate) > max(meter.Reported+growth, counted*8/7) && counted <= meter.Reported
	return stuck || meter.Truncated(t.sent.Estimate, counted)
}

// learn corrects the window or the meter, whichever an overflow shows to be wrong.
func (t *turn) learn(ctx context.Context, o upstream.Overflow, source string) {
	believed, size := t.window, t.meter.Tokens(t.sent.Estimate)
	t.window = t.Server.Recheck(ctx, t.Request.Model, t.Header).Tokens
	switch {
	case o.Window > 0:
		t.lower(ctx, o.Window, source)
	case t.window == 0:
		t.lower(ctx, t.meter.GuessWindow(t.sent.Estimate), source)
	}
	t.meter = o.Correct(t.meter, t.sent.Estimate, t.outputCap, believed, t.window)
	t.borrowed = t.borrowed && o.Prompt == 0
	t.Log.Warn("the prompt was too long for the server", "session", t.session.id, "sign", source, "estimate", size, "window", t.window)
}

func (t *turn) lower(ctx context.Context, window int, source string) {
	t.Server.Learn(t.Request.Model, upstream.Window{Tokens: window, Source: source})
	t.window = t.Server.Window(ctx, t.Request.Model, t.Header).Tokens
}
