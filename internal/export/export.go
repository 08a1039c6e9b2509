// Package export turns a stored session back into a request body.
package export

import (
	"context"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// Session returns the client's messages, whole, under the session's latest
// model, system text and tools.
func Session(ctx context.Context, st *store.Store, id string) ([]byte, error) {
	events, err := st.Events(ctx, id)
	if err != nil {
		return nil, err
	}
	envelope, err := st.Envelope(ctx, id)
	if err != nil {
		return nil, err
	}
	d, request, err := Open(envelope)
	if err != nil {
		return nil, err
	}
	var out wire.Outgoing
	for _, e := range conversation.NewLog(events).Transcript() {
		out.Messages = append(out.Messages, In(d, e.Message))
	}
	return []byte(d.Encode(request, out).String()), nil
}

// Open parses a stored envelope. A session without one is treated as Chat Completions.
func Open(envelope *store.Envelope) (wire.Dialect, *wire.Request, error) {
	if envelope == nil {
		return chat.Dialect{}, chat.Dialect{}.Blank(""), nil
	}
	d, err := dialects.Named(envelope.Dialect)
	if err != nil {
		return nil, nil, err
	}
	request, err := d.Parse(envelope.Body, nil)
	return d, request, err
}

// In converts m to the dialect d. It returns m itself if m is in that dialect.
func In(d wire.Dialect, m *conversation.Message) *conversation.Message {
	if m.Dialect == d.Name() {
		return m
	}
	return d.Write(m.Content)
}
