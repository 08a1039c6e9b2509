package console

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

const (
	// recentSessions is how many sessions are looked through for models.
	recentSessions = 50
	// exampleWindow stands in for a window that nobody has told us.
	exampleWindow = 32 << 10
)

type modelName struct{ Provider, Model string }

func (n modelName) String() string { return n.Provider + "/" + n.Model }

// A model is one whose budget can be shown.
type model struct {
	modelName
	compact.Limits
}

// AddModel offers a model on the budget page before any session has used it.
func (c *Console) AddModel(provider, name string, window int) {
	c.discovered.Store(modelName{provider, name}, window)
}

// models returns those of recent sessions, as their latest requests found them,
// and then those that a server or the settings name.
func (c *Console) models(ctx context.Context, cfg *config.Config) (models []model, err error) {
	isNew := func(name modelName) bool {
		return !slices.ContainsFunc(models, func(m model) bool { return m.modelName == name })
	}
	sessions, err := c.Store.SessionPage(ctx, nil, 0, recentSessions)
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		last, err := c.Store.LastRequest(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		if last == nil || s.Relation == store.Side || !isNew(modelName{last.Provider, last.Model}) {
			continue
		}
		p, err := session.LoadPreview(ctx, c.Store, s.ID, c.Settings.Config().Tools)
		if err != nil {
			return nil, err
		}
		models = append(models, model{modelName{last.Provider, last.Model}, p.Limits})
	}

	windows := map[modelName]int{}
	for _, p := range cfg.Compaction.ModelPolicies {
		windows[modelName{p.Provider, p.Model}] = 0
	}
	for provider, u := range cfg.Upstreams {
		for name, window := range u.Windows {
			windows[modelName{provider, name}] = window
		}
	}
	for name, window := range c.discovered.Range {
		windows[name.(modelName)] = window.(int)
	}
	for _, name := range slices.SortedFunc(maps.Keys(windows), func(a, b modelName) int { return cmp.Compare(a.String(), b.String()) }) {
		if isNew(name) {
			models = append(models, model{name, compact.Limits{Window: windows[name]}})
		}
	}
	for i := range models {
		models[i].Window = cmp.Or(models[i].Window, exampleWindow)
	}
	return models, nil
}
