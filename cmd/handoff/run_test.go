//go:build unix

package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func scriptedUpstream(t *testing.T) string {
	server := httptest.NewServer(fakemodel.New(fakemodel.Options{}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRunReturnsTheAgentsStatus(t *testing.T) {
	sh, url := newShell(t), scriptedUpstream(t)
	for script, status := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -9 $$": 137} {
		stdout, stderr := sh.exits(status, "run", "--upstream", url, "/bin/sh", "-c", `echo "$OPENAI_MODEL $1"; `+script, "sh", "--model")
		if stdout != "fake --model\n" || stderr != "handoff: the agent sent no turn through the gateway\n" {
			t.Errorf("%s: stdout %q, stderr %q", script, stdout, stderr)
		}
	}
}

func TestRunExplainsMistakes(t *testing.T) {
	sh, url := newShell(t), modelServer(t, http.NotFound)
	sh.write("pi", "#!/bin/sh\n")
	sh.check(os.Chmod(filepath.Join(sh.home, "pi"), 0o700))
	for args, want := range map[string]string{
		"run --upstream URL":           "name the agent",
		"run --upstream URL -- absent": `"absent": executable file not found`,
		"run -- ./pi":                  "no model server",
		"run --upstream URL -- ./pi":   "give --model NAME",
	} {
		_, stderr := sh.exits(1, strings.Fields(strings.Replace(args, "URL", url, 1))...)
		sh.contains(stderr, want)
	}
}

func TestRunLeavesSignalsToTheAgent(t *testing.T) {
	sh := newShell(t)
	const agent = `trap 'echo interrupted' INT; trap 'exit 5' TERM
		exec 3<&0; (echo "$ANTHROPIC_BASE_URL"; exec /bin/cat <&3 >/dev/null 2>&1) &
		until wait; do :; done`
	cmd := sh.command("run", "--upstream", scriptedUpstream(t), "--", "/bin/sh", "-c", agent)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe() // keeps cat, and so the agent, waiting
	sh.check(err)
	stdout, err := cmd.StdoutPipe()
	sh.check(err)
	sh.check(cmd.Start())
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	client := fakemodel.Client{URL: lines.Text(), Dialect: fakemodel.Chat}

	for range 2 { // a second Ctrl-C ends other commands at once
		sh.check(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // as a terminal does
		if !lines.Scan() || lines.Text() != "interrupted" {
			t.Fatalf("the agent printed %q", lines.Text())
		}
		client.Say("Are you still there?")
		_, err = client.Send(t.Context())
		sh.check(err)
	}
	client.Header = http.Header{"Origin": {"https://example.com"}}
	if r, _ := client.Send(t.Context()); r.Status != http.StatusForbidden {
		t.Errorf("a web page got status %d", r.Status)
	}

	sh.check(cmd.Process.Signal(syscall.SIGTERM))
	_, err = io.Copy(io.Discard, stdout)
	sh.check(err)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 5 {
		t.Errorf("got %v, want the agent's status", err)
	}
	if !regexp.MustCompile(`^handoff: turns 2, handoffs 0, waited 0 s for summaries, cache share [1-9]\d%\n$`).Match(stderr.Bytes()) {
		t.Errorf("stderr is %q", &stderr)
	}
	sessions, _ := sh.exits(0, "sessions")
	sh.contains(sessions, store.Workspace(sh.home))
}
