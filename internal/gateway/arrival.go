package gateway

import (
	"cmp"
	"log/slog"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// An arrival is a client's request, on its way into a session.
type arrival struct {
	caller
	dialect wire.Dialect
	request *wire.Request
	// history is the request's messages, with declared live context marked.
	history  []*conversation.Message
	store    *store.Store
	sessions *sessions
	// redactions are those that the request was masked with.
	redactions *store.Redactions
	log        *slog.Logger
	// launched names the agent that the gateway was started for, if any.
	launched string

	// owner is the credential, unless that is an alias. It is set by find, as is
	// newCredential, which means that the key may replace a known one.
	owner         string
	newCredential bool
}

func (g *Gateway) newArrival(who caller, d wire.Dialect, request *wire.Request) *arrival {
	history := conversation.MarkLive(request.Messages)
	return &arrival{caller: who, dialect: d, request: request, history: history, store: g.Store, sessions: g.sessions, log: g.Log, launched: g.Agent}
}

// agent names the program that sent the request, or is empty.
func (a *arrival) agent() string {
	return cmp.Or(a.introduced(), clients.Identify(a.userAgent), a.launched)
}

// introduced names the agent that the request's system text shows, or is empty.
func (a *arrival) introduced() string {
	var texts []string
	for _, m := range a.request.System {
		texts = append(texts, m.Text)
	}
	return clients.Identify(texts...)
}

// session returns a live session that is masked as the request is.
func (a *arrival) session(id string) *live {
	s := a.sessions.get(id)
	s.redact(a.redactions)
	return s
}
