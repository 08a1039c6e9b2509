package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) searchCommand() *cobra.Command {
	var (
		id     string
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find the events that best match some words, a phrase or a question",
		Long: "Find the events that best match some words, a phrase or a question.\n" +
			"Inside `handoff run`, --session defaults to the agent's own, and the list is cut to fit its window.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			agent, err := agentShell()
			if err != nil {
				return err
			}
			search := func(st *store.Store, sessions ...string) error {
				s := history.Search{Query: strings.Join(args, " "), Scope: store.Scope{Sessions: sessions}, Limit: limit}
				if agent != nil && !asJSON {
					list, err := agent.Search(cmd.Context(), history.New(st), s)
					if err != nil {
						return err
					}
					return printResult(cmd, nil, list, false)
				}
				hits, err := history.New(st).Search(cmd.Context(), s)
				if err != nil {
					return err
				}
				return printHits(cmd, hits, asJSON)
			}
			named := cmd.Flags().Changed("session")
			if !named && agent != nil && agent.Session != "" {
				id, named = agent.Session, true
			}
			if named {
				return a.withSession(cmd.Context(), id, func(st *store.Store, s store.Session) error { return search(st, s.ID) })
			}
			return a.withStore(cmd.Context(), func(st *store.Store) error {
				sessions, err := st.SessionIDs(cmd.Context())
				if err != nil {
					return err
				}
				return search(st, sessions...)
			})
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; a query that starts with a dash goes after --, as in `handoff search -- --force`", err)
	})
	cmd.Flags().StringVar(&id, "session", "", "search only the session with this `id`, and what it inherited")
	cmd.Flags().IntVar(&limit, "limit", history.DefaultLimit, "the most hits to show")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func printHits(cmd *cobra.Command, hits []history.Hit, asJSON bool) error {
	if len(hits) == 0 && !asJSON {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing matches.")
		return nil
	}
	shown := make([]string, len(hits))
	for i, hit := range hits {
		shown[i] = hit.Format(true)
	}
	return printResult(cmd, hits, strings.Join(shown, "\n\n"), asJSON)
}

// printResult prints a value as JSON, or its text for a terminal.
func printResult(cmd *cobra.Command, value any, text string, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), value)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(text))
	return err
}
