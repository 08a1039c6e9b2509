package main

import (
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
)

func TestImportListExportDelete(t *testing.T) {
	const body = `{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Mend the \u001b[31mgazebo"},{"role":"assistant","content":"Done."}]}`
	sh := newShell(t)
	_, stderr := sh.exits(0, "sessions")
	sh.contains(stderr, "No sessions yet")

	sh.write("saved/chat.json", body)
	imported, _ := sh.exits(0, "import", "saved", "--workspace", "the\tback\ngarden")
	id, _, _ := strings.Cut(imported, " ")
	sh.contains(imported, "2 events, 2 new")
	again, _ := sh.exits(0, "import", "saved", "--workspace", "the\tback\ngarden")
	sh.contains(again, id+"  2 events, 0 new")

	listed, _ := sh.exits(0, "sessions")
	sh.contains(listed, id, "the back garden", "gazebo")
	if strings.Contains(imported+listed, "\x1b") {
		t.Errorf("a title steers the terminal: %q", imported+listed)
	}
	var rows []struct {
		ID   string `json:"id"`
		Head int    `json:"head"`
	}
	listed, _ = sh.exits(0, "sessions", "--json")
	if sh.check(wire.Unmarshal(listed, &rows)); len(rows) != 1 || rows[0].ID != id || rows[0].Head != 2 {
		t.Errorf("sessions --json: %s", listed)
	}
	if exported, _ := sh.exits(0, "export", strings.ToUpper(id[:5])); exported != body+"\n" {
		t.Errorf("exported %s", exported)
	}
	_, stderr = sh.exits(1, "compact", "--session", id)
	sh.contains(stderr, "does not run through the gateway")

	_, stderr = sh.exits(1, "delete", id[:1])
	sh.contains(stderr, "at least 4 characters", id)
	sh.exits(0, "delete", id[:4])
	if listed, _ = sh.exits(0, "sessions", "--json"); listed != "[]\n" {
		t.Errorf("after deleting: %s", listed)
	}
}

func TestImportGoesOnAfterDamage(t *testing.T) {
	const line = `{"type":"user","sessionId":"s","message":{"content":"hi"}}` + "\n"
	sh := newShell(t)
	sh.write("logs/a.jsonl", line+"{oops\n"+line)
	sh.write("logs/b.jsonl", line+line[:20])
	sh.write("other/package.json", "{}")
	stdout, stderr := sh.exits(1, "import", "logs", "other")
	sh.contains(stderr, "a.jsonl: line 2: malformed JSON", "b.jsonl: line 2: skipped", "1 imported, 1 passed over, 1 failed")
	if strings.Count(stdout, "\n") != 1 {
		t.Errorf("stdout %q, want one session", stdout)
	}
	_, stderr = sh.exits(1, "import", "other")
	sh.contains(stderr, "found no conversation")
}
