package session

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// A Prompt is a request made to fit. The host commits the plan's edits before
// it sends it.
type Prompt struct {
	Plan compact.Plan
	// Surface is the conversation once the edits are made, and Out what to send.
	Surface conversation.Surface
	Out     wire.Outgoing
	// Record is to be stored with the reply. [Session.Observe] adds its usage.
	Record store.Request

	request Request
	// The rest is what was believed of the model when the prompt was sized.
	believed int // its window
	meter    tokens.Meter
	thinking bool
}

// Prepare plans what must change before r is sent, and may wait for a summary.
// If ctx ends first, the summary goes on, and the next call joins it. While no
// window is known, only what a person asks for is changed.
func (s *Session) Prepare(ctx context.Context, r Request) (*Prompt, error) {
	window := r.Route.Window(ctx)
	r = s.withTools(r, window)
	in, err := s.input(r, window)
	if err != nil {
		return nil, err
	}
	if route, ok := r.Route.(enlarger); ok && route.Enlarge(ctx, in.Budget().Fixed) > window {
		return s.Prepare(ctx, r)
	}
	s.countFirstRequest(ctx, r, &in)
	size := in.Meter.Tokens(in.Estimate())
	plan, fitted := compact.Plan{Revision: in.Revision, Before: size, After: size}, in
	if window == 0 && r.Manual {
		fitted.Window = 2 * max(size, tokens.SmallestWindow) // as if it were half full
	} else if window == 0 && in.Outdate(in.Surface) {
		fitted.Window, fitted.Policy.Auto = in.Surface.Checkpoint().Window, false
	}
	if fitted.Window > 0 {
		if plan, err = s.compactor.Fit(ctx, fitted); err != nil {
			return nil, r.advise(err, in.Meter)
		}
	}
	r = r.reconsiderTools(window, plan)
	in.Tools = r.allTools()
	s.keepTools(r)
	p := newPrompt(r, window, in, plan)
	if window > 0 && r.Policy.Auto {
		s.group.announce(r.Model, p.Plan.Budget)
		// Some servers add the cap to the prompt, and a template adds to even the shortest.
		slack := in.Window / 32
		if r.Indirect && in.Meter == (tokens.Meter{}) { // it is mostly tool schemas, which templates lay out very differently
			slack = max(slack, plan.After/4)
		}
		p.Out.Headroom = max(plan.Budget.Reply, plan.OutputCap-slack)
		if p.Out.Headroom < r.OutputCap {
			p.Out.OutputCap = p.Out.Headroom
		}
	}
	return p, nil
}

// AsIs returns r as it would be sent unprepared.
func (s *Session) AsIs(ctx context.Context, r Request) *Prompt {
	window := r.Route.Window(ctx)
	in := r.input(window, s.knows(r.Model).meter)
	return newPrompt(r, window, in, compact.Plan{Budget: in.Budget()})
}

func newPrompt(r Request, window int, in compact.Input, plan compact.Plan) *Prompt {
	for _, e := range plan.Edits {
		in.Surface = in.Surface.Apply(e)
	}
	return &Prompt{
		Plan: plan, Surface: in.Surface, Out: r.outgoing(in),
		Record: store.Request{
			Seq: in.Revision, Time: time.Now(), Provider: r.Provider, Model: r.Model,
			HistoryTools: len(r.HistoryTools), Window: in.Window, Trigger: plan.Budget.Trigger, Estimate: in.Estimate(),
			Waited: plan.Waited,
		},
		request: r, believed: window, meter: in.Meter, thinking: in.Thinking,
	}
}

// NoteOfPins returns the text that must go with p for the model to see every pin, or "". It is
// for a host that logs the note: old, if not nil, is the one that this text would replace.
func (p *Prompt) NoteOfPins(old *conversation.Event) string {
	r := p.request
	if len(r.Directives.Pins) == 0 {
		return ""
	}
	r.Log.Surface = slices.DeleteFunc(slices.Clone(p.Surface), func(e *conversation.Event) bool { return e == old })
	if note := r.input(p.believed, p.meter).Note(); note != nil {
		return note.Text
	}
	return ""
}

func (r Request) outgoing(in compact.Input) wire.Outgoing {
	out := wire.Outgoing{ClientTools: &r.Shown.ToolList, Tools: r.HistoryTools}
	out.Messages, out.Carried = in.Prompt()
	return out
}

// countFirstRequest asks the server to count a prompt that is near the limit,
// if it has not counted one of this session's yet.
func (s *Session) countFirstRequest(ctx context.Context, r Request, in *compact.Input) {
	k := s.knows(r.Model)
	if k.counted || !r.Policy.Auto {
		return
	}
	if size := in.Estimate(); nearWindow(size, in.Window) && size < in.Window*3/2 {
		if counted, ok := r.Route.Count(ctx, r.outgoing(*in)); ok && s.calibrate(&k, size, counted) {
			s.learn(k)
			in.Meter = k.meter
		}
	}
}

// Anticipate starts a summary if the step after r's last reply is likely to need one.
func (s *Session) Anticipate(ctx context.Context, r Request) error {
	window := r.Route.Window(ctx)
	in, err := s.input(s.withTools(r, window), window)
	if err == nil && in.Window > 0 {
		s.compactor.Anticipate(in)
	}
	return err
}

// Count returns the size that r would have when sent. It asks no model to write.
func (s *Session) Count(ctx context.Context, r Request) int {
	window := r.Route.Window(ctx)
	r = s.withTools(r, window)
	in := r.input(window, s.knows(r.Model).meter)
	size, counted := r.Route.Count(ctx, r.outgoing(in))
	if !counted {
		size = in.Meter.Tokens(in.Estimate())
	}
	// Past the trigger, a conversation would be compacted before it was sent.
	if b := in.Budget(); in.Window > 0 && r.Policy.Auto && size >= b.Trigger && in.Surface.Unanswered() > 0 {
		return b.Fixed + b.Target
	}
	return size
}

// Tokens converts an estimate into a model's tokens.
func (s *Session) Tokens(model string, estimate int) int {
	return s.knows(model).meter.Tokens(estimate)
}
