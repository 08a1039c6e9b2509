package sidecar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire"
)

// settings are the `compaction:`, `tools:` and `relay:` keys as DSH holds them. They come
// with every request that needs them, so a change applies at once.
type settings struct {
	// Row is from the profile, and Saved from the settings card.
	Row   map[string]jsontext.Value `json:"row"`
	Saved map[string]jsontext.Value `json:"saved"`
	// Relay is the other row.
	Relay map[string]jsontext.Value `json:"relay"`
}

func (s settings) parse() (*config.Config, error) {
	keys := map[string]jsontext.Value{}
	maps.Copy(keys, s.Row)
	if _, ok := s.Saved["retainTokens"]; ok {
		delete(keys, "retainRatio")
	}
	maps.Copy(keys, s.Saved)
	sections := map[string]any{"compaction": keys, "relay": s.Relay}
	if tools, ok := keys["tools"]; ok { // a section of its own, which has no row
		sections["tools"] = tools
		delete(keys, "tools")
	}
	cfg, err := config.Parse("", []byte(wire.Marshal(sections)))
	if fault, ok := errors.AsType[*config.Error](err); ok { // its line is of no file that the user has
		row := "handoff-compaction"
		if strings.HasPrefix(fault.Key, "relay") {
			row = "auto-summary"
		}
		return nil, fmt.Errorf("row %s: %s: %s", row, fault.Key, fault.Problem)
	}
	return cfg, err
}

type budgetParams struct {
	Settings settings `json:"settings"`
	Route    route    `json:"route"`
}

// cardFields are the settings that the card edits.
type cardFields struct {
	MaxTokens    int  `json:"maxTokens"`
	RetainTokens int  `json:"retainTokens"`
	FitToWindow  bool `json:"fitToWindow"`
}

type budgetResult struct {
	Values   cardFields `json:"values"`
	Defaults cardFields `json:"defaults"`
	Model    string     `json:"model"`
	// Overridden is set if the model has a policy of its own.
	Overridden bool `json:"overridden"`
	Window     int  `json:"window"`
	// Fixed is 0 until a request has been seen.
	Fixed   int `json:"fixed"`
	Trigger int `json:"trigger"`
	Summary int `json:"summary"`
	Tail    int `json:"tail"`
}

// budget tells the settings card what some settings would come to on a route.
func (sc *sidecar) budget(_ context.Context, p budgetParams) (budgetResult, error) {
	cfg, err := p.Settings.parse()
	if err != nil {
		return budgetResult{}, refusal{err}
	}
	sc.mu.Lock()
	limits := compact.Limits{Window: sc.servers.window(p.Route), Fixed: sc.fixed, OutputCap: p.Route.OutputCap, Thinking: p.Route.thinking()}
	sc.mu.Unlock()
	fields := func(policy compact.Policy) cardFields {
		if policy.RetainRatio > 0 {
			policy.RetainTokens = int(policy.RetainRatio * float64(limits.Window))
		}
		return cardFields{policy.MaxTokens, policy.RetainTokens, policy.FitToWindow}
	}
	policy := cfg.Policy(p.Route.Provider, p.Route.Model)
	usable := limits
	usable.Window = p.Route.usable(limits.Window, 0)
	b := compact.NewBudget(policy, usable)
	return budgetResult{
		Values: fields(cfg.Compaction.Base), Defaults: fields(compact.DefaultPolicy()),
		Model: p.Route.Model, Overridden: policy != cfg.Compaction.Base,
		Window: limits.Window, Fixed: b.Fixed, Trigger: b.Trigger, Summary: b.Summary, Tail: b.Tail,
	}, nil
}
