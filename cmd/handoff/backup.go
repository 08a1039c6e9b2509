package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy the store to a new file, also while it is in use",
		Args:    cobra.ExactArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.dataDir()
			if err != nil {
				return err
			}
			if err := store.Backup(cmd.Context(), dir, args[0]); err != nil {
				return fmt.Errorf("no backup was made: %w", err)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Backed up to %s. It holds every conversation, so keep it private.\n", args[0])
			return nil
		},
	}
}
