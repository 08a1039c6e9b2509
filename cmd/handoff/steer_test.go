//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// next takes a step, and returns what the model was sent in it.
func (a *agent) next(s *stage) (sent string) {
	a.steps(1)
	for _, call := range s.model.Calls() {
		if !call.Summary {
			sent = call.Render()
		}
	}
	return sent
}

func TestSteeringBesideARunningGateway(t *testing.T) {
	s, a := inspected(t, fake.Chat)
	exported, _ := s.exits(0, "export", "last")
	s.exits(0, "pin", "last", "The", "weathervane", "points east.")
	s.exits(0, "pin", "--workspace", "default", "Use oak.")
	handoff, _ := s.exits(0, "show", "last", "--handoff")
	s.contains(handoff, "- The weathervane points east.\n- Use oak.\n")

	s.write("edit.md", "\ufeff"+strings.ReplaceAll(strings.Replace(handoff, "## Decisions\n(none)", "## Decisions\n- Paint it mauve.", 1), "\n", "\r\n"))
	s.exits(0, "edit", "last", "--file", "edit.md")
	if now, _ := s.exits(0, "export", "last"); now != exported {
		t.Error("directives changed the export")
	}
	s.contains(a.next(s), "The weathervane points east.", "Use oak.", "Paint it mauve.")

	var pins []store.PinRecord
	if s.decode(&pins, "pins", "last"); len(pins) != 2 || pins[0].Session != a.session() || pins[1].Workspace != "default" {
		t.Errorf("the pins are %+v", pins)
	}
	s.exits(0, "unpin", "2")
	s.exits(0, "undo", "last")
	if sent := a.next(s); strings.Contains(sent, "mauve") || strings.Contains(sent, "Use oak.") {
		t.Errorf("the model still sees what was taken back:\n%s", sent)
	}
	_, stderr := s.exits(1, "unpin", "2")
	s.contains(stderr, "no such pin")
	_, stderr = s.exits(1, "pin", "last", strings.Repeat("plank ", 2000))
	s.contains(stderr, "may take only")

	s.exits(0, "delete", a.session())
	if s.decode(&pins, "pins"); len(pins) != 0 {
		t.Errorf("a deleted session left %+v", pins)
	}
}

func TestWhyKnowsOfAnEditBeforeTheNextRequest(t *testing.T) {
	s, _ := inspected(t, fake.Chat)
	s.write("edit.md", "## State\n- Paint it mauve.\n")
	s.exits(0, "edit", "last", "--file", "edit.md")
	report, _ := s.exits(0, "why", "last", "The scripted model")
	s.contains(report, "does not see it", "hidden by the amended handoff")
	report, _ = s.exits(0, "why", "last", "mend the gazebo")
	s.contains(report, "seq 1 (user): kept by the amended handoff")
}

func TestTextThatLooksLikeAFlag(t *testing.T) {
	s, _ := inspected(t, fake.Chat)
	for _, command := range []string{"pin", "why"} {
		_, stderr := s.exits(1, command, "last", "--force is banned")
		s.contains(stderr, "put -- before")
		s.exits(0, command, "last", "--", "--force is banned")
	}
}

func TestEditingInAnEditor(t *testing.T) {
	s, a := inspected(t, fake.Chat)
	s.env = []string{"TMPDIR=" + s.home, `EDITOR=echo "- Paint it mauve." >>`}
	s.exits(0, "edit", "last")
	s.contains(a.next(s), "Paint it mauve.")

	program, err := os.Executable()
	s.check(err)
	s.env[1] = "EDITOR=" + program + ` undo last; echo "- Too late." >>`
	_, stderr := s.exits(1, "edit", "last")
	s.contains(stderr, "conflict")
	_, path, _ := strings.Cut(stderr, "Your text is in ")
	kept, err := os.ReadFile(strings.TrimSpace(path))
	s.check(err)
	s.contains(string(kept), "Too late.")
}

func TestAPreviewCommitsNothing(t *testing.T) {
	s, a := inspected(t, fake.Chat)
	before, _ := s.exits(0, "show", "last")
	stdout, stderr := s.exits(0, "compact", "--session", "last", "--preview", "--focus", "the weathervane", "--upstream", s.upstream)
	s.contains(stdout, "# Context Handoff", "The scripted model", "Mend the gazebo")
	s.contains(stderr, "nothing was committed")
	calls := s.model.Calls()
	s.contains(calls[len(calls)-1].Last().Text, "> the weathervane")
	stdout, _ = s.exits(0, "compact", "--session", a.session(), "--preview")
	s.contains(stdout, "# Context Handoff")
	if after, _ := s.exits(0, "show", "last"); after != before {
		t.Error("a preview changed the session")
	}
}

func TestALongFocusIsRefused(t *testing.T) {
	s, _ := inspected(t, fake.Chat)
	for _, mode := range []string{"--preview", "--preview=false"} {
		_, stderr := s.exits(1, "compact", "--session", "last", mode, "--focus", strings.Repeat("the port ", 200))
		s.contains(stderr, "may take only 200")
	}
}

func TestAnAgentIssuesNoDirective(t *testing.T) {
	s, _ := inspected(t, fake.Chat)
	s.exits(0, "pin", "last", "Use oak.")
	s.env = []string{workspaceVariable + "=default", runDirVariable + "=" + s.home}
	for _, command := range []string{
		"pin last x", "pin --workspace default x", "unpin 1", "edit last --file -", "undo last", "compact --session last --focus x",
		"prune --older-than 1s", "backup saved", "restore saved", "repair",
	} {
		_, stderr := s.exits(1, strings.Fields(command)...)
		s.contains(stderr, "only the user")
	}
	s.env = []string{"DSH_SESSION_ID=session-1"}
	_, stderr := s.exits(1, "undo", "last")
	s.contains(stderr, "inside DSH")
	stdout, _ := s.exits(0, "pins")
	s.contains(stdout, "Use oak.")
}
