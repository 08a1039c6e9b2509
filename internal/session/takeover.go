package session

import (
	"context"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/store"
)

// BriefAnother writes the continuation prompt with which another agent takes a stored session
// over. A person has asked for that, so it is mechanical if the model writes no valid summary.
func (g *Group) BriefAnother(ctx context.Context, st *store.Store, id string, p relay.Policy, to Successor, model compact.Model, demand *compact.Demand) (*conversation.Message, error) {
	in, err := LoadBrief(ctx, st, id)
	if err != nil {
		return nil, err
	}
	to.OwnLog = true
	to.describe(&in)
	// The successor has the pins itself. In its prompt they could not be unpinned.
	in.Limits.Fixed, in.Pins = in.Limits.Fixed+document.PinSize(in.Pins...), nil
	in.Reason, in.Model, in.Demand, in.MustFit = "another agent was asked to take over", model, demand, true
	brief, err := p.Brief(ctx, in)
	g.Report("brief", id, brief.Attempt)
	if err != nil && ctx.Err() == nil {
		g.Log.Warn("the continuation prompt has no new summary", "session", id, "error", err)
		in.Model = nil
		brief, err = p.Brief(ctx, in)
	}
	return conversation.Plain(conversation.Content{Role: conversation.User, Text: brief.Prompt}), err
}
