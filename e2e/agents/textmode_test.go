//go:build linux

package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// In its text mode, mini-swe-agent finds commands in the reply, and sends their output as the user.
func TestMiniInTextMode(t *testing.T) {
	u := newUser(t, miniSWEAgent())
	s := &script{t: t, dir: u.project, size: longReport, toRead: windows * window}
	model := u.serve(fakemodel.Options{Window: window, Turn: s.textTurn})

	u.ask([]string{
		"--yolo", "--model-class", "litellm_textbased", "--config", "mini_textbased.yaml",
		"--config", filepath.Join(u.home, "own.yaml"), "--task", firstPrompt,
	}, secondPrompt+"\n\n", "I have read them all.", secondAnswer)

	checkCalls(t, model.Calls(), func(*fakemodel.Request) bool { return false }, 0)
	checkSessions(u, s.reports)
	u.checkUndisturbed()
}

// textTurn reads the reports as turn does, but searches from its shell.
func (s *script) textTurn(r *fakemodel.Request) fakemodel.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(r.Tools) > 0 {
		s.t.Errorf("the model was offered %q, which the agent cannot call", r.Tools)
	}
	switch last := r.Last().Text; {
	case s.searches > 0:
		return textCall("It is still "+anyCode.FindString(last)+lastMark, submit)
	case strings.Contains(last, secondPrompt):
		if s.searches++; strings.Contains(r.Render(), vaultPlace) {
			s.t.Error("the first report is still in the window, so the search proves nothing")
		}
		return textCall("On to the search.", "handoff search 'vault code stencilled'")
	case s.reports > 0 && !strings.Contains(last, endOfReport):
		s.t.Errorf("the last message is not a whole report: %.600s", last)
	case s.toRead > 0:
		return textCall("On to the next.", "cat "+s.writeReport())
	}
	return textCall("I have read them all.", submit)
}

func textCall(thought, command string) fakemodel.Reply {
	return fakemodel.Reply{Text: thought + "\n\n```mswea_bash_command\n" + command + "\n```"}
}
