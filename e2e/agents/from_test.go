//go:build linux

package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// importEarlierWork stores a conversation of several windows, whose first report has the code.
func (u *user) importEarlierWork() (id string) {
	messages := []object{{"role": "user", "content": firstPrompt}}
	for n := 1; n <= 12; n++ {
		call := object{"id": fmt.Sprint(n), "type": "function", "function": object{"name": "read", "arguments": fmt.Sprintf(`{"path":"night-%d.md"}`, n)}}
		messages = append(messages,
			object{"role": "assistant", "content": "Reading on.", "tool_calls": []object{call}},
			object{"role": "tool", "tool_call_id": call["id"], "content": report(n, longReport)})
	}
	saved, err := json.Marshal(append(messages, object{"role": "user", "content": laterRule}))
	u.check(err)
	u.write(u.home, map[string]string{"earlier.json": string(saved)})
	line, _ := u.output(u.command("import", u.home+"/earlier.json", "--workspace", u.project))
	id, _, _ = strings.Cut(line, " ")
	return id
}

// takeOver serves a model that looks the code up in the earlier session, reads some reports, and answers.
func (u *user) takeOver(a agent, window, reports int) *fakemodel.Server {
	s := &script{t: u.T, agent: a, dir: u.project, size: shortReport}
	var mu sync.Mutex
	return u.serve(fakemodel.Options{Window: window, Turn: func(r *fakemodel.Request) fakemodel.Reply {
		mu.Lock()
		defer mu.Unlock()
		last := lastTurn(r)
		switch {
		case len(r.Tools) == 0:
			return fakemodel.Reply{Text: "A title"}
		case last.CallID == "":
			return s.call("search", searchTool, object{"query": "vault code stencilled"})
		case last.CallID == "search":
			s.found = anyCode.FindString(last.Text)
		}
		if s.reports < reports {
			return s.readReport()
		}
		return s.answer("The code is " + s.found + lastMark)
	}})
}

func (u *user) checkSuccessor(from, agent string) {
	u.Helper()
	var sessions []struct{ Parent, Relation, Agent string }
	listing, _ := u.output(u.command("sessions", "--json", "--agent", agent))
	u.check(json.Unmarshal([]byte(listing), &sessions))
	successors := 0
	for _, s := range sessions {
		if s.Parent == from && s.Relation == "relay" {
			successors++
		}
	}
	if text, _ := u.output(u.command("sessions")); successors != 1 || strings.Count(text, "\n") != 3 {
		u.Errorf("want the session and its one successor, got\n%s\n%s", text, listing)
	}
}

// unattended is the arguments with which an agent works without a terminal.
var unattended = map[string][]string{
	"opencode": {"run"}, "pi": {"--print"}, "codex": {"exec", "--skip-git-repo-check"}, "claude": {"--print"},
	"mini": {"--yolo", "--exit-immediately", "--config", "mini.yaml", "--config", "own.yaml"},
}

// Each agent is given no prompt, in its smallest window.
func TestTakeover(t *testing.T) {
	for _, a := range agents() {
		t.Run(a.program, func(t *testing.T) {
			u := newUser(t, a)
			u.write(u.project, map[string]string{"own.yaml": a.settings["own.yaml"]})
			u.from = u.importEarlierWork()
			model := u.takeOver(a, a.smallestWindow, 10)

			u.ask(unattended[a.program], "", firstAnswer)

			checkCalls(t, model.Calls(), hasNoTools, 2) // a title, and the brief
			for i, c := range model.Calls() {
				if len(c.Tools) > 0 && !strings.Contains(c.Render(), laterRule) {
					t.Errorf("request %d lacks the user's later rule", i)
				} else if strings.Contains(c.Render(), "] Take the task over") {
					t.Errorf("request %d has the opening among the user's words", i)
				}
			}
			u.checkSuccessor(u.from, a.program)
			u.checkUndisturbed()
		})
	}
}

func TestTakeoverInATerminal(t *testing.T) {
	const dismiss = "\x7f" // Cline opens with an offer, and does not quit until a key has closed it
	quit := map[string]string{"opencode": "\x03", "pi": harness.EndOfInput, "qwen": "\x03\x03", "cline": dismiss + harness.EndOfInput}
	for _, a := range agents() {
		if quit[a.program] == "" {
			continue // Codex and Claude Code take a prompt as they do above, after questions for a new user
		}
		t.Run(a.program, func(t *testing.T) {
			u := newUser(t, a)
			u.from = u.importEarlierWork()
			u.takeOver(a, window, 0)
			u.countHandoffs(harness.RunInTerminal(t, u.agentCommand(nil), harness.Cue{Key: dismiss}, harness.Cue{Word: lastMark, Key: quit[a.program]}))
			u.checkSuccessor(u.from, a.program)
		})
	}
}

func TestAiderTakesOver(t *testing.T) {
	u := newUser(t, aider())
	u.commit(map[string]string{"helpers.py": helpers})
	u.from = u.importEarlierWork()
	model := u.serve(fakemodel.Options{Window: 16 << 10, Turn: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Nothing is pending."} }})

	u.ask([]string{"--no-pretty", "--edit-format", "diff", "helpers.py"}, "", "Nothing is pending.")

	calls := model.Calls()
	_, afterExamples, _ := strings.Cut(calls[len(calls)-1].Render(), "I switched to a new code base.")
	if !strings.Contains(afterExamples, firstPrompt) || !strings.Contains(afterExamples, laterRule) {
		t.Errorf("the user's words do not follow aider's examples:\n%s", tail(afterExamples))
	}
	u.checkSuccessor(u.from, "aider")
}

var wayOut = regexp.MustCompile(`over the limit of 1 MB.* run --from (\w+) `)

// An agent reads on until it is refused, and then the log's advice is followed.
func TestPastTheRequestLimit(t *testing.T) {
	// There is one for each dialect. Codex gives up, and the others compact by themselves.
	goesOn := map[string]bool{"pi": true, "codex": false, "claude": true}
	for _, a := range agents() {
		if _, ok := goesOn[a.program]; !ok {
			continue
		}
		t.Run(a.program, func(t *testing.T) {
			u := newUser(t, a)
			u.write(u.home, map[string]string{".handoff/config.yaml": "clients: {maxRequestMB: 1}"})
			advice := func() []string {
				log, _ := os.ReadFile(filepath.Join(u.home, ".handoff/run.log"))
				return wayOut.FindStringSubmatch(string(log))
			}
			s := &script{t: t, agent: a, dir: u.project, size: 2 * longReport}
			u.serve(fakemodel.Options{Window: 64 << 10, Turn: func(r *fakemodel.Request) fakemodel.Reply {
				s.mu.Lock()
				defer s.mu.Unlock()
				if len(r.Tools) == 0 || advice() != nil || s.reports == 150 {
					return fakemodel.Reply{Text: "That is all."}
				}
				return s.readReport()
			}})
			said, err := u.agentCommand(append(slices.Clone(unattended[a.program]), firstPrompt)).CombinedOutput()
			if advice() == nil || (err == nil) != goesOn[a.program] {
				t.Fatalf("advice %q, error %v, after %s", advice(), err, tail(string(said)))
			}
			u.from = advice()[1]
			if _, last, _ := strings.Cut(string(said), "handoff: The agent's requests"); err != nil && !strings.Contains(last, u.from) {
				t.Errorf("the run's last words name no way out: %s", tail(string(said)))
			}

			u.takeOver(a, window, 0)
			u.ask(unattended[a.program], "", firstAnswer)
		})
	}
}
