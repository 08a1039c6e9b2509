//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

const leakedKey = "ghp_Zq81xW0c5Vb7Nm2Kj4Hg6Fd9Sa3Pl"

// redact pipes a text to the command, and returns what that said.
func (sh *shell) redact(text string, succeeds bool) string {
	sh.Helper()
	cmd := sh.command("redact")
	cmd.Stdin = strings.NewReader(text)
	said, err := cmd.CombinedOutput()
	if (err == nil) != succeeds {
		sh.Fatalf("redact: %v\n%s", err, said)
	}
	return string(said)
}

func TestRedactBesideARunningGateway(t *testing.T) {
	s, a := inspected(t, fake.Chat)
	id := a.session()
	s.exits(0, "pin", "last", "The token is", leakedKey)
	handoff, _ := s.exits(0, "show", "last", "--handoff")
	s.write("edit.md", strings.Replace(handoff, "## Decisions\n(none)", "## Decisions\n- Push with "+leakedKey, 1))
	s.exits(0, "edit", "last", "--file", "edit.md")
	s.contains(a.next(s), leakedKey)
	// The title cuts the key short.
	s.write("log.json", `[{"role":"system","content":"`+leakedKey+`"},{"role":"user","content":"`+strings.Repeat("word ", 12)+leakedKey+`"},{"role":"assistant","content":"ok"}]`)
	s.exits(0, "import", "log.json")
	found, _ := s.exits(0, "search", leakedKey)
	s.contains(found, leakedKey)
	before, _ := s.exits(0, "sessions", "--json")
	s.contains(before, leakedKey[:12])

	s.contains(s.redact("\ufeff"+leakedKey+"\r\n==\r\n", true), "Events redacted: 2.", "fewer than 8 characters: 1")
	s.wantNowhere(s.data(), leakedKey[4:12])
	if sent := a.next(s); strings.Contains(sent, leakedKey) || a.session() != id {
		t.Errorf("session %s became %s, and the model got:\n%s", id, a.session(), sent)
	}
	s.exits(0, "import", "log.json")
	s.exits(0, "pin", id, "Still", leakedKey)
	s.exits(0, "compact", "--session", id, "--focus", leakedKey)
	s.wantNowhere(s.data(), leakedKey[4:12])
	if after, _ := s.exits(0, "sessions", "--json"); strings.Count(after, `"id"`) != strings.Count(before, `"id"`) {
		t.Errorf("the sessions were\n%s\nand are\n%s", before, after)
	}
	s.contains(s.redact(leakedKey, true), "Events redacted: 0. Other records: 0.")
}

func TestRedactingASecretThatHoldsAnEarlierOne(t *testing.T) {
	sh := newShell(t)
	sh.write("log.json", `[{"role":"user","content":"Take `+leakedKey+`"},{"role":"assistant","content":"ok"}]`)
	sh.exits(0, "import", "log.json")
	sh.redact(leakedKey[12:22], true)
	sh.redact(leakedKey, true)
	sh.exits(0, "import", "log.json")
	exported, _ := sh.exits(0, "export", "last")
	sh.contains(exported, `"Take [redacted]"`)
	sh.wantNowhere(filepath.Join(sh.home, ".handoff"), leakedKey[4:12])
}

func TestRedactRefuses(t *testing.T) {
	sh := newShell(t)
	sh.contains(sh.redact("hunter2\n", false), "nothing was redacted", "at least 8 characters")
	sh.contains(sh.redact(strings.Repeat("x", 1<<20), false), "longer than")
	if _, stderr := sh.exits(1, "redact", leakedKey); strings.Contains(stderr, leakedKey) || !strings.Contains(stderr, "standard input") {
		t.Errorf("with the secret as an argument: %s", stderr)
	}
	sh.env = []string{workspaceVariable + "=default", runDirVariable + "=" + sh.home}
	sh.contains(sh.redact(leakedKey, false), "only the user")
}
