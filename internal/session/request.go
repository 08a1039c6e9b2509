package session

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/shorten"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// A Route is a host's way to the model that a conversation is held with.
type Route interface {
	// Window returns the model's context window, or 0 if that is unknown.
	Window(ctx context.Context) int
	// Recheck is like Window, but asks the server again if it can.
	Recheck(ctx context.Context) int
	// Lower records a window that the server has shown, by the named sign.
	Lower(window int, sign string)
	// Count returns the server's own count of a prompt, if it gives one.
	Count(ctx context.Context, out wire.Outgoing) (size int, ok bool)
	// Summariser returns the model, if any, that writes handoffs for requests
	// with the given tools, and whether a turn must wait while it does.
	Summariser(p compact.Policy, clientTools *wire.ToolList, tools []wire.Tool) (model compact.Model, exclusive bool, err error)
	// Respell returns a message with its content shortened, as the host will send it.
	Respell(original *conversation.Message, short conversation.Content) *conversation.Message
}

// An enlarger is a Route whose server can be asked for a larger window.
type enlarger interface {
	// Enlarge asks for one if a fixed prompt needs it, and returns the window, or 0.
	Enlarge(ctx context.Context, fixed int) int
}

// An Envelope is what a request carries besides the conversation.
type Envelope struct {
	Provider, Model string
	// System is the estimated size of the client's system text.
	System int
	// Declared is the client's tools, and Shown what the model gets of them.
	// [Group.ShowTools] chooses that.
	Declared wire.ToolList
	Shown    shorten.List
	// ToolChoice is the client's raw choice of a tool, if it makes one.
	ToolChoice string
	// HistoryTools are added to the client's. [Envelope.Offer] chooses them.
	HistoryTools []wire.Tool
	// OutputCap is the client's limit on the reply, or 0.
	OutputCap int
	// Thinking is set if the client asks for reasoning.
	Thinking bool
}

// EnvelopeOf describes a parsed request, without history tools.
func EnvelopeOf(provider string, r *wire.Request) Envelope {
	return Envelope{
		Provider: provider, Model: r.Model, System: r.SystemTokens(),
		Declared: *r.Tools, Shown: shorten.Whole(r.Tools), ToolChoice: r.Fields.Get("tool_choice"),
		OutputCap: r.OutputCap, Thinking: r.Thinking,
	}
}

// allTools returns the estimated size of the client's tools and ours.
func (e Envelope) allTools() int { return e.Shown.Tokens + sizeOf(e.HistoryTools) }

func sizeOf(tools []wire.Tool) (size int) {
	for _, tool := range tools {
		size += tool.Tokens
	}
	return size
}

// A Request is a conversation as it stands, about to be sent to a model.
type Request struct {
	Envelope
	Route  Route
	Policy compact.Policy
	// Tools, if not zero, has the session choose what is shown of the client's
	// tools, for a host that can still change them once the request is prepared.
	Tools shorten.Policy
	// Remedy, if not nil, says how to give the server a larger window.
	Remedy func() string
	// Log is the session's log. Its Standing is ignored.
	Log conversation.Snapshot
	// Transcript is the client's history as it spells it now, from which
	// standing instructions are carried past a handoff. It is nil for a host that
	// puts shadowed instructions back by itself.
	Transcript []*conversation.Event
	// Predecessors are those that [LoadPredecessors] finds.
	Predecessors []document.Predecessor
	// Directives are those that the store has for the session now.
	Directives conversation.Directives
	// Manual asks for a handoff now, due or not, and Focus says what its summary must keep.
	Manual bool
	Focus  string
	// AddsTools has the session choose the HistoryTools, for a host that can
	// still add them once the request is prepared.
	AddsTools bool
	// Shell is set if the agent's shell, if it has one, can search the history.
	Shell bool
	// SelfHosted is set if the server may cut a long prompt in silence.
	SelfHosted bool
	// Indirect is set if the host cannot ask the server anything, so that the
	// window may be a mere assumption and a first prompt cannot be counted.
	Indirect bool
	// Usable, if not nil, returns how much of a window the host lets this input
	// and its reply take.
	Usable func(window int, in compact.Input) int
}

// input describes r to the engine, without a model.
func (r Request) input(window int, meter tokens.Meter) compact.Input {
	in := compact.Input{
		Snapshot: r.Log, Directives: r.Directives, Predecessors: r.Predecessors, Policy: r.Policy, Window: window, OutputCap: r.OutputCap, Meter: meter, Manual: r.Manual, Focus: r.Focus,
		System: r.System, Tools: r.allTools(), Shell: r.Shell, Readable: len(r.HistoryTools) > 0,
		Thinking: r.Thinking || slices.ContainsFunc(r.Log.History, thinks),
	}
	if r.Transcript != nil {
		logged, live := conversation.SplitLive(r.Transcript)
		in.Surface, in.Live = in.Surface.Respelt(logged), live
		in.Standing = in.Surface.Standing(logged)
	} else {
		in.Standing = conversation.StandingIn(slices.DeleteFunc(slices.Clone(in.Surface), (*conversation.Event).IsEdit))
	}
	if r.Usable != nil {
		in.Window = r.Usable(window, in)
	}
	in.PinNote = in.NoteOfPins()
	return in
}

func thinks(e *conversation.Event) bool {
	return e.Role == conversation.Assistant && (e.Reasoning != "" || strings.HasPrefix(e.Text, "<think>"))
}

// input describes r to the engine, with all that the session has learnt.
func (s *Session) input(r Request, window int) (in compact.Input, err error) {
	in = r.input(window, s.knows(r.Model).meter)
	in.Respell = r.Route.Respell
	in.Model, in.Exclusive, err = r.Route.Summariser(r.Policy, &r.Shown.ToolList, r.HistoryTools)
	if r.Shown.Cut() > 0 {
		in.FullDescription = r.Shown.Full
	}
	return in, err
}
