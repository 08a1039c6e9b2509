//go:build unix

package main

import (
	"regexp"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// answers sends a turn, and wants a text in the reply.
func (a *shellAgent) answers(c *fake.Client, text, want string) {
	a.Helper()
	a.say(c, text)
	a.contains(c.History[len(c.History)-1].Text, want)
}

func TestRunTakesOverFromDSH(t *testing.T) {
	s := &stage{shell: newShell(t)}
	s.openInDSH(dshLog)
	s.exits(0, "pin", dshSession, "Spare the medlar.")
	a := s.startRun("run", "--from", "last")
	c := a.client("You garden.")
	c.Tools = []string{"dig"}
	a.say(c, "Go on.")
	a.answers(c, "Sees: Prune the quince.", "true")
	a.answers(c, "Sees: Spare the", "true")
	a.answers(c, `Search: {"query":"secateurs"}`, "are blunt")
	s.contains(a.run("handoff search secateurs"), dshSession)
	s.contains(a.run("handoff read "+dshSession+" 4"), "are blunt")
}

func TestRunSeesItsWorkspacesImports(t *testing.T) {
	sh := newShell(t)
	sh.write("old.json", `[{"role":"user","content":"The secateurs are blunt."},{"role":"assistant","content":"Noted."}]`)
	imported, _ := sh.exits(0, "import", "old.json", "--workspace", sh.home)
	a := sh.startAgent()
	c := a.client("You garden.")
	c.Tools = []string{"dig"}
	a.answers(c, "Sees: The secateurs are blunt.", "false")
	id := regexp.MustCompile(`^\w+`).FindString(imported)
	a.answers(c, `Search: {"query":"secateurs","session_id":"`+id+`"}`, "are blunt")
}

func TestRetentionSparesTheSessionToTakeOver(t *testing.T) {
	s := &stage{shell: newShell(t)}
	s.openInDSH(dshLog)
	s.write(".handoff/config.yaml", "retention: {maxAge: 1ms}")
	a := s.startRun("run", "--from", "last")
	c := a.client("You garden.")
	c.Tools = []string{"dig"}
	a.say(c, "Go on.")
	a.answers(c, "Sees: Prune the quince.", "true")
}

func TestDeleteNamesASuccessor(t *testing.T) {
	s := &stage{shell: newShell(t)}
	s.openInDSH(dshLog)
	a := s.startRun("run", "--from", "last")
	a.say(a.client("You garden."), "Go on.")
	_, stderr := s.exits(0, "delete", "--forks", dshSession)
	s.contains(stderr, "took over from it, and keeps its first prompt and a summary")
}
