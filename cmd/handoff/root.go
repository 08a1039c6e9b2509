package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// version is set by release builds.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// An app holds the flags that every command takes.
type app struct {
	data, configFile string
}

func newRootCommand() *cobra.Command {
	a := new(app)
	root := &cobra.Command{
		Use:           "handoff",
		Short:         "Let a coding agent on a small-context model work without end",
		Version:       cmp.Or(buildVersion(), "(devel)"),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.data, "data", "", "the data `folder` (default $HANDOFF_HOME, else ~/.handoff)")
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "the settings `file` (default config.yaml in the data folder)")
	root.AddCommand(
		a.serveCommand(),
		a.runCommand(),
		a.doctorCommand(),
		a.compactCommand(),
		a.briefCommand(),
		a.sessionsCommand(),
		a.showCommand(),
		a.whyCommand(),
		a.statsCommand(),
		a.pinCommand(),
		a.pinsCommand(),
		a.unpinCommand(),
		a.editCommand(),
		a.undoCommand(),
		a.searchCommand(),
		a.readCommand(),
		a.traceCommand(),
		a.mcpCommand(),
		a.importCommand(),
		a.exportCommand(),
		a.deleteCommand(),
		a.redactCommand(),
		a.pruneCommand(),
		a.backupCommand(),
		a.restoreCommand(),
		a.repairCommand(),
		a.configCommand(),
		a.dshCommand(),
		a.sidecarCommand(),
	)
	a.completeArguments(root)
	for _, cmd := range root.Commands() {
		cmd.Args = withUsage(cmd.Args)
		if strings.Contains(cmd.Use, "TEXT") || strings.Contains(cmd.Use, "QUERY") {
			cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
				return fmt.Errorf("%w\nIf that is part of the text, put -- before the text", err)
			})
		}
	}
	return root
}

// withUsage makes a complaint about arguments say which are wanted.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	if check == nil {
		return nil
	}
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
		}
		return nil
	}
}

func (a *app) dataDir() (string, error) {
	dir, err := expandHome(cmp.Or(a.data, os.Getenv("HANDOFF_HOME"), "~/.handoff"))
	if err != nil {
		return "", fmt.Errorf("no data folder: give --data or set HANDOFF_HOME (%w)", err)
	}
	return dir, nil
}

// expandHome does what a shell would: paths also come from agents' settings files.
func expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

func (a *app) configPath() (string, error) {
	if a.configFile != "" {
		return expandHome(a.configFile)
	}
	dir, err := a.dataDir()
	return filepath.Join(dir, "config.yaml"), err
}

// loadConfig reads the settings. An upstream, if not empty, is that of --upstream.
func (a *app) loadConfig(upstream string) (*config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(path, a.configFile != "")
	if err == nil {
		cfg.SetUpstream(upstream)
	}
	return cfg, err
}

// withStore runs f on the open data folder. Inside `handoff run`, f sees only that run's workspace.
func (a *app) withStore(ctx context.Context, f func(*store.Store) error) error {
	return a.withOpened(ctx, store.Visit, func(st *store.Store) error {
		if scope, ok := insideRun(); ok {
			st.Confine(scope.workspace)
		}
		return f(st)
	})
}

// withWholeStore is for the commands that record conversations, which name their own workspaces.
func (a *app) withWholeStore(ctx context.Context, f func(*store.Store) error) error {
	return a.withOpened(ctx, store.Open, f)
}

func (a *app) withOpened(ctx context.Context, open func(context.Context, string, store.Reader) (*store.Store, error), f func(*store.Store) error) error {
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	st, err := open(ctx, dir, dialects.Read)
	if err != nil {
		return err
	}
	return errors.Join(f(st), st.Close())
}

// withSession runs f on the session that a person means by id.
func (a *app) withSession(ctx context.Context, id string, f func(*store.Store, store.Session) error) error {
	return a.withStore(ctx, func(st *store.Store) error {
		found, err := resolve(ctx, st, id)
		if err != nil {
			return err
		}
		return f(st, found)
	})
}

// withStored is like withSession, for the commands that see and steer what the model sees.
func (a *app) withStored(ctx context.Context, id string, f func(*session.Stored) error) error {
	cfg, err := a.loadConfig("")
	if err != nil {
		return err
	}
	return a.withSession(ctx, id, func(st *store.Store, s store.Session) error {
		stored, err := session.Load(ctx, st, cfg, s.ID, 0)
		if err != nil {
			return err
		}
		return f(stored)
	})
}

// onlyThePerson refuses a command that an agent has started from inside `handoff run` or DSH.
func onlyThePerson(cmd *cobra.Command, _ []string) error {
	if _, inside := insideRun(); inside {
		return fmt.Errorf("only the user may run `%s`, from a shell of their own: this one is an agent's, inside `handoff run`", cmd.CommandPath())
	}
	if os.Getenv("DSH_SESSION_ID") != "" { // DSH sets it for an agent's shell calls alone
		return fmt.Errorf("only the user may run `%s`, from a shell of their own: this one is an agent's, inside DSH", cmd.CommandPath())
	}
	return nil
}

func resolve(ctx context.Context, st *store.Store, id string) (store.Session, error) {
	found, err := st.Resolve(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; `handoff sessions` lists them", err)
	}
	return found, err
}
