package route

import (
	"context"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// An Offline route is that of a saved conversation, which goes to no server.
// Only a separate model can write for it. It implements session.Route.
type Offline struct {
	Target
	window int
}

// Offline returns the route of a conversation that is to fit a window, in a dialect.
func (t Table) Offline(d wire.Dialect, window int) Offline {
	return Offline{Target{Dialect: d, table: t}, window}
}

// Window returns the window that was given.
func (o Offline) Window(context.Context) int { return o.window }

// Recheck returns the same as Window.
func (o Offline) Recheck(context.Context) int { return o.window }

// Lower does nothing.
func (Offline) Lower(int, string) {}

// Count has no server to ask.
func (Offline) Count(context.Context, wire.Outgoing) (int, bool) { return 0, false }

// Respell shortens a message, which may have been saved in another dialect.
func (o Offline) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	return o.Dialect.Respell(wire.Spelled(o.Dialect, original), short)
}
