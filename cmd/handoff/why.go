package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) whyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "why ID TEXT",
		Short:   "Say where some text is in a session, whether the model sees it, and what hid it",
		Example: `  handoff why last "port 8443"`,
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := strings.Join(args[1:], " ")
			if strings.TrimSpace(text) == "" {
				return errors.New("TEXT is empty")
			}
			view, err := a.view(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			where := view.Why(text)
			report := where.String()
			switch {
			case !where.Found() && !asJSON:
				return errors.New("the session does not have those words in that order; `handoff search` finds others like them")
			case len(where.InView) == 0 && where.Found():
				newest := where.Sources[len(where.Sources)-1].Seq
				report += fmt.Sprintf("\nTo keep it in view: handoff pin %s TEXT\nTo bring it back once, tell the agent to read seq %d of its history.", view.Session, newest)
			}
			return printResult(cmd, where, report, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}
