package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) readCommand() *cobra.Command {
	var (
		r      history.Read
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "read ID SEQ",
		Short: "Print one event of a session, whole",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.Seq, err = parseSeq(args[1]); err != nil {
				return err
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
				return printResult(cmd, page, page.Format(false), asJSON)
			})
		},
	}
	cmd.Flags().IntVar(&r.Offset, "offset", 0, "skip this many characters, as a search hit gives them")
	cmd.Flags().IntVar(&r.Before, "before", 0, "add a line for each of this many earlier events")
	cmd.Flags().IntVar(&r.After, "after", 0, "add a line for each of this many later events")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object, with the reasoning and control characters")
	return cmd
}

func parseSeq(text string) (conversation.Seq, error) {
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, fmt.Errorf("SEQ must be an event's number, as `handoff search` shows it, not %q", text)
	}
	return conversation.Seq(n), nil
}
