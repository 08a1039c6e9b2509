package gateway

import (
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/store"
)

// manySessions is how many requests in a row must each start a session in the
// middle of a conversation before a client, and no person, is taken for the cause.
const manySessions = 5

// streaks counts such requests for each caller. The zero value is ready for use.
type streaks struct {
	mu     sync.Mutex
	counts map[caller]int
}

// count adds to a caller's streak or ends it, and returns its length.
func (s *streaks) count(who caller, goesOn bool) int {
	const maxCallers = 1000
	s.mu.Lock()
	defer s.mu.Unlock()
	if !goesOn {
		delete(s.counts, who)
		return 0
	}
	if s.counts == nil || len(s.counts) > maxCallers {
		s.counts = map[caller]int{}
	}
	s.counts[who]++
	return s.counts[who]
}

// watchSessions warns once if a client starts a session with every request. The
// match may be nil.
func (t *turn) watchSessions(m *match) {
	if !slices.ContainsFunc(t.arrival.history, isReply) || m != nil && m.relation == store.Side {
		return
	}
	if t.gateway.streaks.count(t.arrival.caller, m == nil || !m.continues) < manySessions {
		return
	}
	cause := "it sends none of the model's replies back as they were"
	if m != nil && len(m.Displaced) > 0 {
		cause = "an earlier " + string(m.Displaced[0].Role) + " message differs each time"
	}
	t.gateway.sessions.group.WarnOnce(t.target.Request.Model,
		"each request of this client starts a session, which costs summaries and disk; turn off its own pruning or compaction",
		"session", t.session.ID(), "cause", cause)
}
