package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) readCommand() *cobra.Command {
	var (
		r      history.Read
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "read [ID] SEQ",
		Short: "Print one event of a session, whole",
		Long: "Print one event of a session, whole.\n" +
			"Inside `handoff run`, ID defaults to the agent's own session, and a long event comes in pages.",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			agent, err := agentShell()
			if err != nil {
				return err
			}
			if args, err = withOwnSession(args, agent); err != nil {
				return err
			}
			if r.Seq, err = parseSeq(args[1]); err != nil {
				return err
			}
			format := func(p history.Page) string { return p.Format(false) }
			if agent != nil && !asJSON {
				r.Tokens, format = agent.Tokens(), agent.Format
			}
			if r.Before < 0 || r.After < 0 {
				return errors.New("--before and --after must be 0 or more")
			}
			return a.withSession(cmd.Context(), args[0], func(st *store.Store, s store.Session) error {
				r.Session = s.ID
				page, err := history.New(st).Read(cmd.Context(), r)
				if err != nil {
					return err
				}
				return printResult(cmd, page, format(page), asJSON)
			})
		},
	}
	cmd.Flags().IntVar(&r.Offset, "offset", 0, "skip this many characters, as a search hit gives them")
	cmd.Flags().IntVar(&r.Before, "before", 0, "add a line for each of this many earlier events")
	cmd.Flags().IntVar(&r.After, "after", 0, "add a line for each of this many later events")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object, with the reasoning and control characters")
	return cmd
}

// withOwnSession returns ID and SEQ, given both or an agent's SEQ alone.
func withOwnSession(args []string, agent *history.Shell) ([]string, error) {
	switch {
	case len(args) == 2:
		return args, nil
	case agent == nil:
		return nil, errors.New("only an agent under `handoff run` may leave the session out\nusage: handoff read ID SEQ")
	case agent.Session == "":
		return nil, errors.New("the agent has no session yet: name one, as in `handoff read ID SEQ`")
	}
	return []string{agent.Session, args[0]}, nil
}
