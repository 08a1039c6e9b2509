package sidecar

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/shorten"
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
	Settings settings     `json:"settings"`
	Route    route        `json:"route"`
	System   string       `json:"system"`
	Tools    []toolSchema `json:"tools"`
	// Sent is set if the tools are those of an earlier request, and so may be short already.
	Sent bool `json:"sent"`
}

type describeResult struct {
	// Withheld names the tools to leave out: those that the user has dropped, and
	// the history tools that the window has no room for.
	Withheld []string `json:"withheld"`
	// Shortened holds the tools to send in place of those of their names.
	Shortened []jsontext.Value `json:"shortened"`
}

// describe sets a session's envelope.
func (sc *sidecar) describe(_ context.Context, s *mirror, p describeParams) (result describeResult, _ error) {
	cfg, err := p.Settings.parse()
	if err != nil {
		return result, refusal{err}
	}
	_, faults := p.Settings.sound()
	for _, fault := range faults {
		sc.group.WarnOnce(p.Route.Model, "a value under handoff-compaction in DSH's settings.yaml is ignored: "+fault)
	}
	isOurs := func(tool toolSchema) bool { return wire.Hides(history.All(), tool.Name) }
	if p.Sent { // perhaps before the bundle was installed; the next request will have ours
		cfg.Tools = shorten.Policy{}
		p.Tools = append(slices.DeleteFunc(p.Tools, isOurs), historyTools()...)
	}
	e := envelope{route: p.Route, characters: utf8.RuneCountInString(p.System), Envelope: session.Envelope{
		Provider: p.Route.Provider, Model: p.Route.Model, OutputCap: p.Route.OutputCap, Thinking: p.Route.thinking(),
		System:   tokens.PerMessage + tokens.Estimate(p.System),
		Declared: *toolList(slices.DeleteFunc(slices.Clone(p.Tools), isOurs)),
	}}
	window := p.Route.usable(sc.servers.window(p.Route), 0)
	// DSH settles a request's tools before it adds the instructions, so those cannot count.
	e.Envelope = sc.group.ShowTools(e.Envelope, cfg.Tools, window, nil, true)
	for _, tool := range wire.Elements(e.Shown.Raw) {
		schema := wire.Members(tool).Get("function")
		e.characters += utf8.RuneCountInString(schema)
		if e.Shown.Full(wire.Members(schema).Text("name")) != "" {
			result.Shortened = append(result.Shortened, jsontext.Value(schema))
		}
	}
	offered := e.Offer(window, s.log.Transcript())
	var stored []toolSchema
	for _, tool := range p.Tools {
		i := slices.IndexFunc(offered, func(t wire.Tool) bool { return t.Name == tool.Name })
		if i >= 0 {
			e.HistoryTools = append(e.HistoryTools, offered[i])
			e.characters += utf8.RuneCountInString(wire.Marshal(tool))
		} else if !slices.Contains(e.Shown.Names, tool.Name) {
			result.Withheld = append(result.Withheld, tool.Name)
		}
		if i >= 0 || !isOurs(tool) {
			stored = append(stored, tool)
		}
	}
	if answered := s.Last().Model != ""; !p.Sent || !answered { // or else the store has the tools whole
		e.unsaved = storedEnvelope(p.Route.Model, p.System, toolList(stored))
	}
	s.envelope = e
	return result, nil
}

// toolList spells tools as Chat Completions does.
func toolList(tools []toolSchema) *wire.ToolList {
	var raw []string
	for _, tool := range tools {
		raw = append(raw, `{"type":"function","function":`+wire.Marshal(tool)+"}")
	}
	return wire.NewToolList(raw)
}

func storedEnvelope(model, system string, tools *wire.ToolList) *store.Envelope {
	body := wire.Members(wire.Marshal(map[string]any{
		"model":    model,
		"messages": []map[string]string{{"role": "system", "content": system}},
	}))
	if len(tools.Names) > 0 {
		body = body.With("tools", tools.Raw)
	}
	return &store.Envelope{Dialect: chat.Dialect{}.Name(), Body: body.String()}
}
