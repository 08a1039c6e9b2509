package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *store.Store {
	t.Helper()
	st, err := store.Open(t.Context(), dir, dialects.Read)
	must(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

func messages(head conversation.Seq, texts ...string) store.Change {
	change := store.Change{Head: head}
	for i, text := range texts {
		e := conversation.NewEvent(conversation.KindMessage, conversation.Plain(conversation.Content{Role: conversation.User, Text: text}))
		e.Seq, e.Time = head+1+conversation.Seq(i), time.UnixMilli(1e12)
		change.Events = append(change.Events, e)
	}
	return change
}

// fork starts a session, which inherits up to at if it has a parent.
func fork(t *testing.T, st *store.Store, id, parent string, at conversation.Seq, texts ...string) {
	t.Helper()
	change := messages(at, texts...)
	change.Create = &store.Session{ID: id, Parent: parent, Inherits: parent != "", ParentSeq: at, Head: at}
	must(t, st.Append(t.Context(), id, change))
}

func textsOf(events []*conversation.Event) string {
	var texts []string
	for _, e := range events {
		texts = append(texts, e.Text)
	}
	return strings.Join(texts, " ")
}

func wantLogs(t *testing.T, st *store.Store, logs map[string]string) {
	t.Helper()
	for id, want := range logs {
		if events, err := st.Events(t.Context(), id); err != nil || textsOf(events) != want {
			t.Errorf("Events(%s) = %q, %v; want %q", id, textsOf(events), err, want)
		}
	}
}

func execSQL(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(statement)
	must(t, errors.Join(err, db.Close()))
}

func TestEventsSurviveReopening(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	change := messages(0, "a\x00é", "handoff")
	spelt, err := dialects.Read("chat", `{ "content":"hi", "role":"user", "x":1 }`)
	must(t, err)
	change.Events = append(change.Events, &conversation.Event{Message: spelt, Seq: 7, Kind: conversation.KindMessage, Time: time.UnixMilli(5), PrefixHash: -3})
	h := change.Events[1]
	h.Kind, h.Replaces, h.Checkpoint = conversation.KindHandoff, conversation.Span{First: 1, Last: 1}, &conversation.Checkpoint{Through: 1, Window: 8192, Summary: "s", Method: conversation.Mechanical}
	change.Create = &store.Session{ID: "s"}
	must(t, st.Append(t.Context(), "s", change))
	must(t, st.Close())

	got, err := open(t, dir).Events(t.Context(), "s")
	must(t, err)
	if diff := cmp.Diff(change.Events, got); diff != "" {
		t.Error(diff)
	}
}

func TestForksOutliveTheirParents(t *testing.T) {
	st := open(t, t.TempDir())
	fork(t, st, "root", "", 0, "a", "b", "c")
	fork(t, st, "child", "root", 2, "d", "e")
	fork(t, st, "late", "child", 3, "f")
	fork(t, st, "early", "child", 1, "g")
	logs := map[string]string{"root": "a b c", "child": "a b d e", "late": "a b d f", "early": "a g"}
	wantLogs(t, st, logs)

	before, err := st.Before(t.Context(), "late", 4, 2)
	must(t, err)
	from, err := st.From(t.Context(), "late", 2, 2)
	must(t, err)
	if textsOf(before) != "b d" || textsOf(from) != "b d" {
		t.Errorf("across the fork, Before = %q and From = %q", textsOf(before), textsOf(from))
	}
	for _, id := range []string{"child", "root"} {
		wantFound(t, st, "late", "d", 3) // so that the index has to follow
		must(t, st.Delete(t.Context(), id))
		delete(logs, id)
		wantLogs(t, st, logs)
		wantFound(t, st, "late", "b d f", 2, 3, 4)
		if _, err := st.Events(t.Context(), id); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Events(%s) after Delete: %v", id, err)
		}
	}
}

func TestDeleteLeavesNoText(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	fork(t, st, "kept", "", 0, "heron")
	fork(t, st, "gone", "", 0, "ocelot")
	wantFound(t, st, "gone", "ocelot", 1)
	must(t, st.Delete(t.Context(), "gone"))
	wantFound(t, st, "kept", "heron", 1)
	wantNoText(t, dir, "ocelot")
}

func wantNoText(t *testing.T, dir, text string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if must(t, err); bytes.Contains(data, []byte(text)) {
			t.Errorf("%s still has the text", file.Name())
		}
	}
}

func TestAFailedAppendChangesNothing(t *testing.T) {
	st := open(t, t.TempDir())
	fork(t, st, "s", "", 0, "a", "b")
	if err := st.Append(t.Context(), "s", messages(1, "late")); !errors.Is(err, store.ErrStale) {
		t.Errorf("Append behind the head: %v, want ErrStale", err)
	}
	twice := messages(2, "c", "d")
	twice.Events[1].Seq = 3
	if st.Append(t.Context(), "s", twice) == nil {
		t.Error("Append took one seq twice")
	}
	wantLogs(t, st, map[string]string{"s": "a b"})
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, open(t, dir).Close())
	execSQL(t, filepath.Join(dir, "handoff.db"), "PRAGMA user_version = 99")
	_, err := store.Open(t.Context(), dir, dialects.Read)
	if newer, ok := errors.AsType[*store.NewerFormatError](err); !ok || newer.Found != 99 {
		t.Errorf("Open: %v, want a NewerFormatError", err)
	}
}

func TestFolders(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these names and modes are Unix's")
	}
	for _, name := range []string{"données 数据", "a?mode=ro#b", "100%25", "it's \"new\"/nested"} {
		dir := filepath.Join(t.TempDir(), name)
		st := open(t, dir)
		fork(t, st, "s", "", 0, "ocelot")
		if _, err := os.Stat(filepath.Join(dir, "index.db")); err == nil {
			t.Error("the index was opened before any search")
		}
		wantFound(t, st, "s", "ocelot", 1)
		for _, file := range []string{"handoff.db", "index.db"} {
			_, err := os.Stat(filepath.Join(dir, file))
			must(t, err)
		}
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: %v, %v; want mode 0700", name, info, err)
		}
		link := filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(dir, link))
		if got := store.Workspace(link + "/"); got != store.Workspace(dir) || store.Workspace(name) != name {
			t.Errorf("Workspace gives %q for a link to %q, and %q for the name", got, dir, store.Workspace(name))
		}
	}
}

// TestProcessesShareAFolder starts itself several times on a folder that does
// not exist yet. Each copy appends to one session, and finds what it appended.
func TestProcessesShareAFolder(t *testing.T) {
	const processes, each = 3, 20
	if dir := os.Getenv("STORE_TEST_FOLDER"); dir != "" {
		st := open(t, dir)
		_ = st.Append(t.Context(), "s", store.Change{Create: &store.Session{ID: "s"}}) // only the first process can
		for n := 0; n < each; {
			s, err := st.Session(t.Context(), "s")
			must(t, err)
			word := fmt.Sprintf("p%dn%d", os.Getpid(), n)
			if err := st.Append(t.Context(), "s", messages(s.Head, word)); !errors.Is(err, store.ErrStale) {
				must(t, err)
				wantFound(t, st, "s", word, s.Head+1)
				n++
			}
		}
		return
	}
	dir, failures := filepath.Join(t.TempDir(), "data"), make(chan string)
	for range processes {
		go func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "STORE_TEST_FOLDER="+dir)
			if output, err := cmd.CombinedOutput(); err != nil {
				failures <- fmt.Sprintf("%v\n%s", err, output)
			} else {
				failures <- ""
			}
		}()
	}
	for range processes {
		if failure := <-failures; failure != "" {
			t.Error(failure)
		}
	}
	events, err := open(t, dir).Events(t.Context(), "s")
	must(t, err)
	if distinct := slices.Compact(slices.Sorted(strings.FieldsSeq(textsOf(events)))); len(events) != processes*each || len(distinct) != len(events) {
		t.Errorf("%d events, %d distinct; want %d", len(events), len(distinct), processes*each)
	}
}

func TestFilesArePrivateInAFolderThatIsNot(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these modes are Unix's")
	}
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	st := open(t, dir)
	fork(t, st, "s", "", 0, "ocelot")
	wantFound(t, st, "s", "ocelot", 1)
	for _, name := range []string{"handoff.db", "handoff.db-wal", "index.db", "index.db-wal"} {
		info, err := os.Stat(filepath.Join(dir, name))
		if must(t, err); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
