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
		Use:   "import [PATH...]",
		Short: "Make saved conversations searchable",
		Long: "Copy conversations from files and folders or, without a PATH, from the agents' usual folders.\n" +
			"It reads the logs of Claude Code, Cline, Codex, DSH, Gemini CLI, pi and Qwen Code, what `opencode export` prints,\n" +
			"and request bodies or message arrays for Chat Completions, Anthropic Messages, Responses and Ollama.\n" +
			"Prints a line for each session. A second run adds only what is new.",
		Example: "  handoff import\n  handoff import session.json --workspace ~/src/app",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			usual := len(paths) == 0
			if usual {
				if workspace != "" {
					return errors.New("--workspace needs a PATH, or it would put the sessions of all projects in one")
				}
				if paths, err = usualPaths(cmd.ErrOrStderr()); err != nil {
					return err
				}
			}
			return a.withWholeStore(cmd.Context(), func(st *store.Store) error {
				report := &importReport{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), shown: time.Now()}
				im := importer.Importer{Store: st, Workspace: workspace, AnyProject: usual, Progress: report.progress, Done: report.done}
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

// usualPaths says what the agents' usual folders hold, and returns what can be imported.
func usualPaths(stderr io.Writer) (paths []string, err error) {
	for _, t := range importer.Usual() {
		if t.Advice != "" {
			fmt.Fprintf(stderr, "Found %s: %s.\n", t.Agent, t.Advice)
		} else {
			fmt.Fprintf(stderr, "Found %s: %s (files: %d)\n", t.Agent, printable(t.Dir), t.Files)
		}
		paths = append(paths, t.Paths...)
	}
	if paths == nil {
		return nil, errors.New("the agents' usual folders hold nothing to import; name a file or folder, as in `handoff import PATH`")
	}
	return paths, nil
}

// An importReport prints sessions on stdout, and all else on stderr.
type importReport struct {
	stdout, stderr                     io.Writer
	shown                              time.Time
	imported, added, unrelated, failed int
}

// due reports whether it is time for another line of progress.
func (r *importReport) due() bool {
	if time.Since(r.shown) < time.Second {
		return false
	}
	r.shown = time.Now()
	return true
}

func (r *importReport) progress(path string, done, total int) {
	if done < total && r.due() {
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
	if done := r.imported + r.unrelated + r.failed; result.Left > 0 && r.due() {
		fmt.Fprintf(r.stderr, "%d of %d files\n", done, done+result.Left)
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
