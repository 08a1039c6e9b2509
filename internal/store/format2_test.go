package store

import (
	"path/filepath"
	"testing"
)

func TestSessionsOfFormat1GetTheirAgents(t *testing.T) {
	sessions := []struct {
		id                        string
		source                    Source
		clientID, dialect, system string
		want                      string
	}{
		{"introduced", SourceGateway, "", "chat", "You are opencode, a tool. The notes say: You are Cline.", "opencode"},
		{"unknown", SourceGateway, "x", "messages", "Be brief.", ""},
		{"claude-log", SourceImport, "x", "messages", "", "claude"},
		{"codex-log", SourceImport, "x", "responses", "", "codex"},
		{"body", SourceImport, "", "messages", "", ""},
		{"dsh-fork", SourceImport, "", "dsh", "", "dsh"},
		{"dsh", SourceDSH, "", "", "", "dsh"},
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	old, err := openDatabase(t.Context(), filepath.Join(dir, logFile), migrations[:1])
	check(err)
	check(old.write(t.Context(), func(tx conn) error {
		for key, s := range sessions {
			check(tx.exec("INSERT INTO envelopes VALUES (?, '', ?)", []byte(s.id), []byte(`{"system":"`+s.system+`"}`)))
			check(tx.exec(`INSERT INTO sessions (key, id, owner, workspace, source, client_id, title, relation, head, envelope, created, updated)
				VALUES (?, ?, '', '', ?, ?, '', '', 1, ?, 0, 0)`, key, s.id, s.source, s.clientID, []byte(s.id)))
			check(tx.exec("INSERT INTO events (session, seq, kind, origin, time, hash, dialect, raw) VALUES (?, 1, '', '', 0, x'', ?, x'')", key, s.dialect))
		}
		return nil
	}))
	check(old.pool.close())

	st, err := Open(t.Context(), dir, nil)
	check(err)
	defer st.Close()
	for _, s := range sessions {
		if got, err := st.Session(t.Context(), s.id); err != nil || got.Agent != s.want {
			t.Errorf("%s has the agent %q (%v), want %q", s.id, got.Agent, err, s.want)
		}
	}
}
