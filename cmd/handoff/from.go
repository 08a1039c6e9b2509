package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/store"
)

// findTakeover returns the takeover that --from asks for, and says what that is.
func (a *app) findTakeover(ctx context.Context, id string, stderr io.Writer) (o *gateway.Takeover, err error) {
	err = a.withSession(ctx, id, func(st *store.Store, s store.Session) error {
		if strings.EqualFold(id, "last") { // which is not the request for its title
			sessions, err := new(sessionFilter).choose(ctx, st)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(sessions.shown, func(shown store.Session) bool { return shown.ID == s.ID }) && len(sessions.shown) > 0 {
				s = sessions.shown[0]
			}
		}
		fmt.Fprintf(stderr, "handoff: the agent's first message takes over session %s: %s\n", tableCell(s.ID), tableCell(s.Title))
		if s.Workspace != store.Workspace(".") {
			fmt.Fprintf(stderr, "handoff: that session's workspace is %q, and the agent works in the current folder\n", tableCell(s.Workspace))
		}
		o = &gateway.Takeover{From: s}
		return nil
	})
	return o, err
}

func printTakeover(w io.Writer, o *gateway.Takeover) {
	if successor := o.Successor(); successor != "" {
		fmt.Fprintf(w, "handoff: session %s took over from %s\n", successor, tableCell(o.From.ID))
	} else {
		fmt.Fprintf(w, "handoff: nothing took over from %s, since the agent began no new conversation\n", tableCell(o.From.ID))
	}
}
