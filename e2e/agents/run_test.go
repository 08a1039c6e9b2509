//go:build linux

package agents

import (
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const window = 32 << 10

func TestLongTaskThenResume(t *testing.T) {
	for _, a := range agents() {
		t.Run(a.program, func(t *testing.T) { longTaskThenResume(t, a, window, longReport, windows*window) })
	}
}

// The windows here are those that docs/agents.md promises.
func TestSmallestWindow(t *testing.T) {
	for _, a := range agents() {
		t.Run(a.program, func(t *testing.T) { longTaskThenResume(t, a, a.smallestWindow, shortReport, 2*a.smallestWindow) })
	}
}

func longTaskThenResume(t *testing.T, a agent, window, reportSize, toRead int) {
	u := newUser(t, a)
	s := &script{t: t, agent: a, dir: u.project, size: reportSize, toRead: toRead, blunders: a.wordy && window == a.smallestWindow}
	model := u.serve(fakemodel.Options{Window: window, Thinking: true, Turn: s.turn})

	a.converse(u)

	checkCalls(t, model.Calls(), hasNoTools, 1)
	checkSessions(u, s.reports)
	u.checkUndisturbed()
}

func hasNoTools(r *fakemodel.Request) bool { return len(r.Tools) == 0 }

// checkCalls looks at what the model was sent. The agent may make a few side
// requests, such as for a title.
func checkCalls(t *testing.T, calls []fakemodel.Call, isSide func(*fakemodel.Request) bool, maxSides int) {
	var sides, summaries, first int
	for i, c := range calls {
		prompt := c.Render()
		switch {
		case c.Violation != "" || c.Overflow:
			t.Errorf("request %d of %d tokens was refused: %q", i, c.Prompt, c.Violation)
		case c.Header.Get("X-Api-Key") != dummyKey && c.Header.Get("Authorization") != "Bearer "+dummyKey:
			t.Errorf("request %d lacks the user's key", i)
		case isSide(c.Request):
			sides++
		case !strings.Contains(prompt, firstPrompt):
			t.Errorf("request %d lacks the first prompt", i)
		case !strings.Contains(prompt, ownRule):
			t.Errorf("request %d lacks the user's own instructions", i)
		case c.Summary:
			summaries++
		case first == 0:
			first = c.Prompt
		}
	}
	if sides > maxSides {
		t.Errorf("%d side requests: the agent may have compacted", sides)
	}
	if summaries == 0 {
		t.Error("no summary was written")
	}
	t.Logf("%d requests, %d of them for summaries; the first took %d tokens", len(calls), summaries, first)
}

// checkSessions wants the whole task in one session. Had the agent compacted or
// cleared anything, the history that it resumed with would have begun another.
func checkSessions(u *user, reports int) {
	sessions := u.sessions()
	for i, s := range sessions {
		history := u.export(s.ID)
		switch got := strings.Count(history, endOfReport); {
		case s.Workspace != u.project:
			u.Errorf("session %s is in the workspace %q, want %q", s.ID, s.Workspace, u.project)
		case i > 0 && (i > 1 || !strings.Contains(history, "A title")):
			u.Errorf("want one session, and at most a title's: %+v", sessions)
		case i > 0:
		case got != reports || !strings.Contains(history, secondPrompt):
			u.Errorf("the session has %d of %d reports, or lacks the second prompt", got, reports)
		case s.Handoffs != u.handoffs:
			u.Errorf("the session has %d handoffs, but the closing lines say %d", s.Handoffs, u.handoffs)
		case strings.Contains(history, searchTool):
			u.Error("the agent saw a history lookup")
		}
	}
	if u.handoffs < windows {
		u.Errorf("only %d handoffs were made", u.handoffs)
	}
	if len(sessions) == 0 {
		u.Error("no session was stored")
	}
}
