package main

import (
	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) traceCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trace ID [SEQ]",
		Short: "Show a session's ancestors and descendants, or what an event is linked to",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSession(cmd.Context(), args[0], func(st *store.Store, s store.Session) error {
				if len(args) == 1 {
					others, err := st.Sessions(cmd.Context())
					if err != nil {
						return err
					}
					family := history.FamilyOf(s, others)
					return printResult(cmd, family, family.String(), asJSON)
				}
				seq, err := parseSeq(args[1])
				if err != nil {
					return err
				}
				trace, err := history.New(st).Trace(cmd.Context(), s.ID, seq)
				if err != nil {
					return err
				}
				return printResult(cmd, trace, trace.String(), asJSON)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}
