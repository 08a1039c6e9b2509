package gateway

import (
	"sync"

	"github.com/handoff/handoff/internal/session"
)

// A MainSession is the conversation that an agent is working in, as opposed to
// its requests for a title or a commit message.
type MainSession struct {
	ID string
	// Room is the window less what is fixed, in tokens.
	Room int
}

// A mainTracker tells the main session from the turns that are served.
type mainTracker struct {
	mu sync.Mutex
	// certain is set once a turn has shown itself to be an agent's work.
	certain bool
	// guessed is set once any turn was taken for it, and fixed is the size of that turn's fixed prompt.
	guessed bool
	fixed   int
}

// noteMain calls OnMain if the turn is the main session's.
//
// A side request seldom says that it is one, but it has no tools and ends with its first reply. So
// does the first turn of an agent that writes its calls as text. Until a turn shows more, the
// longest fixed prompt is taken for the agent's.
func (t *turn) noteMain(prompt *session.Prompt) {
	g, r := t.gateway, t.target.Request
	if g.OnMain == nil || t.side {
		return
	}
	m := &g.main
	m.mu.Lock()
	defer m.mu.Unlock()
	switch fixed := r.SystemTokens(); {
	case t.established || len(r.Tools.Names) > 0 || prompt.Surface.Handoff() != nil:
		m.certain = true
	case !m.certain && (!m.guessed || fixed > m.fixed):
		m.guessed, m.fixed = true, fixed
	default:
		return
	}
	g.OnMain(MainSession{t.session.ID(), prompt.Plan.Budget.Room})
}
