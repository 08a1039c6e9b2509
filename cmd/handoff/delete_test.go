//go:build unix

package main

import (
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestDeleteNamesTheSessionsThatKeepACopy(t *testing.T) {
	s := newStage(t)
	a := s.agent(fake.Chat, firstPrompt)
	a.URL, _ = s.start(s.gateway())
	a.steps(4)
	a.History = a.History[:4]
	a.Say("Use oak instead.")
	a.steps(1)
	_, stderr := s.exits(0, "delete", a.sessions[0])
	s.contains(stderr, "Session "+a.session()+" branched from it, and keeps a copy up to seq 4.")
	a.checkExport(2)
}
