//go:build linux

package agents

import (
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
			s := &script{t: t, agent: a, dir: u.project, toRead: windows * window}
			model := u.serve(fakemodel.Options{Window: window, ChatOnly: true, Thinking: true, ReplayReasoning: true, Turn: s.turn})

			a.converse(u)

			checkCalls(t, model.Calls(), hasNoTools, 1)
			checkSessions(u, s.reports)
			u.checkUndisturbed()
		})
	}
}
