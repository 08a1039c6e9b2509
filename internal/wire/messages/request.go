// Package messages is the Anthropic Messages dialect.
package messages

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Name is the dialect's name in settings and in the store.
const Name = "messages"

// Dialect implements wire.Dialect.
type Dialect struct{}

// Name implements wire.Dialect.
func (Dialect) Name() string { return Name }

// Path implements wire.Dialect.
func (Dialect) Path() string { return "/v1/messages" }

// StreamType implements wire.Dialect.
func (Dialect) StreamType() string { return wire.EventStream }

// Authorize implements wire.Dialect.
func (Dialect) Authorize(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

// ErrorBody implements wire.Dialect.
func (Dialect) ErrorBody(status int, code, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s,"code":%s}}`, errorType(status), wire.Marshal(message), wire.Marshal(code))
}

func errorType(status int) string {
	const statusOverloaded = 529
	switch status {
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusForbidden:
		return "permission_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusRequestEntityTooLarge:
		return "request_too_large"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case statusOverloaded:
		return "overloaded_error"
	}
	if status >= http.StatusInternalServerError {
		return "api_error"
	}
	return "invalid_request_error"
}

// Parse implements wire.Dialect.
func (Dialect) Parse(body string, memo *wire.Memo) (*wire.Request, error) {
	r, entries, err := wire.Layout{List: "messages", Read: readEntry, System: "system"}.Split(body, memo)
	if err != nil {
		return nil, err
	}
	if entries == nil {
		return nil, wire.Explain(body, errors.New(`"messages" must be an array`))
	}
	for _, entry := range entries {
		r.Messages = append(r.Messages, entry.Messages...)
		if len(entry.Messages) > 1 {
			r.Compound = append(r.Compound, entry)
		}
	}
	r.OutputCap = r.Fields.Count("max_tokens")
	r.Thinking = asksForThinking(r.Fields)
	prefilled := len(r.Messages) > 0 && r.Messages[len(r.Messages)-1].Role == conversation.Assistant
	r.Constrained = prefilled || len(constraints(r.Fields)) > 0 || r.Fields.Object("tool_choice").Text("type") == "none"
	r.SessionHint = sessionHint(r.Fields.Object("metadata").Text("user_id"))
	return r, nil
}

// sessionHint finds the session in a user id, which Claude Code writes as a
// JSON object, or as "user_…_account_…_session_…".
func sessionHint(user string) string {
	_, suffix, _ := strings.Cut(user, "_session_")
	return cmp.Or(wire.Members(user).Text("session_id"), suffix, user)
}

// Blank implements wire.Dialect.
func (Dialect) Blank(model string) *wire.Request { return wire.Blank(model, "messages") }

// Envelope implements wire.Dialect. A body without max_tokens is no request.
func (Dialect) Envelope(r *wire.Request) string {
	return r.Fields.Only("model", "max_tokens", "system", "messages", "tools").String()
}

// Encode implements wire.Dialect.
func (Dialect) Encode(r *wire.Request, out wire.Outgoing) wire.Body {
	fields := r.Fields
	if out.Summary {
		fields = unconstrained(fields).With("stream", "true")
	}
	fields = wire.WithTools(fields, r, out, `{"name":%s,"description":%s,"input_schema":%s}`, `{"type":"none"}`)
	if out.NoThinking {
		fields = withoutThinking(fields, out)
	} else if out.LowEffort {
		fields = withLowEffort(fields)
	}
	if out.OutputCap > 0 {
		fields = withCap(fields, out)
	}
	// System text of ours cannot open the list. Nor can what a handoff has left
	// there, which a template's server caches best if it comes before the handoff.
	for len(out.Messages) > 0 && out.Messages[0].Role == conversation.System && (out.Messages[0].Dialect != Name || out.SelfHosted && out.Carried > 0) {
		fields = fields.With("system", wire.Array(append(textType.Parts(fields.Get("system")), textType.Part(out.Messages[0].Text))...))
		out.Messages, out.Carried = out.Messages[1:], out.Carried-1
	}
	events := outgoing(out, r.StaleReplies)
	placeMarkers(events, r, out)
	return fields.Splice("messages", joinEntries(events, r.Compound))
}
