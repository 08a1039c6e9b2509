// Package importer reads conversations that were saved as files.
package importer

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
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

// Read reads a Chat Completions request body.
func Read(path string) (*Conversation, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	body, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), wire.MaxBody))
	if err != nil {
		return nil, err
	}
	c := &Conversation{Dialect: chat.Dialect{}}
	if c.Request, err = c.Dialect.Parse(string(body), nil); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, m := range c.Request.Messages {
		c.Events = append(c.Events, conversation.NewEvent(conversation.KindMessage, m))
	}
	new(conversation.Log).Number(c.Events...)
	return c, nil
}
