package session

import (
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

// maxModels bounds what clients can make us remember by inventing names.
const maxModels = 256

// models is what a process has learnt of each model, and said about it.
// The zero value is ready for use.
type models struct {
	mu     sync.Mutex
	meters map[string]tokens.Meter
	said   map[[2]string]bool
}

func (m *models) meter(model string) tokens.Meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.meters[model]
}

func (m *models) setMeter(model string, meter tokens.Meter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.meters == nil || len(m.meters) > maxModels {
		m.meters = map[string]tokens.Meter{}
	}
	m.meters[model] = meter
}

// Recall gives a model's new sessions the meter of an earlier process's request, if they have none.
func (g *Group) Recall(r store.Request) {
	if g.models.meter(r.Model) == (tokens.Meter{}) {
		g.models.setMeter(r.Model, meterOf(r))
	}
}

// first reports whether a topic comes up for the first time for a model.
func (m *models) first(model, topic string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.said == nil || len(m.said) > 8*maxModels {
		m.said = map[[2]string]bool{}
	}
	key := [2]string{model, topic}
	said := m.said[key]
	m.said[key] = true
	return !said
}

// WarnOnce logs a warning about a model, unless it has been logged before.
func (g *Group) WarnOnce(model, warning string, attrs ...any) {
	if g.models.first(model, warning) {
		g.Log.Warn(warning, append([]any{"model", model}, attrs...)...)
	}
}

// announce logs a budget, unless much the same one has been logged before.
func (g *Group) announce(model string, b compact.Budget) {
	if g.models.first(model, strconv.Itoa(b.Window)+"/"+strconv.Itoa(b.Fixed*8/b.Window)) {
		g.Log.Info("budget", "model", model, "window", b.Window, "fixed", b.Fixed, "trigger", b.Trigger,
			"summary", b.Summary, "tail", b.Tail, "why", strings.Join(b.Reasons, "; "))
	}
	if b.Room < compact.SmallRoom {
		g.WarnOnce(model, "the agent's fixed prompt leaves hardly any room to work in; load the model with a larger window, or give the agent fewer tools",
			"window", b.Window, "fixed", b.Fixed)
	}
}
