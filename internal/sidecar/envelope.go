package sidecar

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

// An envelope is what a session's requests carry besides their messages.
type envelope struct {
	session.Envelope
	route route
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

// describe sets a session's envelope.
func (sc *sidecar) describe(_ context.Context, s *mirror, p describeParams) (result describeResult, _ error) {
	e := envelope{route: p.Route, characters: utf8.RuneCountInString(p.System), Envelope: session.Envelope{
		Provider: p.Route.Provider, Model: p.Route.Model, OutputCap: p.Route.OutputCap, Thinking: p.Route.thinking(),
		System: tokens.PerMessage + tokens.Estimate(p.System),
	}}
	for _, tool := range p.Tools {
		if !wire.Hides(history.All(), tool.Name) {
			e.Tools += tokens.Tool(tool.Name, tool.Description, string(tool.Parameters))
		}
	}
	offered := e.Offer(p.Route.usable(sc.servers.window(p.Route), 0), s.log.Transcript())
	var sent []string
	for _, tool := range p.Tools {
		if i := slices.IndexFunc(offered, func(t wire.Tool) bool { return t.Name == tool.Name }); i >= 0 {
			e.HistoryTools = append(e.HistoryTools, offered[i])
		} else if wire.Hides(history.All(), tool.Name) {
			result.Withheld = append(result.Withheld, tool.Name)
			continue
		}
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
	s.envelope = e
	return result, nil
}
