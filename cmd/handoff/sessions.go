package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

// minuteLayout is how a person is shown a time, which is local.
const minuteLayout = "2006-01-02 15:04"

type sessionRow struct {
	store.Session
	Handoffs int `json:"handoffs"`
}

func (a *app) sessionsCommand() *cobra.Command {
	var (
		filter sessionFilter
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List the stored sessions, the most recently used first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter.all = filter.all || asJSON
			return a.withStore(cmd.Context(), func(st *store.Store) error {
				sessions, err := filter.choose(cmd.Context(), st)
				if err != nil {
					return err
				}
				handoffs, err := st.Handoffs(cmd.Context())
				if err != nil {
					return err
				}
				rows := make([]sessionRow, len(sessions.shown))
				for i, s := range sessions.shown {
					rows[i] = sessionRow{s, handoffs[s.ID]}
				}
				switch {
				case asJSON:
					return printJSON(cmd.OutOrStdout(), rows)
				case len(sessions.stored) == 0:
					fmt.Fprintln(cmd.ErrOrStderr(), "No sessions yet. Run `handoff serve` and point an agent at it, or `handoff import` saved ones.")
				case len(sessions.all) == 0:
					fmt.Fprintln(cmd.ErrOrStderr(), filter.explainEmpty(sessions.stored))
				case len(rows) > 0:
					err = printSessions(cmd.OutOrStdout(), rows)
				}
				if hidden := len(sessions.all) - len(rows); hidden > 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "Side sessions and superseded forks: %d more, which --all lists.\n", hidden)
				}
				return err
			})
		},
	}
	filter.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func printSessions(w io.Writer, rows []sessionRow) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tUPDATED\tLAST SEQ\tHANDOFFS\tAGENT\tWORKSPACE\tTITLE")
	for _, r := range rows {
		if r.Parent != "" {
			r.Title = fmt.Sprintf("(%s of %s) %s", r.Relation, r.Parent, r.Title)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\t%s\n", tableCell(r.ID), r.Updated.Format(minuteLayout), r.Head, r.Handoffs,
			tableCell(agentOf(r.Session)), tableCell(r.Workspace), tableCell(r.Title))
	}
	return table.Flush()
}
