package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

func (a *app) restoreCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Make the store what a backup holds",
		Args:    cobra.ExactArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.dataDir()
			if err != nil {
				return err
			}
			restored, err := store.Restore(cmd.Context(), dir, args[0], force, dialects.Read)
			if errors.Is(err, store.ErrOccupied) {
				return fmt.Errorf("%w: give --force to lose them, or another folder with --data", err)
			} else if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Restored to %s: sessions %d, events %d.\n", dir, restored.Sessions, restored.Events)
			fmt.Fprintln(cmd.ErrOrStderr(), "If you have redacted a secret since that backup was made, redact it again.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "overwrite the sessions that the store holds")
	return cmd
}
