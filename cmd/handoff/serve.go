package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/console"
	"github.com/handoff/handoff/internal/doctor"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/guard"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
)

// tokenVariable holds the listener's token, unless --token-env names another.
const tokenVariable = "HANDOFF_TOKEN"

type serveFlags struct {
	upstreamFlags
	listen, tokenEnv string
	readOnly         bool
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:     "serve [--upstream URL]",
		Short:   "Run the gateway between an agent and its model server, and the console",
		Long:    "Run the gateway between an agent and its model server, and the console.\nWithout an upstream, the console runs alone.",
		Example: "  handoff serve --upstream http://127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.serve(cmd.Context(), cmd.ErrOrStderr(), flags)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.listen, "listen", "127.0.0.1:8787", "the `address` to listen on; any but loopback needs a token")
	cmd.Flags().StringVar(&flags.tokenEnv, "token-env", tokenVariable, "the environment `variable` that holds the token")
	cmd.Flags().BoolVar(&flags.readOnly, "read-only", false, "let the console change nothing")
	return cmd
}

func (a *app) serve(ctx context.Context, stderr io.Writer, flags serveFlags) error {
	log := newLogger(stderr)
	cfg, err := a.loadConfig(flags.url)
	if err != nil {
		return err
	}
	path, err := a.configPath()
	if err != nil {
		return err
	}
	var routes route.Table
	if cfg.Upstreams[config.DefaultUpstream].URL != "" {
		if routes, err = route.NewTable(cfg, int(flags.window), log); err != nil {
			return err
		}
		defer routes.Close()
	}
	listener, door, err := flags.open()
	if err != nil {
		return err
	}
	defer listener.Close()

	return a.withWholeStore(ctx, func(st *store.Store) error {
		pages := console.New(console.Options{
			Store: st, Settings: config.Follow(path, cfg, log), Metrics: new(metrics.Counters),
			ReadOnly: flags.readOnly, NeedsToken: door.NeedsToken(), Log: log,
		})
		fmt.Fprintf(stderr, "The console is at http://%s/\n", listener.Addr())
		prefix := ""
		if door.NeedsToken() {
			prefix = "/t/$" + flags.tokenEnv
			fmt.Fprintln(stderr, "A browser asks for a password: give the token, with any user name.")
		}
		if u := routes.Default(); u == nil {
			fmt.Fprintln(stderr, "There is no gateway: to serve an agent, give --upstream URL or set upstreams.default.url.")
		} else {
			g := gateway.New(gateway.Options{Config: pages.Settings.Config, Routes: routes, Store: st, Metrics: pages.Metrics, Log: log, Workspace: "default"})
			defer g.Close()
			pages.Gateway = g
			fmt.Fprintf(stderr, "Handoff is serving %s\nGive your agent this base URL: http://%s%s/v1\n", u, listener.Addr(), prefix)
			go func() {
				if _, problems := (doctor.Patient{Config: cfg, Server: u}).Glance(ctx); ctx.Err() == nil {
					printWarnings(stderr, problems)
				}
				showBudgets(ctx, stderr, cfg, u, int(flags.window), pages)
			}()
		}
		return serveUntilDone(ctx, listener, door.Wrap(pages), log)
	})
}

// open listens, but not before the address is known to have the guard that it needs.
func (f *serveFlags) open() (net.Listener, *guard.Guard, error) {
	addr, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	token := strings.TrimSpace(os.Getenv(f.tokenEnv))
	if token == "" && f.tokenEnv != tokenVariable { // not quoted: it may be the token itself
		return nil, nil, errors.New("--token-env takes the name of an environment variable, and that one is not set")
	}
	door, err := guard.New(addr, token)
	if err != nil {
		return nil, nil, fmt.Errorf("listen on %s with $%s: %w", f.listen, f.tokenEnv, err)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, door, nil
}

// showBudgets prints what can be known before an agent has shown its prompt,
// and tells the console of the models that it finds.
func showBudgets(ctx context.Context, w io.Writer, cfg *config.Config, u *route.Upstream, window int, pages *console.Console) {
	show := func(label, model string, window int) {
		budget := compact.NewBudget(cfg.Policy(u.Name(), model), compact.Limits{Window: window})
		fmt.Fprintf(w, "Budget for %s, before the agent's fixed prompt:\n  %s\n", printable(label), budget)
	}
	const few = 3
	header, shown := u.Target("").Header, false
	if models := u.Models(ctx, header); len(models) <= few {
		for _, model := range models {
			if found := u.Window(ctx, model, header); found.Tokens > 0 {
				show(model+" ("+found.Source+")", model, found.Tokens)
				pages.AddModel(u.Name(), model, found.Tokens)
				shown = true
			}
		}
	}
	switch p := cfg.Compaction.Base; {
	case shown || ctx.Err() != nil:
	case window > 0:
		show("--window", "", window)
	default:
		tail := strconv.Itoa(p.RetainTokens)
		if p.RetainRatio > 0 {
			tail = fmt.Sprintf("%.0f%% of the window", 100*p.RetainRatio)
		}
		fmt.Fprintf(w, "The window is looked up at each model's first request. Until it scales them, a handoff is due at %.0f%% of the room, "+
			"with a summary of up to %d tokens and a tail of up to %s.\n", 100*p.ThresholdRatio, p.MaxTokens, tail)
	}
	if !cfg.Compaction.Base.Auto {
		fmt.Fprintln(w, "But compaction.auto is off, so a handoff is made only when you ask for it.")
	}
}
