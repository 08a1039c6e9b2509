package gateway

import (
	"context"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/store"
)

// Most requests go on from the last reply that their caller got. So the session
// of that reply is read from the store while the request is still coming in.

// A guess is the session that a caller last used.
type guess struct {
	// caller is known from the URL and headers alone.
	caller  caller
	session func() (info store.Session, found bool)
}

func noSession() (store.Session, bool) { return store.Session{}, false }

func (c *sessions) guess(ctx context.Context, who caller) guess {
	c.mu.Lock()
	id, known := c.lastUsed[who]
	c.mu.Unlock()
	if !known {
		return guess{who, noSession}
	}
	read := sync.OnceValues(func() (store.Session, bool) {
		info, found, err := c.store.Tip(ctx, id)
		return info, found && err == nil // the full search meets any error again
	})
	go read()
	return guess{who, read}
}

func (c *sessions) remember(who caller, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastUsed[who] = id
}

// confirm returns the guessed session, locked, if the request is plainly its
// next step. Anything less is left to the full search.
func (t *turn) confirm(ctx context.Context) (*match, error) {
	info, found := t.guess.session()
	if !found || info.ClientID != t.clientID {
		return nil, nil
	}
	m, err := t.consider(ctx, info)
	if err != nil {
		return nil, err
	}
	if m.continues && m.established() && len(m.Displaced) == 0 && !slices.ContainsFunc(m.New, isReply) {
		t.owner = info.Owner
		return m, nil
	}
	m.session.unlock()
	return nil, nil
}
