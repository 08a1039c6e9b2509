package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/route"
)

func (a *app) configCommand() *cobra.Command {
	var (
		flags  upstreamFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show the settings in force, and where each comes from",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadConfig(flags.url)
			if err != nil {
				return err
			}
			if routes, err := route.NewTable(cfg, int(flags.window), newLogger(cmd.ErrOrStderr())); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning: `handoff serve` would refuse these settings:", err)
			} else {
				routes.Close()
			}
			out := cmd.OutOrStdout()
			if asJSON {
				return printJSON(out, cfg.Settings())
			}
			dir, err := a.dataDir()
			if err != nil {
				return err
			}
			path, err := a.configPath()
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "Data folder: %s\nConfig file: %s\n\n", dir, path)
			table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "KEY\tVALUE\tFROM")
			for _, s := range cfg.Settings() {
				fmt.Fprintf(table, "%s\t%s\t%s\n", s.Key, s.Value, s.Source)
			}
			if flags.window > 0 {
				fmt.Fprintf(table, "\n%s\n", compact.NewBudget(cfg.Compaction.Base, compact.Limits{Window: int(flags.window)}))
			}
			return table.Flush()
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}
