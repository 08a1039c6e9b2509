package sidecar

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

// An envelope is what a session's requests carry besides their messages.
type envelope struct {
	route route
	// system and tools are estimated sizes.
	system, tools int
	historyTools  int
	// characters counts those of the system text and the tools.
	characters int
	// unsaved is the envelope as a Chat Completions body, until the store has it.
	unsaved *store.Envelope
}

type describeParams struct {
	Route  route        `json:"route"`
	System string       `json:"system"`
	Tools  []toolSchema `json:"tools"`
}

type describeResult struct {
	// Withheld names the history tools that the window has no room for.
	Withheld []string `json:"withheld"`
}

// describe sets a session's envelope. The choice of tools depends on nothing
// else, so the list changes only when the cached prefix is lost anyway.
func (sc *sidecar) describe(_ context.Context, s *session, p describeParams) (result describeResult, _ error) {
	e := envelope{route: p.Route, system: tokens.PerMessage + tokens.Estimate(p.System), characters: utf8.RuneCountInString(p.System)}
	room := p.Route.usable(sc.servers.window(p.Route), 0) - e.system
	for _, tool := range p.Tools {
		if !lookup.Is(tool.Name) {
			room -= tool.tokens()
		}
	}
	var sent []string
	for _, tool := range p.Tools {
		named := func(t wire.Tool) bool { return t.Name == tool.Name }
		ours := slices.ContainsFunc(history.All(), named)
		if ours && !slices.ContainsFunc(history.Offered(room), named) {
			result.Withheld = append(result.Withheld, tool.Name)
			continue
		}
		if ours {
			e.historyTools++
		}
		e.tools += tool.tokens()
		schema := wire.Marshal(tool)
		e.characters += utf8.RuneCountInString(schema)
		sent = append(sent, `{"type":"function","function":`+schema+"}")
	}
	body := wire.Members(wire.Marshal(map[string]any{
		"model":    p.Route.Model,
		"messages": []map[string]string{{"role": "system", "content": p.System}},
	}))
	if len(sent) > 0 {
		body = body.With("tools", wire.Array(sent...))
	}
	e.unsaved = &store.Envelope{Dialect: chat.Dialect{}.Name(), Body: body.String()}
	if p.Route.name() != (routeName{s.sent.Provider, s.sent.Model}) {
		s.meter = tokens.Meter{} // another model, another tokenizer
	}
	s.envelope = e
	return result, nil
}

func (t toolSchema) tokens() int { return tokens.Tool(t.Name, t.Description, string(t.Parameters)) }
