package main

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/doctor"
	"github.com/handoff/handoff/internal/route"
)

type doctorFlags struct {
	upstreamFlags
	model  string
	asJSON bool
}

// A diagnosis is what `handoff doctor --json` prints.
type diagnosis struct {
	Version  string        `json:"version"`
	Platform string        `json:"platform"`
	OK       bool          `json:"ok"`
	Checks   doctor.Report `json:"checks"`
}

func (a *app) doctorCommand() *cobra.Command {
	var flags doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor [--upstream URL] [--model NAME] [-- AGENT]",
		Short: "Say whether the server, the settings and an agent will work, and what to do if not",
		Long: "Say whether the server, the settings and an agent will work; the exit status is 1 if not.\n" +
			"The model gets five short prompts. An agent is started without a terminal, to measure its fixed prompt.\n" +
			"The report holds no key and no conversation text.",
		Example: "  handoff doctor\n  handoff doctor --upstream http://127.0.0.1:8080 -- opencode",
		RunE: func(cmd *cobra.Command, agent []string) error {
			report, err := a.diagnose(cmd.Context(), flags, agent)
			if err != nil {
				return err
			}
			d := diagnosis{cmd.Root().Version, runtime.GOOS + "/" + runtime.GOARCH, !report.Failed(), report}
			if flags.asJSON {
				err = printJSON(cmd.OutOrStdout(), d)
			} else {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "handoff %s, %s\n%s", d.Version, d.Platform, printable(report.String()))
			}
			if err == nil && !d.OK {
				return exitStatus(1)
			}
			return err
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.model, "model", "", "the `name` of the model to check (default the server's only one)")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	cmd.Flags().SetInterspersed(false) // what follows the agent's name is the agent's
	return cmd
}

func (a *app) diagnose(ctx context.Context, flags doctorFlags, agent []string) (doctor.Report, error) {
	dir, err := a.dataDir()
	if err != nil {
		return nil, err
	}
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	cfg, err := a.loadConfig(flags.url)
	var report doctor.Report
	switch {
	case err == nil:
		report = examine(ctx, cfg, flags, agent)
	case flags.url != "": // without it, only the broken file knows the server
		defaults := config.Default()
		defaults.SetUpstream(flags.url)
		report = examine(ctx, defaults, flags, agent)
	}
	report = append(report, doctor.CheckConfig(path, cfg, err), doctor.CheckStore(ctx, dir))
	return append(report, doctor.CheckDSH()...), ctx.Err()
}

// examine checks the server, which it may have to find, and the agent.
func examine(ctx context.Context, cfg *config.Config, flags doctorFlags, agent []string) doctor.Report {
	found, err := doctor.Locate(ctx, cfg, usualServers)
	var routes route.Table
	if err == nil {
		routes, err = route.NewTable(cfg, int(flags.window), slog.New(slog.DiscardHandler))
	}
	if err != nil {
		return doctor.Report{{Check: "server", Status: doctor.Fail, Detail: err.Error()}} // these say their own remedy
	}
	defer routes.Close()
	return doctor.Patient{Config: cfg, Server: routes.Default(), Found: found != nil, Model: flags.model, Agent: agent}.Examine(ctx)
}
