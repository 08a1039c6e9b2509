package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
)

// drainTimeout is how long replies in progress get to finish at shutdown.
const drainTimeout = 2 * time.Minute

// upstreamFlags name a model server.
type upstreamFlags struct {
	url    string
	window config.Tokens
}

func (f *upstreamFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "upstream", "", "the model server's `URL`, with or without /v1")
	cmd.Flags().Var(&f.window, "window", "the context window, such as 32k; lowers what the server reports")
}

func (a *app) serveCommand() *cobra.Command {
	var (
		flags  upstreamFlags
		listen string
	)
	cmd := &cobra.Command{
		Use:     "serve --upstream URL",
		Short:   "Run the gateway between an agent and its model server",
		Example: "  handoff serve --upstream http://127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, log := cmd.Context(), newLogger(cmd.ErrOrStderr())
			cfg, err := a.loadConfig(flags.url)
			if err != nil {
				return err
			}
			routes, err := route.NewTable(cfg, int(flags.window), log)
			if err != nil {
				return err
			}
			defer routes.Close()
			if routes.Default() == nil {
				return errors.New("no model server: give --upstream URL, or set upstreams.default.url")
			}
			return a.withStore(ctx, func(st *store.Store) error {
				listener, err := net.Listen("tcp", listen)
				if err != nil {
					return fmt.Errorf("%w; choose another address with --listen", err)
				}
				g := gateway.New(gateway.Options{Config: func() *config.Config { return cfg }, Routes: routes, Store: st, Log: log, Workspace: "default"})
				defer g.Close()
				fmt.Fprintf(cmd.ErrOrStderr(), "Handoff is serving %s\nGive your agent this base URL: http://%s/v1\n", routes.Default(), listener.Addr())
				go showBudgets(ctx, cmd.ErrOrStderr(), cfg, routes.Default(), int(flags.window))
				return serveUntilDone(ctx, listener, g, log)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8787", "the `address` to listen on")
	return cmd
}

// serveUntilDone serves until ctx ends, then lets replies in progress finish.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       15 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.Info("finishing the replies in progress; signal again to stop at once")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

// showBudgets prints what can be known before an agent has shown its prompt.
func showBudgets(ctx context.Context, w io.Writer, cfg *config.Config, u *route.Upstream, window int) {
	show := func(label, model string, window int) {
		budget := compact.NewBudget(cfg.Policy(u.Name(), model), compact.Limits{Window: window})
		fmt.Fprintf(w, "Budget for %s, before the agent's fixed prompt:\n  %s\n", printable(label), budget)
	}
	const few = 3
	header, shown := u.Target(u.Dialect, nil).Header, false
	if models := u.Models(ctx, header); len(models) <= few {
		for _, model := range models {
			if found := u.Window(ctx, model, header); found.Tokens > 0 {
				show(model+" ("+found.Source+")", model, found.Tokens)
				shown = true
			}
		}
	}
	switch p := cfg.Compaction.Base; {
	case shown || ctx.Err() != nil:
	case window > 0:
		show("--window", "", window)
	default:
		fmt.Fprintf(w, "The window is looked up at each model's first request. Until it scales them, a handoff is due at %.0f%% of the room, "+
			"with a summary of up to %d tokens and a tail of up to %d.\n", 100*p.ThresholdRatio, p.MaxTokens, p.RetainTokens)
	}
}
