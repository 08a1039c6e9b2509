package main

import (
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/sidecar"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) sidecarCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "sidecar",
		Short:  "Serve the DSH bundle, on standard input and output",
		Hidden: true, // the bundle starts it
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // if DSH is gone, there is still a session's end to store
			return a.withWholeStore(cmd.Context(), func(st *store.Store) error {
				stream := struct {
					io.ReadCloser
					io.Writer
				}{io.NopCloser(cmd.InOrStdin()), cmd.OutOrStdout()}
				sidecar.Serve(cmd.Context(), stream, st, newLogger(cmd.ErrOrStderr()).With("plugin", "handoff"))
				return nil
			})
		},
	}
}
