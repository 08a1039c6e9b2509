package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) briefCommand() *cobra.Command {
	var (
		flags upstreamFlags
		model string
	)
	cmd := &cobra.Command{
		Use:   "brief ID|FILE",
		Short: "Print the prompt with which any agent can take a session's task over",
		Long: "Print the continuation prompt for a stored session or a saved log. The session is not changed.\n" +
			"With --upstream, --model or relay.summary, a model writes the summary. Without, the prompt is mechanical.",
		Example: "  handoff brief k3v7 | codex exec -",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.loadConfig(flags.url)
			if err != nil {
				return err
			}
			in, lastModel, err := a.briefInput(cmd, args[0])
			if err != nil {
				return err
			}
			policy := cfg.Relay
			if model != "" || flags.url != "" && policy.Summary.Model == "" {
				policy.Summary.Provider, policy.Summary.Model = config.DefaultUpstream, cmp.Or(model, lastModel)
				if policy.Summary.Model == "" {
					return errors.New("the conversation names no model: give --model NAME")
				}
			}
			in.Reason, in.Limits.Window = "a brief was asked for", cmp.Or(int(flags.window), in.Limits.Window)
			if policy.Summary.Model != "" {
				routes, err := route.NewTable(cfg, int(flags.window), newLogger(cmd.ErrOrStderr()))
				if err != nil {
					return err
				}
				defer routes.Close()
				if in.Model, err = routes.Offline(nil, 0).Briefer(policy); err != nil {
					return err
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Asking %s for the summary...\n", printable(policy.Summary.Model))
			}
			brief, err := policy.Brief(cmd.Context(), in)
			if err != nil {
				return fmt.Errorf("the model wrote no valid summary: %w", err)
			}
			return printText(cmd.OutOrStdout(), brief.Prompt)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&model, "model", "", "the `name` of the model that writes the summary (default: the session's latest)")
	return cmd
}

// briefInput reads a log file, or else a stored session, and names its latest model.
func (a *app) briefInput(cmd *cobra.Command, source string) (in relay.Input, model string, err error) {
	if info, err := os.Stat(source); err == nil && !info.IsDir() || filepath.Base(source) != source {
		file, err := readConversation(source, cmd.ErrOrStderr())
		if err != nil {
			return in, "", err
		}
		return session.BriefOn(filepath.Base(source), file.Events), file.Request.Model, nil
	}
	err = a.withSession(cmd.Context(), source, func(st *store.Store, s store.Session) error {
		latest, err := session.LoadLatest(cmd.Context(), st, s.ID)
		if err == nil {
			model = latest.Model()
			in, err = session.LoadBrief(cmd.Context(), st, s.ID)
		}
		return err
	})
	return in, model, err
}
