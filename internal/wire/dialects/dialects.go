// Package dialects lists the dialects, for code that meets them by name.
package dialects

import (
	"fmt"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/dsh"
	"github.com/handoff/handoff/internal/wire/messages"
	"github.com/handoff/handoff/internal/wire/ollama"
	"github.com/handoff/handoff/internal/wire/responses"
)

// All returns the dialects that the gateway speaks.
func All() []wire.Dialect {
	return []wire.Dialect{chat.Dialect{}, messages.Dialect{}, responses.Dialect{}, ollama.Dialect{}}
}

// Named returns one of All.
func Named(name string) (wire.Dialect, error) {
	for _, d := range All() {
		if d.Name() == name {
			return d, nil
		}
	}
	return nil, fmt.Errorf("this version of Handoff does not speak the %q dialect", name)
}

// Read reads a stored message.
func Read(dialect, raw string) (*conversation.Message, error) {
	if dialect == dsh.Name {
		return dsh.Read(raw)
	}
	d, err := Named(dialect)
	if err != nil {
		return nil, err
	}
	return d.Read(raw)
}
