package route

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
)

// PurposeHeader marks the calls that Handoff makes for itself.
const PurposeHeader = "X-Handoff-Purpose"

// A Model implements compact.Model over HTTP.
type Model struct {
	target Target
	// clientTools and tools are as in the conversation's own [wire.Outgoing].
	clientTools *wire.ToolList
	tools       []wire.Tool
	// separate is set if the target is not the conversation's own.
	separate bool
	purpose  string
}

// Summariser returns the model that writes handoffs under a policy, or nil if
// there is none. It is exclusive if it shares a local server with t.
func (t Target) Summariser(p compact.Policy, clientTools *wire.ToolList, tools []wire.Tool) (_ compact.Model, exclusive bool, err error) {
	m := &Model{target: t, clientTools: clientTools, tools: tools, purpose: "compaction"}
	if p.SummarizationModel != "" {
		m.separate = true
		m.target, err = t.separate(p.SummarizationProvider, p.SummarizationModel)
	}
	if err != nil || m.target.Upstream == nil {
		return nil, false, err
	}
	return m, m.target.Upstream == t.Upstream && t.Upstream.Local(), nil
}

// Briefer returns the model that writes a relay's brief: the configured one, or
// else t's, with only the controls that [wire.Bare] keeps.
func (t Target) Briefer(p relay.Policy) (_ compact.Model, err error) {
	m := &Model{target: t, separate: true, purpose: "brief"}
	if p.Summary.Model != "" {
		m.target, err = t.separate(p.Summary.Provider, p.Summary.Model)
	}
	return m, err
}

// Route implements compact.Model.
func (m *Model) Route(ctx context.Context) compact.Route {
	r := compact.Route{Provider: m.target.Upstream.Name(), Model: m.target.Request.Model, Separate: m.separate}
	if m.separate {
		r.Window = m.target.Window(ctx)
	}
	return r
}

// Complete implements compact.Model.
func (m *Model) Complete(ctx context.Context, call compact.Call) (compact.Reply, error) {
	var reply compact.Reply
	t := m.target
	out := wire.Outgoing{Summary: true, OutputCap: call.MaxTokens, Headroom: call.Headroom, NoThinking: call.NoThinking}
	if call.Replay != nil {
		out.ClientTools, out.Tools = m.clientTools, m.tools
		out.Messages, out.Carried = call.Replay.Prompt()
		reply.Controls, reply.Dropped = t.Dialect.Controls(t.Request)
	} else {
		t.Request = wire.Bare(t.Dialect, t.Request)
	}
	out.Messages = append(out.Messages, conversation.Plain(conversation.Content{Role: conversation.User, Text: call.Instruction}))
	t.Header = t.Header.Clone()
	t.Header.Set(PurposeHeader, m.purpose)
	t.Header.Del("Idempotency-Key") // it names the client's request, not this one

	var round wire.Round
	err := t.Upstream.Summary(ctx, call.Demand, func(ctx context.Context) (err error) {
		answered := false
		round, err = t.ask(ctx, out, func(resp *http.Response) (wire.Round, error) {
			answered = true
			return wire.ReadRound(resp, t.Dialect.NewAnswer(t.Request, nil), wire.Limit{Tokens: call.MaxTokens}, func(string) {})
		})
		switch refusal := AsRefusal(err); {
		case refusal != nil:
			return m.failure(refusal)
		case errors.Is(err, wire.ErrReplyTooLarge):
			return err
		case err != nil && answered:
			return &compact.TransientError{Err: compact.ErrStream}
		case err != nil:
			return &compact.TransientError{Err: err}
		}
		return nil
	})
	if err == nil {
		// Some servers say "completed" of a reply that the cap cut short.
		reply.Content, reply.Usage, reply.Capped = round.Content, round.Usage, round.Capped || round.Usage.Output == call.MaxTokens
	}
	return reply, err
}

func (m *Model) failure(r *Refusal) error {
	if overflow, ok := upstream.ParseRefusal(r.Status, r.Body); ok {
		m.target.Lower(overflow.Window, "overflow error")
		return compact.ErrOverflow
	}
	if r.Status == http.StatusOK {
		return &compact.TransientError{Err: compact.ErrStream}
	}
	if wait, ok := upstream.Retryable(r.Status, r.Header); ok {
		return &compact.TransientError{Err: r, Wait: wait}
	}
	return r
}
