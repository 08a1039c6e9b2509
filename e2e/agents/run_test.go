//go:build linux

package agents

import (
	"encoding/json"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const window = 32 << 10

var closingLine = regexp.MustCompile(`handoff: turns [1-9]\d*, handoffs (\d+), tokens saved [1-9]\d*, cache share \d+%\n$`)

func TestLongTaskThenResume(t *testing.T) {
	for _, a := range agents() {
		t.Run(a.program, func(t *testing.T) { longTaskThenResume(t, a, window) })
	}
}

// The windows here are those that docs/agents.md promises.
func TestSmallestWindow(t *testing.T) {
	for _, a := range agents() {
		t.Run(a.program, func(t *testing.T) { longTaskThenResume(t, a, a.smallestWindow) })
	}
}

func longTaskThenResume(t *testing.T, a agent, window int) {
	u := newUser(t, a)
	s := &script{t: t, agent: a, dir: u.project, toRead: windows * window}
	model := fakemodel.New(fakemodel.Options{Window: window, Thinking: true, Turn: s.turn})
	server := httptest.NewServer(model)
	defer server.Close()
	ask := func(args []string, prompt, want string) (handoffs int) {
		t.Helper()
		stdout, stderr := u.handoff(slices.Concat([]string{"run", "--upstream", server.URL, "--", u.program}, args, []string{prompt})...)
		closing := closingLine.FindStringSubmatch(stderr)
		if !strings.Contains(stdout, want) || closing == nil {
			t.Fatalf("want %q and a closing line\nstdout: %s\nstderr: %s", want, tail(stdout), tail(stderr))
		}
		t.Log(strings.TrimSpace(closing[0]))
		handoffs, err := strconv.Atoi(closing[1])
		u.check(err)
		return handoffs
	}

	handoffs := ask(a.first, firstPrompt, "The code is "+vaultCode)
	handoffs += ask(a.resumed, secondPrompt, "It is still "+vaultCode)

	checkCalls(t, model.Calls())
	checkSessions(u, s.reports, handoffs)
	for name, want := range a.settings {
		if got := u.read(name); got != want {
			t.Errorf("%s was changed to %s", name, got)
		}
	}
	if log := u.read(".handoff/run.log"); strings.Contains(log, "level=ERROR") || strings.Contains(log, "level=WARN") {
		t.Errorf("the gateway complained:\n%s", tail(log))
	}
}

// checkCalls looks at what the model was sent.
func checkCalls(t *testing.T, calls []fakemodel.Call) {
	var titles, summaries, first int
	for i, c := range calls {
		prompt := c.Render()
		switch {
		case c.Violation != "" || c.Overflow:
			t.Errorf("request %d of %d tokens was refused: %q", i, c.Prompt, c.Violation)
		case !strings.Contains(prompt, firstPrompt):
			t.Errorf("request %d lacks the first prompt", i)
		case c.Header.Get("X-Api-Key") != dummyKey && c.Header.Get("Authorization") != "Bearer "+dummyKey:
			t.Errorf("request %d lacks the user's key", i)
		case len(c.Tools) == 0:
			titles++
		case !strings.Contains(prompt, ownRule):
			t.Errorf("request %d lacks the user's own instructions", i)
		case c.Summary:
			summaries++
		case first == 0:
			first = c.Prompt
		}
	}
	if titles > 1 {
		t.Errorf("%d requests had no tools: the agent may have compacted", titles)
	}
	if summaries < windows {
		t.Errorf("only %d summaries were written", summaries)
	}
	t.Logf("%d requests, %d of them for summaries; the first took %d tokens", len(calls), summaries, first)
}

// checkSessions wants the whole task in one session. Had the agent compacted or
// cleared anything, the history that it resumed with would have begun another.
func checkSessions(u *user, reports, handoffs int) {
	listing, _ := u.handoff("sessions", "--json")
	var sessions []struct {
		ID, Workspace string
		Handoffs      int
	}
	u.check(json.Unmarshal([]byte(listing), &sessions))
	for i, s := range sessions {
		history, _ := u.handoff("export", s.ID)
		switch got := strings.Count(history, endOfReport); {
		case s.Workspace != u.project:
			u.Errorf("session %s is in the workspace %q, want %q", s.ID, s.Workspace, u.project)
		case i > 0 && (i > 1 || !strings.Contains(history, "A title")):
			u.Errorf("want one session, and at most a title's:\n%s", listing)
		case i > 0:
		case got != reports || !strings.Contains(history, secondPrompt):
			u.Errorf("the session has %d of %d reports, or lacks the second prompt", got, reports)
		case s.Handoffs != handoffs:
			u.Errorf("the session has %d handoffs, but the closing lines say %d", s.Handoffs, handoffs)
		case strings.Contains(history, searchTool):
			u.Error("the agent saw a history lookup")
		}
	}
	if len(sessions) == 0 {
		u.Error("no session was stored")
	}
}
