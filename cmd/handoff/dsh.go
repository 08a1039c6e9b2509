package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/bundle"
)

func (a *app) dshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dsh install|remove|status|pack",
		Short: "Put Handoff into DeepSeek Harness, or take it out",
		Args:  cobra.NoArgs, // cobra checks them only for a command that runs
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		profileCommand("install", "Add the bundle, with this binary, to a DSH profile", a.installBundle),
		profileCommand("remove", "Take the bundle out of a DSH profile; no log or setting is deleted", removeBundle),
		profileCommand("status", "Say whether a DSH profile has the bundle; the exit status is 1 if not", bundleStatus),
		packCommand(),
	)
	return cmd
}

func profileCommand(name, short string, run func(*cobra.Command, bundle.Profile) error) *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:   name + " --profile NAME",
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd, bundle.Profile{Name: profile, Output: cmd.ErrOrStderr()})
		},
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the DSH profile's `name`, such as web or headless")
	_ = cmd.MarkFlagRequired("profile") // the flag exists
	return cmd
}

func (a *app) installBundle(cmd *cobra.Command, p bundle.Profile) error {
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	binary, err := bundle.Running()
	if err != nil {
		return err
	}
	if err := p.Install(cmd.Context(), filepath.Join(dir, "dsh"), binary); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Installed in profile %s. It is active from DSH's next start.\n", p.Name)
	return nil
}

func removeBundle(cmd *cobra.Command, p bundle.Profile) error {
	removed, err := p.Remove(cmd.Context())
	switch {
	case err != nil:
		return err
	case removed:
		fmt.Fprintf(cmd.OutOrStdout(), "Removed from profile %s. DSH's own compactor is back from its next start.\n", p.Name)
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "Not installed in profile %s.\n", p.Name)
	}
	return nil
}

func bundleStatus(cmd *cobra.Command, p bundle.Profile) error {
	status, err := p.Status()
	switch {
	case err != nil:
		return err
	case status.Source == "":
		fmt.Fprintf(cmd.OutOrStdout(), "Not installed in profile %s (%s).\n", p.Name, status.Dir)
	case !status.Active:
		fmt.Fprintf(cmd.OutOrStdout(), "Installed in profile %s, but not among its bundles; run `handoff dsh install` again.\n", p.Name)
	default:
		fmt.Fprintf(cmd.OutOrStdout(), "Installed in profile %s (%s), from %s.\n", p.Name, status.Dir, status.Source)
		if status.OtherBuild {
			fmt.Fprintf(cmd.ErrOrStderr(), "It has another build of Handoff, which may refuse this one's store; run `handoff dsh install --profile %s`.\n", p.Name)
		}
		return nil
	}
	return exitStatus(1)
}

func packCommand() *cobra.Command {
	var noticesFile string
	cmd := &cobra.Command{
		Use:   "pack FILE [OS/ARCH=BINARY]...",
		Short: "Write the bundle as an npm tarball, with this binary or with those given",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			binaries, err := parseBinaries(args[1:])
			if err != nil {
				return err
			}
			var notices []byte
			if noticesFile != "" {
				if notices, err = os.ReadFile(noticesFile); err != nil {
					return err
				}
			}
			var tarball bytes.Buffer
			if err := bundle.Pack(&tarball, notices, binaries...); err != nil {
				return err
			}
			return os.WriteFile(args[0], tarball.Bytes(), 0o644)
		},
	}
	cmd.Flags().StringVar(&noticesFile, "notices", "", "a `file` of licence notices for the binaries, to pack as NOTICES.txt")
	return cmd
}

func parseBinaries(args []string) (binaries []bundle.Binary, err error) {
	if len(args) == 0 {
		running, err := bundle.Running()
		return []bundle.Binary{running}, err
	}
	for _, arg := range args {
		platform, path, _ := strings.Cut(arg, "=")
		system, arch, _ := strings.Cut(platform, "/")
		if arch == "" || path == "" {
			return nil, fmt.Errorf("%q is not like linux/amd64=dist/handoff", arg)
		}
		binaries = append(binaries, bundle.Binary{OS: system, Arch: arch, Path: path})
	}
	return binaries, nil
}
