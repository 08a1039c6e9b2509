package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

func (a *app) repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "repair",
		Short:   "Check the store, save what can be read of a damaged one, and finish any deletion",
		Args:    cobra.NoArgs,
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, w := cmd.Context(), cmd.ErrOrStderr()
			dir, err := a.dataDir()
			if err != nil {
				return err
			}
			saved, err := store.Repair(ctx, dir, dialects.Read)
			switch {
			case err != nil:
				return err
			case saved == nil:
				fmt.Fprintln(w, "The store is sound.")
			default:
				fmt.Fprintf(w, "The store was damaged. Saved: sessions %d, events %d.\n", saved.Sessions, saved.Events)
				if saved.Incomplete != nil {
					fmt.Fprintf(w, "Rows may be missing from: %s.\n", strings.Join(saved.Incomplete, ", "))
				}
				if saved.LostRedactions() {
					fmt.Fprintln(w, "Warning:", store.ForgotSecrets)
				}
				fmt.Fprintf(w, "The damaged file is kept as %s. It holds conversations: remove it when you no longer need it.\n", saved.Kept)
			}
			return a.withStore(ctx, func(st *store.Store) error { return st.Scrub(ctx) })
		},
	}
}
