package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

// leastPrefix keeps a row number, or "all", from being taken for the start of an id.
const leastPrefix = 4

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Erase a session; its forks stay whole",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args[0], func(st *store.Store, s store.Session) error {
				if len(args[0]) < min(leastPrefix, len(s.ID)) {
					return fmt.Errorf("nothing was deleted: give at least %d characters of the id, if you mean %s", leastPrefix, printable(s.ID))
				}
				sessions, err := st.Sessions(cmd.Context())
				if err != nil {
					return err
				}
				if err := st.Delete(cmd.Context(), s.ID); err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Deleted session %s.\n", printable(s.ID))
				// Agents branch off unasked, so whoever deletes a secret may not know of the copies.
				for _, child := range sessions {
					if child.Parent == s.ID && child.Inherits {
						fmt.Fprintf(cmd.ErrOrStderr(), "Session %s branched from it, and keeps a copy up to seq %d.\n", printable(child.ID), child.ParentSeq)
					}
				}
				return nil
			})
		},
	}
}
