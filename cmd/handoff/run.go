package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/doctor"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/guard"
	"github.com/handoff/handoff/internal/launch"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
)

// An agentRun is an agent, and the gateway that lives as long as it does.
type agentRun struct {
	upstreamFlags
	model string
	argv  []string
	from  string

	cfg      *config.Config
	found    bool // the server was found by a search
	stderr   io.Writer
	dataDir  string
	counters metrics.Counters
	takeover *gateway.Takeover // nil without --from
}

func (a *app) runCommand() *cobra.Command {
	r := new(agentRun)
	cmd := &cobra.Command{
		Use:   "run [--upstream URL] [--from ID] -- AGENT...",
		Short: "Run an agent with a gateway of its own",
		Long: "Run an agent with a gateway of its own, without changing the agent's settings.\n" +
			"With no upstream given or configured, it looks for a model server on this machine.\n" +
			"It knows aider, claude, cline, codex, mini, opencode, pi and qwen.\nAny other program gets OPENAI_BASE_URL and ANTHROPIC_BASE_URL.",
		Example: "  handoff run -- opencode\n  handoff run --upstream http://127.0.0.1:8080 -- opencode\n  handoff run --from last -- codex",
		RunE: func(cmd *cobra.Command, argv []string) (err error) {
			if r.argv = argv; len(argv) == 0 {
				return errors.New("name the agent to run, as in: handoff run -- opencode")
			}
			if _, err := exec.LookPath(argv[0]); err != nil {
				return err
			}
			if r.cfg, err = a.loadConfig(r.url); err != nil {
				return err
			}
			r.stderr = cmd.ErrOrStderr()
			if cmd.Flags().Changed("from") {
				if r.takeover, err = a.findTakeover(cmd.Context(), r.from, r.stderr); err != nil {
					return err
				}
			}
			if err := r.findServer(cmd.Context()); err != nil {
				return err
			}
			if r.dataDir, err = a.dataDir(); err != nil {
				return err
			}
			return a.withWholeStore(cmd.Context(), func(st *store.Store) error {
				log, err := r.openLog()
				if err != nil {
					return err
				}
				defer log.Close()
				status, err := r.run(cmd.Context(), st, newLogger(log).With("pid", os.Getpid()))
				if err != nil {
					return err
				}
				if r.takeover != nil {
					printTakeover(r.stderr, r.takeover)
				}
				printTotals(r.stderr, r.counters.Totals())
				if status != 0 {
					return exitStatus(status)
				}
				return nil
			})
		},
	}
	r.register(cmd)
	cmd.Flags().StringVar(&r.model, "model", "", "the `name` of the model for the agent to use (default the server's only one)")
	cmd.Flags().StringVar(&r.from, "from", "", "have the agent take over the task of the session with this `id`")
	cmd.Flags().SetInterspersed(false) // what follows the agent's name is the agent's
	return cmd
}

// findServer looks for a model server, unless one is configured.
func (r *agentRun) findServer(ctx context.Context) error {
	found, err := doctor.Locate(ctx, r.cfg, usualServers)
	if r.found = found != nil; r.found {
		fmt.Fprintf(r.stderr, "handoff: using %s\n", found)
	}
	return err
}

// openLog opens the file that the gateway logs to, since the terminal is the agent's.
func (r *agentRun) openLog() (*os.File, error) {
	return os.OpenFile(filepath.Join(r.dataDir, "run.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// run returns the agent's exit status.
func (r *agentRun) run(ctx context.Context, st *store.Store, log *slog.Logger) (int, error) {
	routes, err := route.NewTable(r.cfg, int(r.window), log)
	if err != nil {
		return 0, err
	}
	defer routes.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	door, err := guard.New(listener.Addr(), "")
	if err != nil {
		return 0, err
	}
	scratch, err := os.MkdirTemp("", "handoff-run-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	scope := runScope{workspace: store.Workspace("."), dir: scratch}
	agent, err := r.command(ctx, routes.Default(), listener.Addr(), scope)
	if err != nil {
		return 0, err
	}

	g := gateway.New(gateway.Options{
		Config: func() *config.Config { return r.cfg }, Routes: routes, Store: st, Log: log,
		Workspace: scope.workspace, Agent: launch.Name(r.argv[0]), Metrics: &r.counters, Shell: true, OnMain: scope.publisher(log),
		Personal: true, Takeover: r.takeover,
	})
	defer g.Close()
	var handler http.Handler = g
	if r.found {
		handler = withoutKeys(g)
	}
	// A signal ends ctx, but only the agent's exit ends its gateway.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error)
	go func() { served <- serveUntilDone(serving, listener, door.Wrap(handler), log) }()
	status, err := launch.Run(agent)
	stop()
	err = errors.Join(err, <-served)
	if warning := g.SizeWarning(); warning != "" { // some agents put their own words in place of a 413's
		fmt.Fprintln(r.stderr, "handoff:", warning)
	}
	return status, err
}

// command warns of what would stop the agent, and returns its command, pointed
// at the gateway on addr.
func (r *agentRun) command(ctx context.Context, u *route.Upstream, addr net.Addr, scope runScope) (*exec.Cmd, error) {
	env, err := scope.environ(r.dataDir)
	if err != nil {
		return nil, err
	}
	patient := doctor.Patient{Config: r.cfg, Server: u, Found: r.found, Model: r.model, Agent: r.argv}
	survey, problems := patient.Glance(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	printWarnings(r.stderr, problems)
	o := launch.Options{
		Gateway:  "http://" + addr.String(),
		Upstream: u.URL("/").Hostname(),
		Model:    survey.Model,
		Key:      os.Getenv(r.cfg.Upstreams[config.DefaultUpstream].APIKeyEnv),
		Env:      append(os.Environ(), env...),
		Dir:      scope.dir,
		Stdin:    os.Stdin,
	}
	if r.takeover != nil {
		o.Opening = gateway.Opening
	}
	agent, err := launch.Command(r.argv[0], r.argv[1:], o)
	switch listed := survey.Models; {
	case errors.Is(err, launch.ErrNoModel) && len(listed) == 0:
		return nil, fmt.Errorf("%w, and %s listed none: give --model NAME", err, u)
	case errors.Is(err, launch.ErrNoModel):
		const few = 8
		return nil, fmt.Errorf("%w: give --model NAME, such as %s", err, printable(strings.Join(listed[:min(len(listed), few)], ", ")))
	case err != nil:
		return nil, err
	}
	agent.Stdin, agent.Stdout, agent.Stderr = os.Stdin, os.Stdout, os.Stderr
	return agent, nil
}

func printTotals(w io.Writer, t metrics.Totals) {
	if t.Requests == 0 {
		fmt.Fprintln(w, "handoff: the agent sent no turn through the gateway")
		return
	}
	fmt.Fprintf(w, "handoff: turns %d, handoffs %d, waited %.0f s for summaries, cache share %d%%\n",
		t.Requests, t.Handoffs, t.Waited.Seconds(), 100*t.Cached/max(t.Prompt, 1))
}
