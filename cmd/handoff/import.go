package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) importCommand() *cobra.Command {
	var workspace string
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Make saved conversations searchable",
		Long: "Copy conversations from files and folders: Chat Completions bodies and message arrays, and the logs of\n" +
			"DSH, Claude Code and Codex. Prints a line for each session. A second run adds only what is new.",
		Example: "  handoff import ~/.claude/projects ~/.codex/sessions\n  handoff import session.json --workspace ~/src/app",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return a.withWholeStore(cmd.Context(), func(st *store.Store) error {
				report := &importReport{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), shown: time.Now()}
				im := importer.Importer{Store: st, Workspace: workspace, Progress: report.progress, Done: report.done}
				if err := im.Import(cmd.Context(), paths); err != nil {
					return err
				}
				if report.added > 0 {
					fmt.Fprintf(report.stderr, "Indexing %d new events.\n", report.added)
				}
				if err := st.CatchUp(cmd.Context()); err != nil {
					return err
				}
				return report.finish()
			})
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", "", "the `folder` that the sessions belong to (default: the one in the log, else the current one)")
	return cmd
}

// An importReport prints sessions on stdout, and all else on stderr.
type importReport struct {
	stdout, stderr                     io.Writer
	shown                              time.Time
	imported, added, unrelated, failed int
}

func (r *importReport) progress(path string, done, total int) {
	if time.Since(r.shown) >= time.Second {
		r.shown = time.Now()
		fmt.Fprintf(r.stderr, "%s: %d of %d events\n", printable(path), done, total)
	}
}

func (r *importReport) done(result importer.Result) {
	for _, warning := range result.Warnings {
		fmt.Fprintln(r.stderr, "warning:", printable(warning))
	}
	switch s := result.Session; {
	case result.Err != nil:
		r.failed++
		fmt.Fprintln(r.stderr, "error:", printable(result.Err.Error()))
	case s.ID == "":
		r.unrelated++
	default:
		r.imported, r.added = r.imported+1, r.added+result.Added
		fmt.Fprintf(r.stdout, "%s  %d events, %d new  %s\n", s.ID, result.Events, result.Added, printable(s.Title))
	}
}

func (r *importReport) finish() error {
	fmt.Fprintf(r.stderr, "Files: %d imported, %d passed over, %d failed. New events: %d.\n", r.imported, r.unrelated, r.failed, r.added)
	switch {
	case r.failed > 0:
		return errors.New("not every file was imported")
	case r.imported == 0:
		return errors.New("found no conversation; `handoff import --help` lists the formats")
	}
	return nil
}
