package sidecar

import (
	"context"
	"maps"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

type budgetParams struct {
	Settings settings `json:"settings"`
	Route    route    `json:"route"`
	// Draft holds the values that are being edited.
	Draft map[string]jsontext.Value `json:"draft"`
}

// cardFields are the settings that the card edits.
type cardFields struct {
	MaxTokens    int  `json:"maxTokens"`
	RetainTokens int  `json:"retainTokens"`
	FitToWindow  bool `json:"fitToWindow"`
}

type budgetResult struct {
	// Values are those in force, whatever the draft.
	Values   cardFields `json:"values"`
	Defaults cardFields `json:"defaults"`
	// Ignored says what is wrong with each saved value that is not in force.
	Ignored []string `json:"ignored"`
	Model   string   `json:"model"`
	// Overridden is set if the model has a policy of its own.
	Overridden bool `json:"overridden"`
	Window     int  `json:"window"`
	// Fixed is 0 until DSH has made a request with the bundle.
	Fixed   int `json:"fixed"`
	Trigger int `json:"trigger"`
	Summary int `json:"summary"`
	Tail    int `json:"tail"`
}

// budget tells the settings card what is in force, and what a draft would come to on a route.
func (sc *sidecar) budget(ctx context.Context, p budgetParams) (budgetResult, error) {
	sound, ignored := p.Settings.sound()
	inForce, err := sound.parseAll()
	if err != nil {
		return budgetResult{}, refusal{err}
	}
	drafted := settings{Row: sound.Row, Saved: map[string]jsontext.Value{}}
	maps.Copy(drafted.Saved, sound.Saved)
	maps.Copy(drafted.Saved, p.Draft)
	cfg, err := drafted.parseAll()
	if err != nil {
		return budgetResult{}, refusal{err}
	}
	var preview session.Preview
	id, last, err := sc.latestRequest(ctx)
	if last != nil {
		preview, err = session.LoadPreview(ctx, sc.store, id, cfg.Tools)
	}
	if err != nil {
		return budgetResult{}, err
	}
	window := sc.servers.window(p.Route)
	fields := func(policy compact.Policy) cardFields {
		if policy.RetainRatio > 0 {
			policy.RetainTokens = int(policy.RetainRatio * float64(window))
		}
		return cardFields{policy.MaxTokens, policy.RetainTokens, policy.FitToWindow}
	}
	policy := cfg.Policy(p.Route.Provider, p.Route.Model)
	b := compact.NewBudget(policy, compact.Limits{Window: p.Route.usable(window, 0), Fixed: preview.Fixed, OutputCap: p.Route.OutputCap, Thinking: p.Route.thinking()})
	return budgetResult{
		Values: fields(inForce.Compaction.Base), Defaults: fields(compact.DefaultPolicy()), Ignored: ignored,
		Model: p.Route.Model, Overridden: policy != cfg.Compaction.Base,
		Window: window, Fixed: b.Fixed, Trigger: b.Trigger, Summary: b.Summary, Tail: b.Tail,
	}, nil
}

// latestRequest returns DSH's latest answered request and its session, or nil.
func (sc *sidecar) latestRequest(ctx context.Context) (id string, _ *store.Request, _ error) {
	newestFirst, err := sc.store.Sessions(ctx)
	for _, s := range newestFirst {
		if s.Source != store.SourceDSH {
			continue
		}
		if last, err := sc.store.LastRequest(ctx, s.ID); last != nil || err != nil {
			return s.ID, last, err
		}
	}
	return "", nil, err
}
