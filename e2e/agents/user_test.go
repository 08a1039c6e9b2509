//go:build linux

package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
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
	program  string
	env      []string
	settings map[string]string
	upstream string
	// from, if not empty, is the session that the agent is to take over.
	from string
	// handoffs is the sum of the closing lines so far.
	handoffs int
}

func newUser(t *testing.T, a agent) *user {
	u := &user{T: t, home: t.TempDir(), project: t.TempDir(), settings: a.settings}
	node, err := exec.LookPath("node")
	u.check(err)
	bin := "node_modules/.bin"
	if a.python {
		bin = filepath.Join("venv", a.program, "bin")
	}
	u.program, err = filepath.Abs(filepath.Join(cmp.Or(os.Getenv("HANDOFF_E2E_AGENTS"), "."), bin, a.program))
	u.check(err)
	u.env = append([]string{
		"HOME=" + u.home, "TMPDIR=" + t.TempDir(), "PATH=" + filepath.Dir(node) + ":/usr/bin:/bin",
		"OPENAI_API_KEY=" + dummyKey, "ANTHROPIC_API_KEY=" + dummyKey,
	}, a.env...)
	u.write(u.home, a.settings)
	return u
}

func (u *user) write(dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		u.check(os.MkdirAll(filepath.Dir(path), 0o700))
		u.check(os.WriteFile(path, []byte(text), 0o600))
	}
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// serve starts the model that the agent is to use.
func (u *user) serve(o fakemodel.Options) *fakemodel.Server {
	model := fakemodel.New(o)
	server := httptest.NewServer(model)
	u.Cleanup(server.Close)
	u.upstream = server.URL
	return model
}

// ask runs the agent under `handoff run` with this input, and wants it to print the answers.
func (u *user) ask(args []string, input string, answers ...string) {
	u.Helper()
	cmd := u.agentCommand(args)
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	stdout, stderr := u.output(cmd)
	for _, answer := range answers {
		if !strings.Contains(stdout, answer) {
			u.Fatalf("want %q\nstdout: %s\nstderr: %s", answer, tail(stdout), tail(stderr))
		}
	}
	u.countHandoffs(stderr)
}

var closingLine = regexp.MustCompile(`handoff: turns [1-9]\d*, handoffs (\d+), waited \d+ s for summaries, cache share \d+%\r?\n$`)

func (u *user) countHandoffs(stderr string) {
	u.Helper()
	closing := closingLine.FindStringSubmatch(stderr)
	if closing == nil {
		u.Fatalf("want a closing line, got %q", tail(stderr))
	}
	u.Log(strings.TrimSpace(closing[0]))
	handoffs, err := strconv.Atoi(closing[1])
	u.check(err)
	u.handoffs += handoffs
}

type session struct {
	ID, Workspace string
	Handoffs      int
}

func (u *user) sessions() (sessions []session) {
	listing, _ := u.output(u.command("sessions", "--json"))
	u.check(json.Unmarshal([]byte(listing), &sessions))
	return sessions
}

func (u *user) export(id string) string {
	history, _ := u.output(u.command("export", id))
	return history
}

// checkUndisturbed wants the settings as they were, and no complaint in the log
// but the expected warnings, which are given by their first words.
func (u *user) checkUndisturbed(expected ...string) {
	for name, want := range u.settings {
		if got := u.read(name); got != want {
			u.Errorf("%s was changed to %s", name, got)
		}
	}
	log := u.read(".handoff/run.log")
	for _, warning := range expected {
		log = strings.ReplaceAll(log, `level=WARN msg="`+warning, warning)
	}
	if strings.Contains(log, "level=ERROR") || strings.Contains(log, "level=WARN") {
		u.Errorf("the gateway complained:\n%s", tail(log))
	}
}

func (u *user) agentCommand(args []string) *exec.Cmd {
	run := []string{"run", "--upstream", u.upstream}
	if u.from != "" {
		run = append(run, "--from", u.from)
	}
	return u.command(slices.Concat(run, []string{"--", u.program}, args)...)
}

// command returns a handoff command that runs in the project.
func (u *user) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), commandTimeout)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, string(handoff), args...)
	cmd.Dir, cmd.Env = u.project, u.env
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// output runs a command, which must succeed.
func (u *user) output(cmd *exec.Cmd) (stdout, stderr string) {
	u.Helper()
	var out, diagnostics bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	if err := cmd.Run(); err != nil {
		u.Fatalf("%v: %v\nstdout: %s\nstderr: %s\nlog: %s", cmd, err, tail(out.String()), tail(diagnostics.String()), tail(u.read(".handoff/run.log")))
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
