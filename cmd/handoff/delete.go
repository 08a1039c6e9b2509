package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

func (a *app) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Erase a session; its forks stay whole",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args[0], func(st *store.Store, s store.Session) error {
				if err := st.Delete(cmd.Context(), s.ID); err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Deleted session %s.\n", printable(s.ID))
				return nil
			})
		},
	}
}
