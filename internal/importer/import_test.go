package importer_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

func TestLogsDescribeTheirSessions(t *testing.T) {
	for _, name := range slices.DeleteFunc(slices.Clone(sessions), func(name string) bool { return name == "dsh4.jsonl" }) {
		f, source := newFixture(t), store.SourceImport
		if name == "dsh.jsonl" {
			source = store.SourceDSH
		}
		f.write(".project_root", "/src/café\n")         // Gemini CLI's
		f.write("chats/n1.json", `{"cwd":"/src/café"}`) // Cline's
		s := f.put("chats/"+name, sample(t, name)).Session
		want := []any{source, "/src/café", "Why does the café build fail?", int64(1700000000), int64(1700000005), source == store.SourceDSH}
		if diff := cmp.Diff(want, []any{s.Source, s.Workspace, s.Title, s.Created.Unix(), s.Updated.Unix(), s.ID == "session-7"}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSessionsNameTheirAgents(t *testing.T) {
	f := newFixture(t)
	for _, name := range sessions {
		if got := f.put(name, sample(t, name)).Session.Agent; got == "" || !strings.HasPrefix(name, got) {
			t.Errorf("%s is of the agent %q", name, got)
		}
	}
	for system, want := range map[string]string{"Be brief.": "", "You are opencode, a tool.": "opencode"} {
		if got := f.put(want+".json", strings.Replace(sample(t, "body.json"), "Be brief.", system, 1)).Session.Agent; got != want {
			t.Errorf("a body that says %q is of the agent %q", system, got)
		}
	}
}

// The samples of logs that Handoff spells anew each have a thought, a failed call and an image.
func TestRespelledLogsKeepMoreThanText(t *testing.T) {
	for _, name := range []string{"pi.jsonl", "qwen.jsonl", "gemini.jsonl", "gemini.json", "opencode.json", "cline.json"} {
		c, err := readText(t, sample(t, name))
		check(t, err)
		var got conversation.Content
		for _, e := range c.Events {
			got.Reasoning, got.Images = got.Reasoning+strings.TrimSpace(e.Reasoning), got.Images+e.Images
			if e.Failed {
				got.CallID += e.CallID
			}
		}
		if diff := cmp.Diff(conversation.Content{Reasoning: "Hm.", CallID: "c1", Images: 1}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPiMayReturnToABranch(t *testing.T) {
	f, log := newFixture(t), sample(t, "pi.jsonl")
	before := f.put("pi.jsonl", log).Session
	after := f.put("pi.jsonl", log+`{"type":"message","id":"m","parentId":"f","message":{"role":"user","content":"After all."}}`).Session
	events, err := f.Store.Events(t.Context(), after.ID)
	check(t, err)
	got := outline(conversation.NewLog(events).Transcript())
	if diff := cmp.Diff([]string{"4 message human: Use spaces.", "10 message human: After all."}, got[3:]); diff != "" || after.Parent != before.ID {
		t.Errorf("%+v: %s", after, diff)
	}
}

func TestExportGivesTheBodyBack(t *testing.T) {
	f := newFixture(t)
	for _, body := range []string{sample(t, "body.json"), strings.Replace(sample(t, "body.json"), "Be brief.", "Be exact.", 1)} {
		exported, err := export.Session(t.Context(), f.Store, f.put("body.json", body).Session.ID)
		check(t, err)
		var want, got any
		check(t, wire.Unmarshal(body, &want))
		check(t, wire.Unmarshal(string(exported), &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLayoutOfABodyIsNotStored(t *testing.T) {
	f := newFixture(t)
	loose := strings.ReplaceAll(sample(t, "body.json"), `{"`, "{\r\n\t\"")
	exported, err := export.Session(t.Context(), f.Store, f.put("body.json", loose).Session.ID)
	check(t, err)
	if diff := cmp.Diff(wire.Compact(loose), strings.TrimSpace(string(exported))); diff != "" {
		t.Error(diff)
	}
}

func TestClaudeLogMayOpenWithASubagent(t *testing.T) {
	const warmup = `{"parentUuid":null,"isSidechain":true,"sessionId":"s1","type":"user","message":{"content":"Warmup"},"uuid":"w"}` + "\n"
	plain := newFixture(t).put("claude.jsonl", sample(t, "claude.jsonl")).Session
	f := newFixture(t)
	s := f.put("claude.jsonl", warmup+sample(t, "claude.jsonl")).Session
	if s.ID != plain.ID || s.Title != plain.Title {
		t.Errorf("session %s %q, want %s %q", s.ID, s.Title, plain.ID, plain.Title)
	}
	events := f.stored(s.ID)
	for _, want := range []string{"1 aside injected: Warmup", "6 aside injected: Read the Makefile."} {
		if !slices.Contains(events, want) {
			t.Errorf("%q is not among %q", want, events)
		}
	}
}

func TestGrowingLogAppends(t *testing.T) {
	for _, name := range logs {
		t.Run(name, func(t *testing.T) {
			f, text, added := newFixture(t), "", 0
			for line := range strings.Lines(sample(t, name)) {
				text += line
				f.write(name, text)
				r := f.run(f.dir)[0]
				check(t, r.Err)
				if added += r.Added; added != r.Events {
					t.Fatalf("added %d in all, of %d", added, r.Events)
				}
			}
			before := f.sessions()
			if r := f.put(name, text); r.Added != 0 || len(before) != 1 || !cmp.Equal(before, f.sessions()) {
				t.Errorf("another run added %d; sessions were %v, are %v", r.Added, before, f.sessions())
			}
			fresh := newFixture(t)
			if diff := cmp.Diff(fresh.stored(fresh.put(name, text).Session.ID), f.stored(before[0].ID)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func array(texts ...string) string {
	messages := make([]string, len(texts))
	for i, text := range texts {
		messages[i] = fmt.Sprintf(`{"role":"user","content":%q}`, text)
	}
	return wire.Array(messages...)
}

func TestRewrittenFileForks(t *testing.T) {
	f := newFixture(t)
	versions := [][]string{{"a", "b", "c"}, {"a", "x"}, {"a", "x", "y"}, {"a", "x", "z"}, {"a", "b"}, {"q"}}
	var ids []string
	var added []int
	for _, texts := range versions {
		r := f.put("chat.json", array(texts...))
		ids, added = append(ids, r.Session.ID), append(added, r.Added)
	}
	if diff := cmp.Diff([]int{3, 1, 1, 1, 0, 1}, added); diff != "" || len(f.sessions()) != 4 {
		t.Errorf("%d sessions, added: %s", len(f.sessions()), diff)
	}
	for i, texts := range versions {
		if r := f.put("moved/CHAT.JSON.GZ", gzipped(array(texts...))); r.Session.ID != ids[i] || r.Added != 0 || len(r.Warnings) > 0 {
			t.Errorf("version %d again: %+v", i, r)
		}
		stored := f.stored(ids[i])
		for j, text := range texts {
			if want := fmt.Sprintf("%d message human: %s", j+1, text); stored[j] != want {
				t.Errorf("version %d has %q, want %q", i, stored[j], want)
			}
		}
	}
}

func TestRenumberedDSHLogLeavesTheOldSession(t *testing.T) {
	f := newFixture(t)
	f.put("session.jsonl", sample(t, "dsh.jsonl"))
	before := f.stored("session-7")
	r := f.put("session.v4.jsonl", strings.Replace(sample(t, "dsh4.jsonl"), "session-8", "session-7", 1))
	if r.Session.ID == "session-7" || r.Session.Source != store.SourceImport || r.Added != 4 || len(r.Warnings) != 1 || !slices.Equal(before, f.stored("session-7")) {
		t.Errorf("result %+v, old session %q", r, f.stored("session-7"))
	}
}

func TestLargeFileIsAllOrNothing(t *testing.T) {
	f := newFixture(t)
	body := array(slices.Repeat([]string{strings.Repeat("word ", 4000)}, 500)...) // more than is held in memory
	if r := f.run(f.write("chat.json", body[:len(body)-1]))[0]; r.Err == nil || len(f.sessions()) > 0 {
		t.Fatalf("error %v, sessions %v", r.Err, f.sessions())
	}
	var progress []int
	f.Progress = func(_ string, done, _ int) { progress = append(progress, done) }
	if r := f.put("chat.json", body); len(f.stored(r.Session.ID)) != 500 || len(progress) < 2 || slices.Max(progress) != 500 {
		t.Errorf("%d events, progress %v", len(f.stored(r.Session.ID)), progress)
	}
	if r := f.put("chat.json", body); r.Added != 0 {
		t.Errorf("added %d again", r.Added)
	}
}

func TestFolder(t *testing.T) {
	f := newFixture(t)
	for name, text := range map[string]string{
		"a/broken.jsonl":             strings.Replace(sample(t, "codex.jsonl"), `"qwen3"`, "", 1),
		"b/session.jsonl.zstd":       frames(sample(t, "dsh.jsonl")),
		"b/session.v2.jsonl":         sample(t, "dsh.jsonl"),
		"b/session.v10.jsonl.zstd":   frames(sample(t, "dsh4.jsonl")),
		"données [1]/CHAT.JSON":      sample(t, "body.json"),
		"other/empty.json":           "",
		"other/history.jsonl":        `{"display":"hi","sessionId":"s1"}`,
		"other/locale.json":          `{"messages":["hello"]}`,
		"other/notes.txt":            sample(t, "body.json"),
		"other/summaries-only.jsonl": `{"type":"summary","leafUuid":"u1"}`,
		"other/tsconfig.json":        "{ // a comment\n}",
		"other/users.json":           `[{"role":"admin"}]`,
	} {
		f.write(name, text)
	}
	var got []string
	for _, r := range f.run(f.dir, filepath.Join(f.dir, "other/users.json"), filepath.Join(f.dir, "absent.json")) {
		if r.Err != nil || r.Events > 0 {
			got = append(got, fmt.Sprintf("%s %d %t", filepath.Base(r.Path), r.Events, r.Err != nil))
		}
	}
	want := []string{"broken.jsonl 0 true", "session.v10.jsonl.zstd 4 false", "CHAT.JSON 4 false", "users.json 0 true", "absent.json 0 true"}
	if diff := cmp.Diff(want, got); diff != "" || len(f.sessions()) != 2 {
		t.Errorf("%d sessions; %s", len(f.sessions()), diff)
	}
}

func TestFolderNamesAFileThatMayBeDamaged(t *testing.T) {
	f := newFixture(t)
	f.write("chat.json", strings.Replace(sample(t, "body.json"), `"qwen3"`, "", 1))
	f.write("other.json", `{"name":"sound"}`)
	r := f.run(f.dir)
	if got := fmt.Sprint(r[0].Warnings); !strings.Contains(got, "chat.json: damaged") || !strings.Contains(got, "line 2") || len(r[1].Warnings) > 0 {
		t.Errorf("results %+v", r)
	}
}

func TestChildrenFindTheirParents(t *testing.T) {
	edit := func(name, old, replacement string) string {
		return strings.Replace(sample(t, name), old, replacement, 1)
	}
	codex := func(meta string) string { return edit("codex.jsonl", `"id":"t1"`, meta) }
	tests := []struct {
		name, parent, child string
		want                store.Relation
	}{
		{"DSH subagent", sample(t, "dsh.jsonl"), sample(t, "dsh4.jsonl"), store.Subagent},
		{"DSH fork", sample(t, "dsh.jsonl"), strings.Replace(sample(t, "dsh4.jsonl"), `,"origin":"subagent"`, "", 1), store.Fork},
		{"Codex fork", sample(t, "codex.jsonl"), codex(`"id":"t2","forked_from_id":"t1"`), store.Fork},
		{"Codex subagent", sample(t, "codex.jsonl"), codex(`"id":"t2","parent_thread_id":"t1"`), store.Subagent},
		{"a loop", codex(`"id":"t1","forked_from_id":"t2"`), codex(`"id":"t2","forked_from_id":"t1"`), store.Fork},
		{"pi fork", sample(t, "pi.jsonl"), edit("pi.jsonl", `"id":"p1"`, `"id":"p2","parentSession":"C:\\my_pi\\2023-11-14T22-13-20-000Z_p1.jsonl"`), store.Fork},
		{"Qwen Code fork", sample(t, "qwen.jsonl"), edit("qwen.jsonl", `"sessionId":"q1"`, `"sessionId":"q2","forkedFrom":{"sessionId":"q1"}`), store.Fork},
		{"Qwen Code subagent", sample(t, "qwen.jsonl"), edit("qwen.jsonl", `"cwd"`, `"agentId":"a1","isSidechain":true,"cwd"`), store.Subagent},
		{"Gemini CLI subagent", sample(t, "gemini.jsonl"), edit("gemini.jsonl", `"g1"`, `"g2","kind":"subagent"`), store.Subagent},
		{"opencode subagent", sample(t, "opencode.json"), edit("opencode.json", `"ses_1"`, `"ses_2","parentID":"ses_1"`), store.Subagent},
		{"Cline subagent", sample(t, "cline.json"), edit("cline.json", `"n1"`, `"n2","origin":{"parentThreadId":"n1"}`), store.Subagent},
		{
			"Claude Code subagent", sample(t, "claude.jsonl"),
			`{"isSidechain":true,"agentId":"a1","sessionId":"s1","type":"user","message":{"content":"Look."}}`, store.Subagent,
		},
		{
			"Claude Code resumed", sample(t, "claude.jsonl"),
			sample(t, "claude.jsonl") + `{"sessionId":"s2","type":"user","message":{"content":"Go on."}}`, store.Fork,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			results := f.run(f.write("g1/child.jsonl", tt.child), f.write("parent.jsonl", tt.parent))
			child, err := f.Store.Session(t.Context(), results[0].Session.ID)
			check(t, err)
			parent, err := f.Store.Session(t.Context(), results[1].Session.ID)
			check(t, err)
			if child.Parent != parent.ID || child.Relation != tt.want || child.Inherits || parent.Parent != "" {
				t.Errorf("child %+v, parent %+v", child, parent)
			}
		})
	}
}

func TestWorkspace(t *testing.T) {
	f := newFixture(t)
	body, log := sample(t, "body.json"), sample(t, "dsh.jsonl")
	here := f.put("body.json", body).Session
	if here.Workspace != store.Workspace(".") {
		t.Errorf("workspace %q, want the current directory", here.Workspace)
	}
	f.Workspace = f.dir
	for name, text := range map[string]string{"body.json": body, "dsh.jsonl": log} {
		if s := f.put(name, text).Session; s.Workspace != store.Workspace(f.dir) {
			t.Errorf("%s: workspace %q, want %q", name, s.Workspace, f.dir)
		}
	}
	f.Workspace = "elsewhere"
	if r := f.put("dsh.jsonl", log); len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "stays in workspace") {
		t.Errorf("warnings %q", r.Warnings)
	}
	f.Workspace = ""
	t.Chdir(f.dir)
	if r := f.put("body.json", body); r.Session.ID != here.ID {
		t.Errorf("from another directory it is session %s, want %s", r.Session.ID, here.ID)
	}
}
