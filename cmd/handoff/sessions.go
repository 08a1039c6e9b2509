package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

func (a *app) sessionsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List the stored sessions, the most recently used first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), func(st *store.Store) error {
				sessions, err := st.Sessions(cmd.Context())
				if err != nil {
					return err
				}
				handoffs, err := st.Handoffs(cmd.Context())
				if err != nil {
					return err
				}
				type row struct {
					store.Session
					Handoffs int `json:"handoffs"`
				}
				rows := make([]row, len(sessions))
				for i, s := range sessions {
					rows[i] = row{s, handoffs[s.ID]}
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), rows)
				}
				if len(rows) == 0 {
					fmt.Fprintln(cmd.ErrOrStderr(), "No sessions yet. Run `handoff serve` and point an agent at it, or `handoff import` saved ones.")
					return nil
				}
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "ID\tUPDATED\tLAST SEQ\tHANDOFFS\tWORKSPACE\tTITLE")
				for _, r := range rows {
					if r.Parent != "" {
						r.Title = fmt.Sprintf("(%s of %s) %s", r.Relation, r.Parent, r.Title)
					}
					fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%s\n",
						tableCell(r.ID), r.Updated.Format("2006-01-02 15:04"), r.Head, r.Handoffs, tableCell(r.Workspace), tableCell(r.Title))
				}
				return table.Flush()
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// tableCell keeps text from starting a column or a row of its own.
func tableCell(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }
