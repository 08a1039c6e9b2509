package session

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/upstream"
)

// A Reply is what a server's answer says of the prompt.
type Reply struct {
	Usage compact.Usage
	// Empty is set if the model said nothing, though no cap stopped it.
	Empty bool
}

// nearWindow reports whether a prompt is so large that the estimate's error
// could take it past a known window.
func nearWindow(size, window int) bool { return window > 0 && size > window*7/10 }

// NearWindow reports whether p may have been too long, for all the estimate can tell.
func (p *Prompt) NearWindow() bool { return nearWindow(p.size(), p.Record.Window) }

func (p *Prompt) size() int { return p.meter.Tokens(p.Record.Estimate) }

// MayRetry reports whether a request that has been sent again so many times
// after an overflow may be prepared once more.
func (p *Prompt) MayRetry(retries int) bool {
	return p.request.Policy.Auto && retries < p.request.Policy.MaxOverflowRetries
}

// Observe learns from the reply to p, and completes p's record. It reports
// whether the prompt was too long: short of an error, servers show that with an
// empty reply, or by counting fewer tokens than they were sent.
func (s *Session) Observe(ctx context.Context, p *Prompt, reply Reply) (overflowed bool) {
	r, k := p.request, s.knows(p.Record.Model)
	size, counted, window := p.size(), reply.Usage.Prompt, p.Record.Window
	believable := false
	switch {
	case reply.Empty && reply.Usage.Output == 0 && size > tokens.SmallestWindow:
		// Far from the window it is just an empty reply, unless the model has been reloaded.
		if overflowed = window == 0 || p.NearWindow() || size > r.Route.Recheck(ctx)*7/10; overflowed {
			s.correct(ctx, &k, p, upstream.Overflow{}, "empty reply")
		}
	case r.SelfHosted && k.counted && p.NearWindow() && window*48/100 < counted && counted < window*51/100:
		// Ollama cuts a prompt that turns out not to fit to half the window.
		s.correct(ctx, &k, p, upstream.Overflow{}, "truncated prompt")
		overflowed = true
	case k.truncated(p, counted):
		if r.Route.Recheck(ctx) == 0 {
			r.Route.Lower(max(counted, k.meter.Reported, tokens.SmallestWindow), "truncated prompt")
		}
		s.group.WarnOnce(r.Model, "the server counted far fewer tokens than it was sent, and may be dropping messages; if so, give its real window with --window",
			"sent", size, "counted", counted)
		overflowed = r.Route.Window(ctx) != p.believed
	default:
		// A far higher count is a total over several calls.
		believable = s.calibrate(&k, p.Record.Estimate, counted) || counted <= size*3/2
	}
	p.Record.Usage = reply.Usage
	if !believable && meterOf(p.Record) != (tokens.Meter{}) {
		p.Record.Usage.Prompt = 0 // or a resumed session would calibrate on it
	}
	k.last = p.Record
	s.learn(k)
	return overflowed
}

// Refused learns from a server's refusal of p as too long.
func (s *Session) Refused(ctx context.Context, p *Prompt, o upstream.Overflow) {
	k := s.knows(p.Record.Model)
	s.correct(ctx, &k, p, o, "overflow error")
	s.learn(k)
}

// correct mends the window or the meter, whichever an overflow shows to be wrong.
func (s *Session) correct(ctx context.Context, k *knowledge, p *Prompt, o upstream.Overflow, sign string) {
	route, estimate, outputCap := p.request.Route, p.Record.Estimate, cmp.Or(p.Out.OutputCap, p.request.OutputCap)
	switch window := route.Recheck(ctx); {
	case o.Window > 0:
		route.Lower(o.Window, sign)
	case window == 0 || p.request.Indirect && p.size()+outputCap < window/2: // no meter is that wrong
		route.Lower(k.meter.GuessWindow(estimate), sign)
	}
	window := route.Window(ctx)
	k.meter = o.Correct(k.meter, estimate, outputCap, p.believed, window)
	k.counted = k.counted || o.Prompt > 0
	s.group.Log.Warn("the prompt was too long for the server", "session", s.id, "sign", sign, "estimate", p.size(), "window", window)
}

// ownMeter returns what the session's own prompts have shown.
func (k knowledge) ownMeter() tokens.Meter {
	if !k.counted {
		return tokens.Meter{}
	}
	return k.meter
}

// calibrate takes a server's count, and reports whether it was plausible.
func (s *Session) calibrate(k *knowledge, estimate, counted int) bool {
	meter := k.ownMeter().Observe(estimate, counted)
	if counted == 0 || meter.Reported != counted {
		return false
	}
	k.meter, k.counted = meter, true
	s.group.models.setMeter(k.model, meter)
	return true
}

// truncated reports whether a server's count is that of a shortened prompt: far
// too low, or stuck at a size while the prompt grows past it. Templates that
// drop old reasoning also make a count stick.
func (k knowledge) truncated(p *Prompt, counted int) bool {
	const growth = 500
	meter, estimate := k.ownMeter(), p.Record.Estimate
	stuck := p.Record.Window == 0 && !p.thinking && counted > tokens.SmallestWindow*3/4 &&
		meter.Tokens(estimate) > max(meter.Reported+growth, counted*8/7) && counted <= meter.Reported
	return stuck || meter.Truncated(estimate, counted)
}
