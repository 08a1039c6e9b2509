package route

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	Target
	// Separate is set if the target is not the conversation's own.
	Separate bool
	// Purpose is the value of PurposeHeader.
	Purpose string
}

// Summariser returns the model that writes handoffs under a policy, or nil if
// there is none. Own may be the zero Target.
func (t Table) Summariser(p compact.Policy, own Target) (*Model, error) {
	if p.SummarizationModel != "" {
		target, err := t.Separate(p.SummarizationProvider, p.SummarizationModel, own)
		return &Model{Target: target, Separate: true, Purpose: "compaction"}, err
	}
	if own.Server == nil {
		return nil, nil
	}
	return &Model{Target: own, Purpose: "compaction"}, nil
}

// Briefer returns the model that writes a relay's brief: the configured one, or
// else own's, with none of the conversation's controls.
func (t Table) Briefer(p relay.Policy, own Target) (*Model, error) {
	m := &Model{Target: own, Separate: true, Purpose: "brief"}
	if p.Summary.Model == "" {
		return m, nil
	}
	var err error
	m.Target, err = t.Separate(p.Summary.Provider, p.Summary.Model, own)
	return m, err
}

// Route implements compact.Model.
func (m *Model) Route(ctx context.Context) compact.Route {
	r := compact.Route{Provider: m.Server.Name(), Model: m.Request.Model, Separate: m.Separate}
	if m.Separate {
		r.Window = m.Server.Window(ctx, r.Model, m.Header).Tokens
	}
	return r
}

// Complete implements compact.Model.
func (m *Model) Complete(ctx context.Context, call compact.Call) (compact.Reply, error) {
	var reply compact.Reply
	request := m.Dialect.Blank(m.Request.Model)
	out := wire.Outgoing{Summary: true, OutputCap: call.MaxTokens, Headroom: call.Headroom, NoThinking: call.NoThinking, SelfHosted: m.Server.SelfHosted()}
	if call.Replay != nil {
		request, out.Tools = m.Request, m.Tools
		out.Messages, out.Carried = call.Replay.Prompt()
		reply.Controls, reply.Dropped = m.Dialect.Controls(request)
	}
	out.Messages = append(out.Messages, conversation.Plain(conversation.Content{Role: conversation.User, Text: call.Instruction}))
	body := m.Dialect.Encode(request, out)
	header := m.Header.Clone()
	header.Set(PurposeHeader, m.Purpose)
	header.Del("Idempotency-Key") // it names the client's request, not this one

	var round wire.Round
	err := m.Server.Summary(ctx, call.Awaited, func(ctx context.Context) error {
		resp, err := m.Server.Post(ctx, m.Path, header, body...)
		if err != nil {
			return &compact.TransientError{Err: err}
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return m.failure(ReadRefusal(resp))
		}
		round, err = wire.ReadRound(resp, m.Dialect.NewAnswer(request, nil), func(string) {})
		if refusal := AsRefusal(err); refusal != nil {
			return m.failure(refusal)
		} else if err != nil {
			return &compact.TransientError{Err: compact.ErrStream}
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
	if overflow, ok := upstream.ParseOverflow(r.Body); ok {
		if overflow.Window > 0 {
			m.Server.Learn(m.Request.Model, upstream.Window{Tokens: overflow.Window, Source: "overflow error"})
		}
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

// A Refusal is a server's own error. Its body may quote the conversation, so
// it is no part of the error's text.
type Refusal struct {
	// Status is 200 if the error came in place of a reply.
	Status int
	Header http.Header
	Body   []byte
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the server answered with an error (HTTP %d)", r.Status)
}

// ReadRefusal reads a response whose status is not 200.
func ReadRefusal(resp *http.Response) *Refusal {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // what did arrive is the best there is
	return &Refusal{Status: resp.StatusCode, Header: resp.Header, Body: body}
}

// AsRefusal returns the server's error in err, or nil if it holds none.
func AsRefusal(err error) *Refusal {
	if inStream, ok := errors.AsType[*wire.StreamError](err); ok {
		return &Refusal{Status: http.StatusOK, Body: []byte(inStream.Body)}
	}
	refusal, _ := errors.AsType[*Refusal](err)
	return refusal
}
