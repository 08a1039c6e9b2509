// Package importer reads conversations that were saved as files, and copies
// them into the store. Files are streamed, so their size does not matter.
package importer

import (
	"context"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A Conversation is what one file holds.
type Conversation struct {
	// Dialect and Request give the model, system text and tools.
	Dialect wire.Dialect
	Request *wire.Request
	// Events are numbered.
	Events []*conversation.Event
	// Warnings are for the user, and hold no conversation text.
	Warnings []string
}

// Read reads a file of any known format into memory.
func Read(path string) (*Conversation, error) {
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.close()
	var events []*conversation.Event
	t, err := f.read(context.Background(), func(e *conversation.Event) error {
		events = append(events, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Conversation{Dialect: t.dialect, Request: t.request, Events: events, Warnings: t.warnings}, nil
}
