//go:build linux

package agents

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const (
	commandTimeout = 4 * time.Minute
	dummyKey       = "dummy"
)

// A user has a new home, a project, and one agent.
type user struct {
	*testing.T
	home, project string
	// program is the agent's full path: no other copy must run.
	program string
	env     []string
}

func newUser(t *testing.T, a agent) *user {
	u := &user{T: t, home: t.TempDir(), project: t.TempDir()}
	node, err := exec.LookPath("node")
	u.check(err)
	u.program, err = filepath.Abs(filepath.Join(cmp.Or(os.Getenv("HANDOFF_E2E_AGENTS"), "."), "node_modules", ".bin", a.program))
	u.check(err)
	u.env = append([]string{
		"HOME=" + u.home, "TMPDIR=" + t.TempDir(), "PATH=" + filepath.Dir(node) + ":/usr/bin:/bin",
		"OPENAI_API_KEY=" + dummyKey, "ANTHROPIC_API_KEY=" + dummyKey,
	}, a.env...)
	for name, text := range a.settings {
		path := filepath.Join(u.home, name)
		u.check(os.MkdirAll(filepath.Dir(path), 0o700))
		u.check(os.WriteFile(path, []byte(text), 0o600))
	}
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// handoff runs a command in the project. It must succeed.
func (u *user) handoff(args ...string) (stdout, stderr string) {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), commandTimeout)
	defer cancel()
	var out, diagnostics bytes.Buffer
	cmd := exec.CommandContext(ctx, os.Getenv(binaryVariable), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.project, u.env, &out, &diagnostics
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil {
		u.Fatalf("handoff %q: %v\nstdout: %s\nstderr: %s\nlog: %s", args, err, tail(out.String()), tail(diagnostics.String()), tail(u.read(".handoff/run.log")))
	}
	return out.String(), diagnostics.String()
}

// read returns a file of the home, or why it cannot.
func (u *user) read(name string) string {
	text, err := os.ReadFile(filepath.Join(u.home, name))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func tail(text string) string { return text[max(0, len(text)-3000):] }
