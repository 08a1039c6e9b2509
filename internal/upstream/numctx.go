package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/compact"
)

// Ollama loads a model with the window that a request names, and loads it again
// when a request names another or none. So each model has one size, which every
// request and every probe repeats.

const (
	ampleRoom    = 6 << 10
	largestPick  = 32 << 10 // more may not fit in memory, so that is left to the user
	ollamaChat   = "/api/chat"
	sourceNumCtx = "Ollama num_ctx"
)

// Traits are what Ollama tells of a model without loading it.
type Traits struct {
	// Trained is the largest window that it can be loaded with. It is 0 unless
	// the server is Ollama, and runs the model itself.
	Trained int
	Thinks  bool
}

// Pick returns the window for an agent with a fixed prompt: the server's usual
// one, unless that leaves too little room and the largest is larger.
func Pick(usual, largest, fixed int) int {
	if usual-fixed >= compact.SmallRoom {
		return usual
	}
	size := 1
	for size < min(fixed+ampleRoom, largestPick) {
		size *= 2
	}
	return max(usual, min(size, largest))
}

// A sizing is the part of a modelState that concerns num_ctx.
type sizing struct {
	traits  Traits
	shownAt time.Time
	usual   int // the server's own window
	picked  int // by Enlarge; it never shrinks
	tried   int // the newest pick that a probe has taken up
	numCtx  int // what the model is loaded with; 0 leaves it to the server
}

// shared returns the sizing whose usual, picked and numCtx hold for a model
// under all of its names. It is called with s.mu held.
func (s *Server) shared(model string) *sizing { return &s.state(canonical(model)).sizing }

// Traits asks Ollama about a model, unless it has just done so.
func (s *Server) Traits(ctx context.Context, model string, credentials http.Header) Traits {
	s.mu.Lock()
	defer s.mu.Unlock()
	z, maxAge := &s.state(model).sizing, refreshAfter
	if z.traits.Trained > 0 {
		maxAge = relistAfter
	}
	if s.kind != ollama && s.kind != unknownKind || time.Since(z.shownAt) < maxAge {
		return z.traits
	}
	s.mu.Unlock()
	traits, err := s.prober(credentials).ollamaTraits(ctx, model)
	s.mu.Lock()
	if err == nil {
		z.traits = traits
	}
	if err == nil || errors.Is(err, errAbsent) {
		z.shownAt = time.Now()
	}
	return z.traits
}

func (p prober) ollamaTraits(ctx context.Context, model string) (Traits, error) {
	var shown struct {
		Remote       string         `json:"remote_host"`
		Capabilities []string       `json:"capabilities"`
		Info         map[string]any `json:"model_info"`
	}
	if err := p.call(ctx, probeTimeout, "/api/show", map[string]string{"model": model}, &shown); err != nil || shown.Remote != "" {
		return Traits{}, err
	}
	architecture, _ := shown.Info["general.architecture"].(string)
	trained, _ := shown.Info[architecture+".context_length"].(float64)
	return Traits{Trained: int(min(max(trained, 0), 1<<30)), Thinks: slices.Contains(shown.Capabilities, "thinking")}, nil
}

// NumCtx returns the window that requests for a model must name, or 0 if that
// is left to the server. It does not contact the server: [Server.Window] does.
func (s *Server) NumCtx(model string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shared(model).numCtx
}

// Largest returns the largest window that the server can be asked to load a
// model with, or 0 if it cannot be asked.
func (s *Server) Largest(ctx context.Context, model string, credentials http.Header) int {
	if s.noNumCtx {
		return 0
	}
	return s.Traits(ctx, model, credentials).Trained
}

// Enlarge has Ollama load a model with the window that [Pick] gives, if that is
// larger than before and the user has set none. It returns the window in force,
// or 0 if the server's own will do.
func (s *Server) Enlarge(ctx context.Context, model string, credentials http.Header, fixed int) int {
	if s.knownKind() != ollama || s.given(model) > 0 {
		return 0
	}
	largest := s.Largest(ctx, model, credentials)

	s.mu.Lock()
	defer s.mu.Unlock()
	m, z := s.state(model), s.shared(model)
	if z.picked == 0 {
		z.usual = m.served.Tokens
	}
	size := Pick(z.usual, largest, fixed)
	if z.usual == 0 || size == z.usual {
		return 0
	}
	if size > z.picked {
		z.picked = size
		s.log.Info("Ollama's own window leaves the agent too little room, so Handoff asks for a larger one; --window chooses another",
			"model", model, "default", z.usual, "fixed", fixed, "window", size)
	}
	if m.probing != nil && m.served.Tokens < size {
		s.await(ctx, m.probing) // it may be loading this very size
	}
	if m.tried < size {
		s.await(ctx, s.probe(model, m, credentials))
	}
	return s.inForce(model, m).Tokens
}

// Foresee returns the window that an agent with a fixed prompt will get, where
// the one in force is w, or unknown. It loads no model.
func (s *Server) Foresee(ctx context.Context, model string, credentials http.Header, w Window, fixed int) Window {
	if s.knownKind() != ollama {
		return w
	}
	largest, given := s.Largest(ctx, model, credentials), s.given(model)
	switch size := Pick(w.Tokens, largest, fixed); {
	case largest == 0 || s.NumCtx(model) > 0 || s.refuses(model, min(given, largest)):
		return w
	case given > largest:
		return Window{largest, "what the model was trained for"}
	case given > 0:
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.inForce(model, new(modelState))
	case size > w.Tokens:
		return Window{size, "Handoff, which raises Ollama's own"}
	}
	return w
}

// given returns the window that the user has set for a model, under any of its names, or 0.
func (s *Server) given(model string) int {
	window := s.limit
	for name, limit := range s.limits {
		if sameModel(name, model) {
			window = lower(window, limit)
		}
	}
	return window
}

// ollamaLoad loads a model with the window that is wanted for it. If the server
// will not, it keeps the one before, or else the server's own.
func (p prober) ollamaLoad(ctx context.Context, model string) error {
	s := p.server
	s.mu.Lock()
	m, z := s.state(model), s.shared(model)
	wanted, current := max(s.given(model), z.picked), z.numCtx
	m.tried = z.picked
	s.mu.Unlock()
	if wanted > 0 {
		wanted = min(wanted, s.Largest(ctx, model, p.header))
	}

	for _, size := range slices.Compact([]int{wanted, current}) {
		if size == 0 || s.refuses(model, size) {
			continue
		}
		// With no messages it only loads, and shows that the route is there.
		load := map[string]any{"model": model, "stream": false, "options": map[string]int{"num_ctx": size}}
		err := p.call(ctx, loadTimeout, ollamaChat, load, &struct{}{})
		// A busy server is no reason to give up a size that has worked.
		if refused := errors.Is(err, errAbsent) || errors.Is(err, errRefused) && size != current; !refused {
			s.setNumCtx(model, size)
			return err
		}
		s.noteAbsent(model, sizedRoute(size))
		s.log.Warn("Ollama did not load the model with the window that was asked for", "model", model, "window", size, "reason", err)
	}
	s.setNumCtx(model, 0)
	load := map[string]any{"model": model, "stream": false} // with no prompt, it only loads
	return p.call(ctx, loadTimeout, "/api/generate", load, &struct{}{})
}

// refuses reports whether the server has lately failed to load a model with a window.
func (s *Server) refuses(model string, size int) bool { return s.lacks(model, sizedRoute(size)) }

func sizedRoute(size int) string { return ollamaChat + " " + strconv.Itoa(size) }

func (s *Server) setNumCtx(model string, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state(model).numCtx, s.shared(model).numCtx = size, size
}
