package main

import (
	"context"
	"io"
	"os/signal"
	"sync"
	"syscall"
	"time"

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
				log := newLogger(cmd.ErrOrStderr()).With("plugin", "handoff")
				st.ReportTo(log)
				ctx, stop := context.WithCancel(cmd.Context())
				var retention sync.WaitGroup
				retention.Go(func() { st.Retain(ctx, a.maxAge) })
				sidecar.Serve(ctx, stream, st, log)
				stop()
				retention.Wait()
				return nil
			})
		},
	}
}

// maxAge is all that the sidecar takes from the settings file. A broken file erases nothing.
func (a *app) maxAge() time.Duration {
	cfg, err := a.loadConfig("")
	if err != nil {
		return 0
	}
	return cfg.Retention.MaxAge
}
