package main

import (
	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export ID",
		Short: "Print a session's messages, whole, as a request body in their own dialect",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args[0], func(st *store.Store, s store.Session) error {
				body, err := export.Session(cmd.Context(), st, s.ID)
				if err == nil {
					_, err = cmd.OutOrStdout().Write(append(body, '\n'))
				}
				return err
			})
		},
	}
}
