package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/session"
)

// maxEdit is far more than any window has room for.
const maxEdit = 1 << 20

func (a *app) editCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:     "edit ID [--file FILE]",
		Short:   "Replace the model's sections of a session's handoff",
		Long:    "Replace the model's sections of the handoff in force, in $VISUAL or $EDITOR, or from a file.\nThe next summary starts from what you write.",
		Example: "  handoff edit last\n  handoff show last --handoff | sed 's/8080/8443/' | handoff edit last --file -",
		Args:    cobra.ExactArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if file != "" {
				err = a.editFrom(cmd, args[0], file, "")
			} else {
				err = a.editInEditor(cmd, args[0])
			}
			if err != nil {
				return err
			}
			return printText(cmd.OutOrStdout(), "Saved. The model sees these sections from its next request on.")
		},
	}
	cmd.Flags().StringVar(&file, "file", "", "read the sections from a `file`, or from standard input if it is -")
	return cmd
}

func (a *app) editFrom(cmd *cobra.Command, id, path, version string) error {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	text, err := readText(source, maxEdit)
	if err != nil {
		return err
	}
	return a.withStored(cmd.Context(), id, func(s *session.Stored) error {
		return s.Edit(cmd.Context(), session.Draft{Text: text, Version: version})
	})
}

func (a *app) editInEditor(cmd *cobra.Command, id string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if editor == "" {
		return errors.New("set EDITOR, or give --file FILE")
	}
	var draft session.Draft
	err := a.withStored(cmd.Context(), id, func(s *session.Stored) (err error) {
		id = s.ID() // "last" may mean another by the time the editor closes
		draft, err = s.Draft()
		return err
	})
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "handoff-*.md")
	if err != nil {
		return err
	}
	_, err = file.WriteString(draft.Text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = runEditor(cmd, editor, file.Name())
	}
	if err == nil {
		err = a.editFrom(cmd, id, file.Name(), draft.Version)
	}
	if err != nil {
		return fmt.Errorf("%w\nYour text is in %s", err, file.Name())
	}
	return os.Remove(file.Name())
}

// runEditor goes through the shell, since an editor is often set with flags, as in "code --wait".
func runEditor(cmd *cobra.Command, editor, path string) error {
	run := exec.CommandContext(cmd.Context(), "/bin/sh", "-c", editor+` "$1"`, "sh", path)
	if runtime.GOOS == "windows" {
		run = exec.CommandContext(cmd.Context(), "cmd", "/c", editor, path)
	}
	run.Stdin, run.Stdout, run.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := run.Run(); err != nil {
		return fmt.Errorf("the editor failed, so nothing was changed: %w", err)
	}
	return nil
}
