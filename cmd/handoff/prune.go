package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) pruneCommand() *cobra.Command {
	var (
		period string
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:     "prune --older-than PERIOD",
		Short:   "Erase the sessions that have not been used for some time",
		Example: "  handoff prune --older-than 30d --dry-run",
		Args:    cobra.NoArgs,
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, _ []string) error {
			age, err := a.pruningAge(period, cmd.Flags().Changed("older-than"))
			if err != nil {
				return err
			}
			dir, err := a.dataDir()
			if err != nil {
				return err
			}
			size := store.Bytes(dir)
			var sessions []store.Session
			err = a.withStore(cmd.Context(), func(st *store.Store) (err error) {
				choose := st.Prune
				if dryRun {
					choose = st.Expired
				}
				sessions, err = choose(cmd.Context(), time.Now().Add(-age))
				return err
			})
			for _, s := range sessions {
				fmt.Fprintf(cmd.OutOrStdout(), "%s  %s  %s\n", printable(s.ID), s.Updated.Format(minuteLayout), printable(s.Title))
			}
			switch {
			case err != nil:
			case dryRun:
				fmt.Fprintf(cmd.ErrOrStderr(), "Sessions that would be erased: %d. Nothing was changed.\n", len(sessions))
			default:
				fmt.Fprintf(cmd.ErrOrStderr(), "Sessions erased: %d. The store took %s, and now takes %s.\n", len(sessions), megabytes(size), megabytes(store.Bytes(dir)))
				a.nameCopies(cmd.ErrOrStderr())
			}
			return err
		},
	}
	cmd.Flags().StringVar(&period, "older-than", "", "the `period` since a session's last use, such as 12h or 30d (default retention.maxAge)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only list the sessions")
	return cmd
}

func (a *app) pruningAge(period string, given bool) (time.Duration, error) {
	if given {
		age, err := config.ParseMaxAge(period)
		if err != nil {
			return 0, fmt.Errorf("--older-than: %w", err)
		}
		return age, nil
	}
	cfg, err := a.loadConfig("")
	if err != nil {
		return 0, err
	} else if cfg.Retention.MaxAge == 0 {
		return 0, errors.New("give --older-than, as in --older-than 30d, or set retention.maxAge")
	}
	return cfg.Retention.MaxAge, nil
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
