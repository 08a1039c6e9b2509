package upstream

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

const (
	refreshAfter = 30 * time.Second
	relistAfter  = 10 * time.Minute // a catalogue is large, and seldom changes
	learnedFor   = time.Hour        // a silent server may have been restarted with more
	eagerProbes  = 4                // requests in a row that wait for an expected window
	maxModels    = 256
	maxModelName = 512
)

// A Window is a limit on the tokens of a request.
type Window struct {
	Tokens int    // 0 if unknown
	Source string // for people: "llama.cpp /props", "--window"
}

// The sources of a window that the user gave.
const (
	fromFlag    = "--window"
	fromSetting = "model setting"
)

// Given reports whether the limit is the user's, and not the server's.
func (w Window) Given() bool { return w.Source == fromFlag || w.Source == fromSetting }

// A modelState is what we know of one model. Server.mu guards it.
type modelState struct {
	served    Window
	learned   Window
	learnedAt time.Time

	probing  chan struct{} // closed when the probe in flight ends; nil if none is
	probedAt time.Time
	misses   int  // probes in a row that found no window
	expected bool // no window is served yet, but the next probe may find one

	absent map[string]time.Time // when each route was found missing
	sizing

	usedAt    time.Time
	announced bool
	reported  int // the window last logged
}

// Window returns the lowest of the configured, served and learned windows.
//
// The first call for a model waits for the server's answer, and makes Ollama
// or a llama.cpp router load that model. Later calls answer from memory and
// refresh it in the background. Of credentials, only the headers that
// authenticate are used, and none is kept.
func (s *Server) Window(ctx context.Context, model string, credentials http.Header) Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.state(model)
	maxAge := refreshAfter
	if s.kind == catalogue && m.served.Tokens > 0 {
		maxAge = relistAfter
	}
	stale := time.Since(m.probedAt) >= maxAge
	switch {
	case m.probedAt.IsZero(), m.expected && (stale || m.misses < eagerProbes):
		s.await(ctx, s.probe(model, m, credentials))
	case stale:
		s.probe(model, m, credentials)
	}
	return s.inForce(model, m)
}

// Recheck is like [Server.Window] but asks the server now. It is for when an
// overflow or a suspected truncation casts doubt on the known window.
func (s *Server) Recheck(ctx context.Context, model string, credentials http.Header) Window {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.state(model)
	if m.probing != nil {
		s.await(ctx, m.probing) // its answer may predate the doubt
	}
	s.await(ctx, s.probe(model, m, credentials))
	return s.inForce(model, m)
}

// Chosen is like [Server.Window] for a request that has Ollama load the model
// with a window of its own. It loads nothing, since a probe would undo that
// choice. It reports false if the server is not Ollama.
func (s *Server) Chosen(ctx context.Context, model string, credentials http.Header, tokens int) (Window, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kind == unknownKind && s.state(model).served.Tokens == 0 {
		p := s.prober(credentials)
		s.mu.Unlock()
		_, err := p.ollamaLoaded(ctx)
		if s.mu.Lock(); err == nil {
			s.kind = ollama
		}
	}
	if s.kind != ollama {
		return Window{}, false
	}
	return s.limited(model, Window{tokens, "the request's num_ctx"}, Window{}), true
}

// Learn records a limit that the server showed by its behaviour. It holds for
// an hour, or until the server reports a different window than before.
func (s *Server) Learn(model string, w Window) {
	if w.Tokens <= 0 || len(model) > maxModelName {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.state(model)
	m.learned, m.learnedAt = w, time.Now()
	s.announce(model, m)
}

// The methods below are called with s.mu held.

// state returns a model's entry. Clients choose the names, so the least
// recently used entry makes way once there are many.
func (s *Server) state(model string) *modelState {
	if len(model) > maxModelName {
		return &modelState{probedAt: time.Now()}
	}
	m := s.models[model]
	if m == nil {
		if len(s.models) >= maxModels {
			s.evict()
		}
		m = &modelState{}
		s.models[model] = m
	}
	m.usedAt = time.Now()
	return m
}

func (s *Server) evict() {
	var name string
	var oldest *modelState
	for n, m := range s.models {
		if oldest == nil || m.usedAt.Before(oldest.usedAt) {
			name, oldest = n, m
		}
	}
	delete(s.models, name)
}

func (s *Server) inForce(model string, m *modelState) Window {
	if m.learned.Tokens > 0 && time.Since(m.learnedAt) >= learnedFor {
		m.learned = Window{}
	}
	return s.limited(model, cmp.Or(m.served, Window{m.numCtx, sourceNumCtx}), m.learned)
}

// limited returns the lowest of the configured windows and the others.
func (s *Server) limited(model string, served, learned Window) Window {
	var lowest Window
	for _, w := range [...]Window{served, {s.limits[model], fromSetting}, {s.limit, fromFlag}, learned} {
		if w.Tokens > 0 && (lowest.Tokens == 0 || w.Tokens < lowest.Tokens) {
			lowest = w
		}
	}
	return lowest
}

// await releases s.mu until done is closed or ctx ends.
func (s *Server) await(ctx context.Context, done <-chan struct{}) {
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// probe starts a probe unless one is in flight, and returns when it will end.
func (s *Server) probe(model string, m *modelState, credentials http.Header) <-chan struct{} {
	if s.lifetime.Err() != nil {
		return s.lifetime.Done()
	}
	if m.probing != nil {
		return m.probing
	}
	m.probing = make(chan struct{})
	p, known := s.prober(credentials), s.kind
	s.probes.Go(func() {
		found := p.discover(s.lifetime, model, known)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.lifetime.Err() == nil {
			s.record(model, m, found)
		}
		close(m.probing)
		m.probing = nil
	})
	return m.probing
}

func (s *Server) record(model string, m *modelState, f finding) {
	if f.kind != unknownKind {
		s.kind = f.kind
	}
	m.probedAt = time.Now()
	if f.window.Tokens > 0 {
		if m.served.Tokens > 0 && m.served.Tokens != f.window.Tokens {
			m.learned = Window{} // it was learned from an earlier load
		}
		m.served, m.misses = f.window, 0
	} else if !f.down {
		m.misses++
	}
	m.expected = m.served.Tokens == 0 && f.soon
	s.announce(model, m)
}

// announce logs the window in force if it is news.
func (s *Server) announce(model string, m *modelState) {
	w := s.inForce(model, m)
	if m.announced && m.reported == w.Tokens {
		return
	}
	m.announced, m.reported = true, w.Tokens
	if w.Tokens == 0 {
		s.log.Warn("no context window is known; set --window, or it will be learned from the first overflow",
			"upstream", s.String(), "model", model)
		return
	}
	s.log.Info("context window", "upstream", s.String(), "model", model, "tokens", w.Tokens, "source", w.Source)
}
