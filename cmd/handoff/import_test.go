package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/store"
)

func TestImportFindsTheUsualFolders(t *testing.T) {
	sh := newShell(t)
	_, stderr := sh.exits(1, "import")
	sh.contains(stderr, "hold nothing to import")
	_, stderr = sh.exits(1, "import", "--workspace", "w")
	sh.contains(stderr, "--workspace needs a PATH")

	sh.env = append(sh.env, "CODEX_HOME="+filepath.Join(sh.home, "moved [1]"))
	for name, text := range map[string]string{
		".claude/projects/p/s.jsonl":                        `{"parentUuid":null,"sessionId":"s","type":"user","message":{"content":"Rake."}}`,
		"moved [1]/archived_sessions/rollout.jsonl":         `{"type":"response_item","payload":{"role":"user","content":"Weed."}}`,
		".cline/data/tasks/1/api_conversation_history.json": `[{"role":"user","content":"Mow."}]`,
		".cline/data/settings/other.json":                   `[{"role":"user","content":"Not a task."}]`,
		".local/share/opencode/opencode.db":                 "SQLite format 3",
	} {
		sh.write(name, text)
	}
	stdout, stderr := sh.exits(0, "import")
	sh.contains(stderr, "Found claude: "+filepath.Join(sh.home, ".claude")+" (files: 1)", "Found codex", "Found cline", "`opencode export ID > FILE`", "3 imported, 0 passed over")
	sh.contains(stdout, "Rake.", "Weed.", "Mow.")
	listed, _ := sh.exits(0, "sessions", "--json")
	sh.contains(strings.Join(strings.Fields(listed), ""), `"agent":"claude"`, `"agent":"codex"`, `"agent":"cline"`)

	var sessions []store.Session
	sh.decode(&sessions, "sessions")
	for _, s := range sessions {
		if s.Workspace == store.Workspace(sh.home) {
			t.Errorf("%q, which may be any project's, was put in the current one", s.Title)
		}
	}
}
