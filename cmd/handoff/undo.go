package main

import (
	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/session"
)

func (a *app) undoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "undo ID",
		Short:   "Take a session's newest summary or edit back",
		Args:    cobra.ExactArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStored(cmd.Context(), args[0], func(s *session.Stored) error {
				back, err := s.Undo(cmd.Context(), 0)
				if err != nil {
					return err
				}
				return printText(cmd.OutOrStdout(), session.Undone(back))
			})
		},
	}
}
