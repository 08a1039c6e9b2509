package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/upstream"
)

// A model implements compact.Model through DSH's llm service.
type model struct {
	*sidecar
	// subject is the session that is summarised. A brief is made in none, so its session is empty.
	subject, session string
	route            route
	// effort, if not empty, is the reasoning effort to ask for.
	effort string
	// separate is set if the route is not the conversation's. Only its name is
	// known until Route has asked the bundle.
	separate bool
}

func (m *model) Route(ctx context.Context) compact.Route {
	r := compact.Route{Provider: m.route.Provider, Model: m.route.Model, Separate: m.separate}
	if m.separate {
		_ = m.bundle.call(ctx, "route", m.route.name(), &m.route) // a route that DSH lacks fails again in Complete
		r.Window = m.route.usable(m.servers.window(m.route), 0)
	}
	return r
}

type completeParams struct {
	Subject  string `json:"subject"`
	Session  string `json:"session,omitempty"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Replay asks for the conversation's system text, tools and controls.
	Replay    bool   `json:"replay"`
	Messages  []part `json:"messages"`
	MaxTokens int    `json:"maxTokens"`
	// Effort, if not empty, replaces the reasoning effort.
	Effort string `json:"effort,omitempty"`
}

// A part is one message of a summary request: that of a logged event, with Text
// in place of its own if given, or else a new user message.
type part struct {
	Seq  *conversation.Seq `json:"seq,omitempty"`
	Text string            `json:"text,omitempty"`
	// Suffix is added to the end of the message.
	Suffix string `json:"suffix,omitempty"`
}

type completeResult struct {
	Text string `json:"text"`
	// Blocks is the type of each block of the reply.
	Blocks []string `json:"blocks"`
	Usage  usage    `json:"usage"`
	// Finish is DSH's kind of finish, or empty if the stream ended without one.
	Finish   string   `json:"finish"`
	Failure  failure  `json:"failure"`
	Controls []string `json:"controls"`
}

// usage is as DSH counts it: its input leaves out what the cache read or wrote.
type usage struct {
	Input      int `json:"inputTokens"`
	Output     int `json:"outputTokens"`
	CacheRead  int `json:"cacheReadTokens"`
	CacheWrite int `json:"cacheWriteTokens"`
}

func (u usage) total() compact.Usage {
	return compact.Usage{Prompt: u.Input + u.CacheRead + u.CacheWrite, Cached: u.CacheRead, Output: u.Output}
}

type failure struct {
	Code string `json:"code"`
	// Message is the server's, and may quote the conversation.
	Message    string  `json:"message"`
	RetryAfter float64 `json:"providerRetryAfterMs"`
}

// overflow knows more servers' wordings than DSH does.
func (f failure) overflow() (upstream.Overflow, bool) {
	o, ok := upstream.ParseOverflow([]byte(f.Message))
	return o, ok || f.Code == "CONTEXT_WINDOW_EXCEEDED"
}

func (m *model) Complete(ctx context.Context, call compact.Call) (compact.Reply, error) {
	p := completeParams{
		Subject: m.subject, Session: m.session, Provider: m.route.Provider, Model: m.route.Model,
		Replay: call.Replay != nil, Messages: parts(call), MaxTokens: call.MaxTokens, Effort: m.effort,
	}
	if call.NoThinking && m.route.canStopThinking() {
		p.Effort = effortOff
	}
	var result completeResult
	err := m.servers.at(m.route.URL).Summary(ctx, call.Demand, func(ctx context.Context) error {
		result = completeResult{}
		return m.bundle.call(ctx, "complete", p, &result)
	})
	if err != nil {
		return compact.Reply{}, err
	}
	reply := compact.Reply{
		Content: conversation.Content{Role: conversation.Assistant, Text: result.Text},
		Capped:  result.Finish == "max-tokens", Usage: result.Usage.total(), Controls: result.Controls,
	}
	if slices.Contains(result.Blocks, "tool-call") {
		reply.Calls = make([]conversation.Call, 1) // which call it was does not matter
	}
	if slices.Contains(result.Blocks, "image") {
		reply.Images = 1
	}
	return reply, m.outcome(result)
}

func (m *model) outcome(r completeResult) error {
	overflow, overflowed := r.Failure.overflow()
	switch {
	case r.Finish == "":
		return &compact.TransientError{Err: compact.ErrStream}
	case r.Finish == "aborted":
		return context.Canceled
	case r.Finish != "error":
		return nil
	case overflowed:
		if overflow.Window > 0 {
			m.servers.learn(m.route, overflow.Window)
		}
		return compact.ErrOverflow
	case slices.Contains([]string{"EMPTY_RESPONSE", "RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT"}, r.Failure.Code): // those that DSH retries
		return &compact.TransientError{Err: errors.New(r.Failure.Code), Wait: time.Duration(r.Failure.RetryAfter * float64(time.Millisecond))}
	}
	return fmt.Errorf("DSH refused the call: %s", r.Failure.Code)
}

// causes words the faults of a summary for the person who waited for it.
var causes = map[document.Fault]string{
	document.ErrEmpty:     "the model's reply was empty",
	document.ErrToolCall:  "the model called a tool instead of writing a summary",
	document.ErrStructure: "the model's reply did not have the headings of a summary",
	document.ErrAllNone:   "the model left every section of the summary empty",
	document.ErrNoState:   "the model's summary did not say where the work stands",
	compact.ErrEmptyInput: "there was nothing to summarise",
	compact.ErrCapStop:    "the model's summary was cut off at its limit",
	compact.ErrImage:      "the model replied with an image",
	compact.ErrStream:     "the model's reply broke off",
	compact.ErrTimeout:    "the model took too long",
}

// explain gives the cause of a failed summary or brief. It quotes no conversation.
func explain(err error) string {
	cause := err.Error()
	if fault, ok := errors.AsType[document.Fault](err); ok {
		cause = cmp.Or(causes[fault], cause)
	} else if _, ok := errors.AsType[*compact.TransientError](err); ok {
		cause = "the model's server failed with " + cause
	}
	return cause + " (" + compact.Code(err) + ")"
}

func parts(call compact.Call) []part {
	if call.Replay == nil || len(call.Replay.Surface) == 0 {
		return []part{{Text: call.Instruction}}
	}
	surface := call.Replay.Surface
	list := make([]part, len(surface))
	for i, e := range surface {
		switch planned := e.IsEdit() && e.Seq == 0; {
		case !planned:
			list[i].Seq = &e.Seq
		case e.Kind == conversation.KindExcerpt:
			list[i] = part{Seq: &e.Replaces.First, Text: e.Text}
		default:
			list[i].Text = e.Text
		}
	}
	if surface[len(surface)-1].Role == conversation.Assistant {
		return append(list, part{Text: call.Instruction})
	}
	list[len(list)-1].Suffix = "\n\n" + call.Instruction
	return list
}
