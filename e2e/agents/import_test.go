//go:build linux

package agents

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// TestImportOfTheirOwnLogs compares what each agent saved with what it sent through the gateway.
func TestImportOfTheirOwnLogs(t *testing.T) {
	for _, a := range agents() {
		if a.shell == nil {
			continue
		}
		t.Run(a.program, func(t *testing.T) {
			u := newUser(t, a)
			u.write(u.project, map[string]string{"notes.md": "The vault code is " + vaultCode + ".\n"})
			u.serve(fakemodel.Options{Window: 128 << 10, Thinking: true, Turn: errand(u, a)})
			a.converse(u)
			var paths []string
			switch a.program {
			case "opencode":
				paths = []string{exportFromOpencode(u)}
			case "codex":
				forkCodex(u)
			}
			sent := u.sessions()[0].ID

			data := "--data=" + t.TempDir()
			if _, stderr := u.output(u.command(append([]string{"import", data}, paths...)...)); strings.Contains(stderr, "warning") {
				t.Error(stderr)
			}
			var imported []struct{ ID, Workspace, Agent string }
			listing, _ := u.output(u.command("sessions", data, "--json"))
			u.check(json.Unmarshal([]byte(listing), &imported))
			saved := imported[0]
			if saved.Workspace != u.project || saved.Agent != a.program {
				t.Errorf("imported %+v", imported)
			}
			want := u.substance(sent)
			if diff := cmp.Diff(want, u.substance(saved.ID, data)); diff != "" || len(want) < 9 {
				t.Errorf("of %d steps (-sent +saved):\n%s", len(want), diff)
			}
			if diff := cmp.Diff(u.ledger(sent), u.ledger(saved.ID, data)); diff != "" {
				t.Errorf("the briefs differ (-sent +saved):\n%s", diff)
			}
		})
	}
}

// errand is a model that reads two files at once, of which one is absent, runs a command that fails, and answers.
func errand(u *user, a agent) func(*fakemodel.Request) fakemodel.Reply {
	s := &script{t: u.T}
	read := func(id, name string) fakemodel.Reply {
		tool, arguments := a.read(filepath.Join(u.project, name))
		return s.call(id, tool, arguments)
	}
	both := read("read_1", "notes.md")
	both.Calls = append(both.Calls, read("read_2", "absent.md").Calls...)
	tool, arguments := a.shell("ls absent")
	replies := []fakemodel.Reply{both, s.call("run", tool, arguments), {Text: firstAnswer}, {Text: secondAnswer}}
	var turns atomic.Int32
	return func(r *fakemodel.Request) fakemodel.Reply {
		if hasNoTools(r) {
			return fakemodel.Reply{Text: "A title"}
		}
		return replies[min(int(turns.Add(1)), len(replies))-1]
	}
}

func exportFromOpencode(u *user) (path string) {
	opencode := func(args ...string) string {
		cmd := exec.CommandContext(u.Context(), u.program, args...)
		cmd.Dir, cmd.Env = u.project, u.env
		stdout, _ := u.output(cmd)
		return stdout
	}
	var sessions []session
	u.check(json.Unmarshal([]byte(opencode("session", "list", "--format", "json")), &sessions))
	u.write(u.home, map[string]string{"task.json": opencode("export", sessions[0].ID)})
	return filepath.Join(u.home, "task.json")
}

// forkCodex makes a rollout whose beginning is in another.
func forkCodex(u *user) {
	rollouts, err := filepath.Glob(filepath.Join(u.home, ".codex/sessions/*/*/*/*.jsonl"))
	u.check(err)
	id := regexp.MustCompile(`(.{36})\.jsonl$`).FindStringSubmatch(rollouts[0])[1]
	u.ask([]string{"exec", "fork", "--skip-git-repo-check", id, "Try another way."}, "", secondAnswer)
}

// substance lists what the user and the model said and thought in a session, and the calls and results.
func (u *user) substance(session ...string) (steps []string) {
	body, _ := u.output(u.command(append([]string{"export"}, session...)...))
	path := filepath.Join(u.TempDir(), "export.json")
	u.check(os.WriteFile(path, []byte(body), 0o600))
	c, err := importer.Read(path)
	u.check(err)
	for _, e := range c.Events {
		switch e.Role {
		case conversation.User, conversation.System:
			steps = append(steps, e.Words)
		case conversation.Assistant:
			steps = append(steps, e.Reasoning, e.Text)
		case conversation.Tool:
			steps = append(steps, e.CallID+" gave "+strings.TrimSpace(e.Text))
		}
		for _, call := range e.Calls {
			steps = append(steps, call.ID+" "+call.Name+" "+call.Arguments)
		}
	}
	return slices.DeleteFunc(steps, func(step string) bool { return step == "" })
}

var (
	ledgerFact = regexp.MustCompile(`(?m)^[>-] .*`)
	seqs       = regexp.MustCompile(`(?m)^- seq .*|seq \d+|\[\d+\]`)
)

// ledger returns what a session's brief says of the user's words, files and commands, without seqs.
func (u *user) ledger(session ...string) []string {
	brief, _ := u.output(u.command(append([]string{"brief"}, session...)...))
	brief = strings.ReplaceAll(brief, u.project, ".") // not every log states the working folder to the model
	facts := ledgerFact.FindAllString(seqs.ReplaceAllString(brief, ""), -1)
	if len(facts) < 2 || !strings.Contains(brief, firstPrompt) {
		u.Errorf("the brief says too little:\n%s", brief)
	}
	return facts
}
