// Package history gets back whatever a handoff has hidden. It searches, reads
// and traces stored sessions, for a model as five tools and for hosts as typed
// results.
package history

import (
	"context"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// Tools looks things up in a store. It is safe for concurrent use.
type Tools struct{ store *store.Store }

// New returns the tools for a store.
func New(st *store.Store) *Tools { return &Tools{store: st} }

// A Caller says who asks, and so what they may see.
type Caller struct {
	// Session is the default session_id. It may be empty.
	Session   string
	Workspace string
	Owner     string
	// AnyOwner admits every owner's sessions.
	AnyOwner bool
	// Before, if not 0, is where the step that asks begins in Session.
	Before conversation.Seq
	// Tokens is about how many a result may take. 0 means a default.
	Tokens int
}

// Run answers a model's call of one of the tools.
func (t *Tools) Run(_ context.Context, _ Caller, name, _ string) (text string, failed bool) {
	return name + " is not available yet.", true
}

// CatchUp indexes what has been appended since the last search.
func (t *Tools) CatchUp(context.Context) error { return nil }
