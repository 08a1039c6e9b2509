package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/history"
)

// `handoff run` tells the commands that its agent starts about itself in these variables.
const (
	workspaceVariable = "HANDOFF_RUN_WORKSPACE"
	runDirVariable    = "HANDOFF_RUN_DIR"
)

// A runScope is what one `handoff run` shares with the commands that its agent starts.
type runScope struct {
	workspace string
	// dir belongs to that run alone, and lasts as long.
	dir string
}

// insideRun returns the scope of the `handoff run` whose agent started this process, if one did.
func insideRun() (runScope, bool) {
	scope := runScope{workspace: os.Getenv(workspaceVariable), dir: os.Getenv(runDirVariable)}
	return scope, scope.workspace != "" && scope.dir != ""
}

// environ returns the variables that put an agent's commands in the scope, on a data folder, and
// this program on their PATH as handoff.
func (s runScope) environ(dataDir string) ([]string, error) {
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, err
	}
	bin := filepath.Join(s.dir, "bin")
	if err := linkProgram(bin); err != nil {
		return nil, fmt.Errorf("put handoff on the agent's PATH: %w", err)
	}
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin") // as a shell takes an unset one
	return []string{
		"HANDOFF_HOME=" + dataDir,
		workspaceVariable + "=" + s.workspace,
		runDirVariable + "=" + s.dir,
		"PATH=" + bin + string(os.PathListSeparator) + path,
	}, nil
}

// linkProgram makes a folder that holds only this program, under its usual name.
func linkProgram(dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		return os.Symlink(program, filepath.Join(dir, "handoff"))
	}
	// A symbolic link takes a privilege there.
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "handoff.exe"), data, 0o700)
}

func (s runScope) sessionFile() string { return filepath.Join(s.dir, "session") }

// publisher returns a function that tells the agent's commands of its main session.
func (s runScope) publisher(log *slog.Logger) func(gateway.MainSession) {
	var published gateway.MainSession
	return func(main gateway.MainSession) {
		main.Room -= main.Room % 256 // or it would change on most turns
		if main == published {
			return
		}
		draft := s.sessionFile() + ".new"
		err := os.WriteFile(draft, fmt.Appendln(nil, main.ID, main.Room), 0o600)
		if err == nil {
			err = os.Rename(draft, s.sessionFile())
		}
		if err != nil {
			log.Warn("cannot tell the agent's commands of its session", "error", err)
			return
		}
		published = main
	}
}

// agentShell describes the agent that started this process. It returns nil outside `handoff run`.
func agentShell() (*history.Shell, error) {
	scope, ok := insideRun()
	if !ok {
		return nil, nil
	}
	sh := new(history.Shell)
	line, err := os.ReadFile(scope.sessionFile())
	if errors.Is(err, fs.ErrNotExist) {
		return sh, nil // there has been no turn yet
	} else if err == nil {
		_, err = fmt.Sscan(string(line), &sh.Session, &sh.Room)
	}
	if err != nil {
		return nil, fmt.Errorf("find the agent's session: %w", err)
	}
	return sh, nil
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
