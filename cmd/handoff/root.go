package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// version is set by release builds.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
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
				if errors.As(err, new(*pflag.InvalidValueError)) {
					return err
				}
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
