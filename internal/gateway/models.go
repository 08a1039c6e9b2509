package gateway

import (
	"log/slog"
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/tokens"
)

// maxModels bounds what clients can make us remember by inventing names.
const maxModels = 256

// models is what the gateway has learnt of each model, and said about it.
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

// once calls say the first time that a topic comes up for a model.
func (m *models) once(model, topic string, say func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.said == nil || len(m.said) > 8*maxModels {
		m.said = map[[2]string]bool{}
	}
	if key := [2]string{model, topic}; !m.said[key] {
		m.said[key] = true
		say()
	}
}

// announce shows a budget unless much the same one has been shown before.
func (m *models) announce(log *slog.Logger, model string, b compact.Budget) {
	m.once(model, strconv.Itoa(b.Window)+"/"+strconv.Itoa(b.Fixed*8/b.Window), func() {
		log.Info("budget", "model", model, "window", b.Window, "fixed", b.Fixed, "trigger", b.Trigger,
			"summary", b.Summary, "tail", b.Tail, "why", strings.Join(b.Reasons, "; "))
	})
	if b.Room < compact.SmallRoom {
		m.once(model, "small room", func() {
			log.Warn("the agent's fixed prompt leaves hardly any room to work in; load the model with a larger window, or give the agent fewer tools",
				"model", model, "window", b.Window, "fixed", b.Fixed)
		})
	}
}
