// Package session holds the rules that lie between the engine and its hosts.
//
// A host describes each request as a [Request], asks its [Session] to prepare
// it, commits the edits of the [Prompt] that comes back, sends that, and
// reports how the server took it. The host keeps the log; the Session keeps
// what the server's answers have taught.
package session

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/shorten"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

// A Group is what the sessions of one process share. It is safe for concurrent use.
type Group struct {
	// Log gets no conversation text.
	Log *slog.Logger
	// Report is called, from any goroutine, after each model call that Handoff
	// makes for a session. The purpose is "summary" or "brief".
	Report func(purpose, id string, a compact.Attempt)

	models models
	forms  shorten.Cache
}

// Recorder returns a [Group.Report] that logs each call and stores its record.
func Recorder(st *store.Store, log *slog.Logger) func(purpose, id string, a compact.Attempt) {
	return func(purpose, id string, a compact.Attempt) {
		log.Info(purpose, "session", id, slog.Any("", a))
		if err := st.RecordAttempt(context.Background(), id, a); err != nil {
			log.Warn("cannot record a summary call", "session", id, "error", err)
		}
	}
}

// A Session is one live conversation. It is safe for concurrent use, and holds
// no lock while it waits for a model.
type Session struct {
	id        string
	group     *Group
	compactor *compact.Compactor

	mu    sync.Mutex
	known knowledge
	tools toolChoice
}

// knowledge is what a session's requests have shown of one model.
type knowledge struct {
	// last is the latest request that the model answered.
	last  store.Request
	model string
	meter tokens.Meter
	// counted is set once the meter rests on this session's own prompts. Before,
	// it is a first guess, and no ground for doubting a server's count.
	counted bool
}

// Open returns a session whose summaries run until ctx ends or it is closed.
func (g *Group) Open(ctx context.Context, id string) *Session {
	report := func(a compact.Attempt) { g.Report("summary", id, a) }
	return &Session{id: id, group: g, compactor: compact.New(ctx, report)}
}

// ID returns the id that the session was opened with.
func (s *Session) ID() string { return s.id }

// Resume starts from the record of an earlier request. The body, if it is known,
// tells whether the client's tools have changed since.
func (s *Session) Resume(last store.Request, body *wire.Request) {
	meter := meterOf(last)
	s.learn(knowledge{last: last, model: last.Model, meter: meter, counted: meter.Reported > 0})
	if body != nil {
		s.keepTools(Request{Envelope: Envelope{Declared: *body.Tools, HistoryTools: firstTools(last.HistoryTools)}})
	}
}

func meterOf(r store.Request) tokens.Meter { return tokens.Meter{}.Observe(r.Estimate, r.Usage.Prompt) }

// Last returns the record of the latest request that was answered, which may be zero.
func (s *Session) Last() store.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known.last
}

// Size returns the size of the latest request, in the model's tokens if the
// server counted it.
func (s *Session) Size() int {
	last := s.Last()
	return cmp.Or(last.Usage.Prompt, last.Estimate)
}

// knows returns what is known of a model. For want of anything, it borrows
// another session's meter.
func (s *Session) knows(model string) knowledge {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.known
	if k.model != model || k.meter == (tokens.Meter{}) {
		k.model, k.meter, k.counted = model, s.group.models.meter(model), false
	}
	return k
}

func (s *Session) learn(k knowledge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = k
}

// Busy reports whether a summary is being written.
func (s *Session) Busy() bool { return s.compactor.Busy() }

// Unload lets go of the events that the session has read, for a host that drops
// an idle log. It reports whether the session still holds anything that the
// store could not give back, such as a finished summary.
func (s *Session) Unload() (remembers bool) {
	s.compactor.Forget()
	return s.compactor.Remembers()
}

// Reset drops all that was made from the log's text, for a host whose log has been redacted.
func (s *Session) Reset() { s.compactor.Reset() }

// Close aborts a running summary and waits for it.
func (s *Session) Close() { s.compactor.Close() }
