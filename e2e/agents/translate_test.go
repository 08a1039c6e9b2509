//go:build linux

package agents

import (
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestLongTaskOnAChatOnlyServer(t *testing.T) {
	for _, a := range agents() {
		if a.program != "claude" && a.program != "codex" {
			continue // the others speak Chat Completions
		}
		t.Run(a.program, func(t *testing.T) {
			u := newUser(t, a)
			s := &script{t: t, agent: a, dir: u.project, size: longReport, toRead: windows * window}
			model := u.serve(fakemodel.Options{Window: window, ChatOnly: true, Thinking: true, ReplayReasoning: true, Turn: s.turn})

			a.converse(u)

			// Each of the two runs learns from one refusal that the template takes no late system message.
			all := model.Calls()
			calls := slices.DeleteFunc(slices.Clone(all), func(c fakemodel.Call) bool { return strings.Contains(c.Violation, "system message") })
			if refused := len(all) - len(calls); refused > 2 {
				t.Errorf("%d requests were refused for a system message", refused)
			}
			checkCalls(t, calls, hasNoTools, 1)
			checkSessions(u, s.reports)
			u.checkUndisturbed("translation leaves out")
		})
	}
}
