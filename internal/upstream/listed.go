package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	modelsRoute   = "/v1/models"
	modelsTimeout = 2 * time.Second
)

// A listing is an entry of the model list, with each server's additions.
type listing struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`

	MaxModelLen int    `json:"max_model_len"` // vLLM and SGLang
	Parent      string `json:"parent"`        // the base model of their adapters

	ContextLength int `json:"context_length"` // OpenRouter
	TopProvider   struct {
		ContextLength int `json:"context_length"`
	} `json:"top_provider"`

	MaxInputTokens int `json:"max_input_tokens"` // Anthropic
	ContextWindow  int `json:"context_window"`   // DeepSeek

	Status any `json:"status"` // an object on a llama.cpp router
}

func (l listing) catalogued() int {
	return lower(lower(l.ContextLength, l.TopProvider.ContextLength), lower(l.MaxInputTokens, l.ContextWindow))
}

// asleep reports whether a llama.cpp router or llama-swap would have to load the model.
func (l listing) asleep() bool {
	status, ok := l.Status.(map[string]any)
	return ok && status["value"] != "loaded"
}

// maySwap reports whether the entry is from a llama-swap too old to say what it has loaded.
func (l listing) maySwap() bool { return l.OwnedBy == string(llamaSwap) && l.Status == nil }

type modelList struct {
	Object  string    `json:"object"`
	Data    []listing `json:"data"`
	HasMore *bool     `json:"has_more"` // only Anthropic's list has pages
}

func (l modelList) find(id string) (listing, bool) {
	for _, m := range l.Data {
		if strings.EqualFold(m.ID, id) {
			return m, true
		}
	}
	return listing{}, false
}

func (l modelList) ownedBy(owner string) bool {
	return slices.ContainsFunc(l.Data, func(m listing) bool { return m.OwnedBy == owner })
}

// list reads the model list. A service that has its Messages API under
// /anthropic may keep the list beside that, where keys are bearer tokens.
func (p prober) list(ctx context.Context) (list modelList, err error) {
	err = p.get(ctx, modelsRoute, &list)
	if parent, ok := strings.CutSuffix(p.server.address.root, "/anthropic"); ok && errors.Is(err, errAbsent) {
		beside := p.at(parent)
		if key := p.header.Get("X-Api-Key"); key != "" && p.header.Get("Authorization") == "" {
			beside.header.Set("Authorization", "Bearer "+key)
		}
		err = beside.get(ctx, modelsRoute, &list)
	}
	return list, err
}

// listed reads a window from the model list.
func (p prober) listed(ctx context.Context, model string) (finding, error) {
	list, err := p.list(ctx)
	if err != nil {
		return finding{}, err
	}
	if list.ownedBy(string(llamaSwap)) {
		return p.llamaSwap(ctx, model), nil
	}
	if list.ownedBy("deepseek") {
		p.server.deepSeek.Store(true)
	}
	m, ok := list.find(model)

	if i := slices.IndexFunc(list.Data, func(l listing) bool { return l.MaxModelLen > 0 }); i >= 0 {
		base, k := list.Data[i], vLLM
		if base.OwnedBy == "sglang" {
			k = sgLang
		}
		switch {
		case m.MaxModelLen == 0 && m.Parent != "":
			m, _ = list.find(m.Parent)
		case !ok && (k == sgLang || len(list.Data) == 1): // there is only one that it can mean
			m = base
		}
		return reported(k, modelsRoute, m.MaxModelLen), nil
	}

	if plain, _, variant := strings.Cut(model, ":"); !ok && variant && list.HasMore == nil {
		m, ok = list.find(plain) // OpenRouter does not list routing variants, such as :nitro
	}
	if !ok && list.HasMore != nil && model != "" && !strings.ContainsAny(model, "/?") {
		// An alias, or a model on a later page.
		if err := p.get(ctx, modelsRoute+"/"+model, &m); err != nil {
			return finding{}, err
		}
	}
	if tokens := m.catalogued(); tokens > 0 {
		return finding{kind: catalogue, window: Window{tokens, modelsRoute}}, nil
	}
	return finding{}, errAbsent
}

// Models returns the server's models, or nil if it does not say so quickly.
// It leaves out those that a call to [Server.Window] would load.
func (s *Server) Models(ctx context.Context, credentials http.Header) []string {
	ctx, cancel := context.WithTimeout(ctx, modelsTimeout)
	defer cancel()
	p := s.prober(credentials)

	var names []string
	if loaded, err := p.ollamaLoaded(ctx); err == nil {
		for _, m := range loaded {
			names = append(names, m.Name)
		}
		return names
	}
	list, err := p.list(ctx)
	if err != nil {
		return nil
	}
	for _, m := range list.Data {
		if m.ID != "" && !m.asleep() && (!m.maySwap() || len(list.Data) == 1) {
			names = append(names, m.ID)
		}
	}
	return names
}
