package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

type compactFlags struct {
	upstreamFlags
	model, session, focus string
	asJSON, preview       bool
}

func (a *app) compactCommand() *cobra.Command {
	var flags compactFlags
	cmd := &cobra.Command{
		Use:   "compact FILE | --session ID",
		Short: "Print the handoff for a saved conversation, or compact a session at its next request",
		Long: "Print the Context Handoff for a saved conversation, with sizes on stderr. Nothing is stored.\n" +
			"With --upstream or --model, a model writes the summary. Without, the handoff is mechanical.\n" +
			"Unless --window or the server gives the window, it is 16k, doubled until the fixed prompt leaves a quarter free.\n" +
			"With --session and --preview, the configured server writes the summary, if there is one.",
		Example: "  handoff compact examples/session.json --window 8k\n  handoff compact session.json --upstream http://127.0.0.1:8080 --model qwen3\n" +
			`  handoff compact --session last --focus "the failing test" --preview`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := session.CheckFocus(flags.focus); err != nil {
				return err
			}
			switch {
			case (flags.session == "") == (len(args) == 0):
				return errors.New("give either a FILE or --session ID")
			case flags.session == "":
				return a.compactFile(cmd, args[0], flags)
			case flags.preview:
				return a.previewSession(cmd, flags)
			case flags.url != "" || flags.model != "" || flags.window != 0 || flags.asJSON:
				return errors.New("with --session, the flags --upstream, --window, --model and --json are only for --preview")
			}
			return a.compactSession(cmd, flags.session, flags.focus)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.model, "model", "", "the `name` of the model that writes the summary (default: the file's)")
	cmd.Flags().StringVar(&flags.session, "session", "", "the `id` of a session")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the compacted request instead of the handoff")
	cmd.Flags().StringVar(&flags.focus, "focus", "", "`text` that says what this one summary must keep")
	cmd.Flags().BoolVar(&flags.preview, "preview", false, "print the session's next handoff now, and commit nothing")
	return cmd
}

func (a *app) compactSession(cmd *cobra.Command, id, focus string) error {
	if focus != "" {
		if err := onlyThePerson(cmd, nil); err != nil {
			return err
		}
	}
	return a.withSession(cmd.Context(), id, func(st *store.Store, s store.Session) error {
		if !s.Compactable() {
			return fmt.Errorf("session %s does not run through the gateway or DSH, so it has no next request", s.ID)
		}
		if err := st.RequestCompaction(cmd.Context(), s.ID, focus); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Session %s will be compacted at its next request.\n", s.ID)
		return nil
	})
}
