//go:build linux

package agents

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	aiderPrompts = 36
	laterRule    = "From now on, never rename a public function."
	mappedName   = "def audit_trail" // of a file that is in the repository map alone
	helpers      = "def clamp(low, n, high):\n    return max(low, min(n, high))\n"
)

func aider() agent {
	return agent{
		program: "aider",
		python:  true,
		env:     []string{noPriceList},
		settings: map[string]string{
			".env":       "OPENAI_API_BASE=" + elsewhere + "\nOPENAI_BASE_URL=" + elsewhere,
			".gitconfig": "[user]\nname = A User\nemail = user@example.com\n",
			".aider.conf.yml": `{analytics: false, check-update: false, show-release-notes: false, gitignore: false,
  model: own/big, weak-model: own/small, openai-api-base: "` + elsewhere + `", max-chat-history-tokens: 1024}`,
		},
	}
}

// With each edit aider rewrites the added files, and moves them past the history.
func TestAiderKeepsItsFiles(t *testing.T) {
	u := newUser(t, aider())
	u.commit(map[string]string{
		"limits.py": limits(0), "helpers.py": helpers, "CONVENTIONS.md": ownRule,
		"audit.py": mappedName + "(events):\n    return sorted(events)\n",
	})
	model := u.serve(fakemodel.Options{Window: 16 << 10, Turn: raiseLimit})

	u.ask([]string{"--no-pretty", "--no-fancy-input", "--edit-format", "diff", "--read", "CONVENTIONS.md", "limits.py", "helpers.py"}, aiderInput())

	if got, err := os.ReadFile(filepath.Join(u.project, "limits.py")); string(got) != limits(aiderPrompts) {
		t.Errorf("not every edit was made: %v\n%s", err, got)
	}
	checkCalls(t, model.Calls(), asksForCommitMessage, aiderPrompts)
	checkLiveContext(t, model.Calls())
	checkOneMainSession(u)
	u.checkUndisturbed()
}

// commit makes the project a repository of these files.
func (u *user) commit(files map[string]string) {
	u.write(u.project, files)
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "--message", "Begin"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = u.project, u.env
		u.output(git)
	}
}

// limits returns the file that is edited, as it is when its first limits have been raised.
func limits(raised int) string {
	var text strings.Builder
	for n := 1; n <= aiderPrompts; n++ {
		fmt.Fprintf(&text, "# How many jobs queue %d may hold before it turns new ones away.\n%s", n, limit(n, n <= raised))
	}
	return text.String()
}

func limit(n int, raised bool) string {
	if raised {
		return fmt.Sprintf("LIMIT_%d = 500\n", n)
	}
	return fmt.Sprintf("LIMIT_%d = 100\n", n)
}

func aiderInput() string {
	rules := map[int]string{1: firstPrompt, 2: laterRule}
	var input strings.Builder
	for n := 1; n <= aiderPrompts; n++ {
		fmt.Fprintf(&input, "Raise limit %d. %s\n", n, rules[n])
	}
	return input.String()
}

var promptNumber = regexp.MustCompile(`Raise limit (\d+)\.`)

// askedLimit returns the number of the prompt that r ends with, or 0.
func askedLimit(r *fakemodel.Request) int {
	match := promptNumber.FindStringSubmatch(r.Last().Text)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func asksForCommitMessage(r *fakemodel.Request) bool {
	return strings.Contains(r.System, "Git commit messages")
}

// raiseLimit is a model that makes each edit, at such length that the chat fills several windows.
func raiseLimit(r *fakemodel.Request) fakemodel.Reply {
	if asksForCommitMessage(r) {
		return fakemodel.Reply{Text: "Raise a limit"}
	}
	const edit = "%.4000s\n\nlimits.py\n```python\n<<<<<<< SEARCH\n%s=======\n%s>>>>>>> REPLACE\n```\n"
	n := askedLimit(r)
	return fakemodel.Reply{Text: fmt.Sprintf(edit, report(n, longReport), limit(n, false), limit(n, true))}
}

// checkLiveContext wants the added files as they were at the time, the map and the rules in each request.
func checkLiveContext(t *testing.T, calls []fakemodel.Call) {
	var n int
	for i, c := range calls {
		if asksForCommitMessage(c.Request) {
			continue
		}
		if !c.Summary {
			n = askedLimit(c.Request)
		}
		prompt := c.Render()
		has := func(text string) bool { return strings.Contains(prompt, text) }
		// A summary is written after one turn, or before the next.
		current := has(limits(n-1)) || c.Summary && has(limits(n))
		switch {
		case !current || !has(helpers):
			t.Errorf("request %d lacks the current text of an added file", i)
		case !has(mappedName):
			t.Errorf("request %d lacks the repository map", i)
		case n > 1 && !has(laterRule):
			t.Errorf("request %d lacks the rule of the second prompt", i)
		}
	}
}

// checkOneMainSession wants every prompt in one session, besides those for commit messages.
func checkOneMainSession(u *user) {
	var main []session
	for _, s := range u.sessions() {
		if !strings.Contains(u.export(s.ID), "# Diffs:") {
			main = append(main, s)
		}
	}
	if len(main) != 1 || main[0].Handoffs != u.handoffs {
		u.Fatalf("want one main session with %d handoffs, got %+v", u.handoffs, main)
	}
	history := u.export(main[0].ID)
	for prompt := range strings.Lines(aiderInput()) {
		if !strings.Contains(history, strings.TrimSpace(prompt)) {
			u.Errorf("the session lacks %q", prompt)
		}
	}
}
