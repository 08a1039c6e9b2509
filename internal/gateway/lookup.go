package gateway

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/wire"
)

const (
	// maxLookupRounds bounds the hidden rounds that one request gets answers in.
	// In the next, the model is told to stop; in the one after, it cannot call.
	maxLookupRounds = 6
	// maxLookups bounds the calls that are answered in one round.
	maxLookups = 4
)

// hiddenTools returns the history tools, if this request is to have them. A
// client that has one of their names keeps them all: its seqs are not ours.
func hiddenTools(mode string, r *wire.Request) []wire.Tool {
	all := history.All()
	if mode == config.ToolsNever || mode == config.ToolsAuto && len(r.Tools.Names) == 0 ||
		r.Constrained && len(r.Tools.Names) == 0 || r.Fields.Get("n") != "" && r.Fields.Get("n") != "1" ||
		slices.ContainsFunc(r.Tools.Names, func(name string) bool { return wire.Hides(all, name) }) {
		return nil
	}
	return all
}

// lookUp answers a round's calls of the history tools. It returns the events
// that the round adds to the session, and whether the model is to be asked again.
func (t *turn) lookUp(ctx context.Context, prompt *session.Prompt, round wire.Round, rounds int) (events []*conversation.Event, more bool) {
	calls := slices.DeleteFunc(slices.Clone(round.Calls), func(c conversation.Call) bool { return !wire.Hides(t.hidden, c.Name) })
	if len(calls) == 0 && rounds == 0 {
		if round.Empty() {
			return nil, false
		}
		return []*conversation.Event{t.replyEvent(conversation.KindMessage)}, false
	}
	// From here on the model and the client remember this reply differently.
	if !round.Empty() {
		events = append(events, conversation.NewEvent(conversation.KindLookup, round.Message))
	}
	for i, call := range calls {
		result := conversation.Content{Role: conversation.Tool, CallID: call.ID, Tool: call.Name, Failed: true}
		switch {
		case rounds >= maxLookupRounds:
			result.Text = "No more history lookups are possible in this turn. Go on with what you have."
		case i >= maxLookups:
			result.Text = "Too many lookups at once. Repeat this one if you still need it."
		default:
			result.Text, result.Failed = t.gateway.history.Run(ctx, history.Caller{
				Session: t.session.ID(), Workspace: t.arrival.workspace, Owner: t.arrival.owner, Personal: t.gateway.Personal, Before: t.view.Revision + 1,
				Tokens: prompt.Allowance(min(len(calls), maxLookups)),
			}, call.Name, call.Arguments)
		}
		events = append(events, conversation.NewEvent(conversation.KindLookup, t.target.Dialect.Write(result)))
	}
	if len(calls) > 0 && len(calls) == len(round.Calls) {
		if rounds <= maxLookupRounds {
			return events, true
		}
		const gaveUp = signature + "The model kept searching its history without answering, so the turn ends here."
		t.out.say(gaveUp, round.Usage)
		events = append(events, conversation.NewEvent(conversation.KindLookup, t.target.Dialect.Write(conversation.Content{Role: conversation.Assistant, Text: gaveUp})))
	}
	return append(events, t.replyEvent(conversation.KindClientOnly)), false
}
