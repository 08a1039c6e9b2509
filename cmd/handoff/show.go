package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) showCommand() *cobra.Command {
	var handoffAlone, asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print what a session's model sees now, with the size of each part",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			view, err := a.view(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if !handoffAlone {
				return printResult(cmd, view, view.String(), asJSON)
			}
			handoff, ok := view.Handoff()
			if !ok {
				return errors.New("the session has had no handoff")
			}
			return printResult(cmd, handoff, handoff.Text, asJSON)
		},
	}
	cmd.Flags().BoolVar(&handoffAlone, "handoff", false, "print only the handoff in force")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}
