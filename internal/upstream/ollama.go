package upstream

import (
	"context"
	"errors"
	"strings"
)

// An ollamaModel is a model that Ollama has loaded.
type ollamaModel struct {
	Name    string        `json:"name"`
	Context int           `json:"context_length"`
	Weights ollamaWeights `json:"details"`
}

// ollamaWeights are the same for every name that a model goes by.
type ollamaWeights struct {
	Format       string `json:"format"`
	Family       string `json:"family"`
	Size         string `json:"parameter_size"`
	Quantization string `json:"quantization_level"`
}

func (p prober) ollamaLoaded(ctx context.Context) ([]ollamaModel, error) {
	var ps struct {
		Models []ollamaModel `json:"models"`
	}
	if err := p.get(ctx, "/api/ps", &ps); err != nil {
		return nil, err
	}
	if ps.Models == nil {
		return nil, errAbsent
	}
	return ps.Models, nil
}

// canonical spells a name as Ollama compares it, which takes no tag for ":latest".
func canonical(model string) string { return strings.TrimSuffix(strings.ToLower(model), ":latest") }

func sameModel(a, b string) bool { return canonical(a) == canonical(b) }

// ollama loads the model as a request would. Ollama truncates in silence, so
// the window must be known before the first request and not after it. A model
// that is loaded already may have another client's num_ctx, which our
// requests would undo.
func (p prober) ollama(ctx context.Context, model string) (finding, error) {
	if _, err := p.ollamaLoaded(ctx); err != nil {
		return finding{}, err
	}
	if model == "" {
		return reported(ollama, "/api/ps", 0), nil
	}
	loadErr := p.ollamaLoad(ctx, model)
	if errors.Is(loadErr, context.DeadlineExceeded) {
		return failed(ollama, loadErr), nil
	}
	loaded, err := p.ollamaLoaded(ctx)
	if err != nil {
		return failed(ollama, err), nil
	}
	for _, m := range loaded {
		if sameModel(m.Name, model) {
			return reported(ollama, "/api/ps", m.Context), nil
		}
	}
	if loadErr != nil {
		return failed(ollama, loadErr), nil
	}
	return p.ollamaCopy(ctx, model, loaded), nil
}

// ollamaCopy finds a model that runs under another name: copies share their
// weights, which are listed by the name that loaded them first.
func (p prober) ollamaCopy(ctx context.Context, model string, loaded []ollamaModel) finding {
	var shown ollamaModel
	if err := p.call(ctx, probeTimeout, "/api/show", map[string]string{"model": model}, &shown); err != nil {
		return failed(ollama, err)
	}
	var tokens int
	for _, m := range loaded {
		if m.Weights == shown.Weights && m.Weights.Format != "" {
			tokens = lower(tokens, m.Context)
		}
	}
	return reported(ollama, "/api/ps", tokens)
}
