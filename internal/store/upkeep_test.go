package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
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

func logIn(dir string) string { return filepath.Join(dir, "handoff.db") }

// use gives a session a message at the present time. Those of fork are from 2001.
func use(t *testing.T, st *store.Store, id string) {
	t.Helper()
	s, err := st.Session(t.Context(), id)
	must(t, err)
	change := messages(s.Head, "now")
	change.Events[0].Time = time.Now()
	must(t, st.Append(t.Context(), id, change))
}

func idsOf(sessions []store.Session) string {
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

// query returns the rows of a statement as text.
func query(t *testing.T, path, statement string) (lines []string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	rows, err := db.Query(statement)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		names, _ := rows.Columns()
		values, targets := make([]any, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		must(t, rows.Scan(targets...))
		lines = append(lines, fmt.Sprint(values...))
	}
	must(t, rows.Err())
	return lines
}

// dump returns the schema and the rows of every table.
func dump(t *testing.T, path string) map[string][]string {
	all := map[string][]string{"": query(t, path, "SELECT sql FROM sqlite_schema ORDER BY name")}
	for _, table := range query(t, path, "SELECT name FROM sqlite_schema WHERE type = 'table'") {
		all[table] = slices.Sorted(slices.Values(query(t, path, "SELECT * FROM "+table)))
	}
	return all
}

// ofEveryKind returns a closed store with forks, pins, long and short events, and the remains of a deleted session.
func ofEveryKind(t *testing.T) (dir string) {
	dir = t.TempDir()
	st, random := open(t, dir), rand.New(rand.NewPCG(1, 2))
	var texts []string
	for n := range 40 {
		texts = append(texts, strings.Repeat(fmt.Sprint("w", n, " "), 1+random.IntN(1+random.IntN(2500))))
	}
	fork(t, st, "root", "", 0, texts[:20]...)
	fork(t, st, "gone", "", 0, "ocelot")
	execSQL(t, logIn(dir), `INSERT INTO pins (text, time) VALUES ('mind the roses', 1); INSERT INTO pinned VALUES (1, 1)`)
	fork(t, st, "child", "root", 10, texts[20:30]...)
	fork(t, st, "other", "", 0, texts[30:]...)
	must(t, st.Append(t.Context(), "other", store.Change{Head: 10, Envelope: &store.Envelope{Dialect: "chat", Body: "{}"}, Request: &store.Request{}}))
	must(t, st.Delete(t.Context(), "gone"))
	must(t, st.Close())
	return dir
}

func TestPruneKeepsWhatAForkNeeds(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	fork(t, st, "root", "", 0, "a", "b")
	fork(t, st, "middle", "root", 1, "c")
	fork(t, st, "used", "middle", 2, "d")
	fork(t, st, "sibling", "root", 2, "ocelot")
	fork(t, st, "old", "", 0, slices.Repeat([]string{strings.Repeat("ocelot ", 3000)}, 200)...)
	fork(t, st, "oldfork", "old", 100, "ocelot")
	must(t, st.Append(t.Context(), "helper", store.Change{Create: &store.Session{ID: "helper", Parent: "old", Relation: store.Subagent}}))
	use(t, st, "used")
	use(t, st, "helper")
	wantFound(t, st, "sibling", "ocelot", 3)

	cutoff := time.Now().Add(-time.Hour)
	expired, err := st.Expired(t.Context(), cutoff)
	must(t, err)
	gone, err := st.Prune(t.Context(), cutoff)
	if want := "old oldfork sibling"; err != nil || idsOf(expired) != want || idsOf(gone) != want {
		t.Errorf("expired %q, pruned %q, %v; want %q", idsOf(expired), idsOf(gone), err, want)
	}
	wantLogs(t, st, map[string]string{"root": "a b", "middle": "a c", "used": "a c d now", "helper": "now"})
	wantNoText(t, dir, "ocelot")
	if size := store.Bytes(dir); size > 300<<10 {
		t.Errorf("the store still takes %d bytes", size)
	}
	if broken := query(t, logIn(dir), "PRAGMA foreign_key_check"); broken != nil {
		t.Errorf("rows without their session: %q", broken)
	}
}

// succeed starts a session, with a log of its own, that takes another's task over.
func succeed(t *testing.T, st *store.Store, id, parent string) {
	t.Helper()
	fork(t, st, id, "", 0, "brief")
	must(t, st.RecordRelay(t.Context(), store.Session{ID: id, Parent: parent}))
}

func wantPredecessors(t *testing.T, st *store.Store, id string, want ...string) {
	t.Helper()
	if got, err := st.Predecessors(t.Context(), id); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s succeeds %q, %v; want %q", id, got, err, want)
	}
}

func TestPruneKeepsWhatASuccessorNeeds(t *testing.T) {
	st := open(t, t.TempDir())
	fork(t, st, "root", "", 0, "a")
	fork(t, st, "first", "root", 1, "b")
	succeed(t, st, "second", "first")
	succeed(t, st, "third", "second")
	fork(t, st, "used", "third", 1)
	use(t, st, "used")
	fork(t, st, "heir", "", 0, "stored before its predecessor")
	fork(t, st, "old", "", 0, "c")
	must(t, st.RecordRelay(t.Context(), store.Session{ID: "heir", Parent: "old"}))

	if gone, err := st.Prune(t.Context(), time.Now().Add(-time.Hour)); err != nil || idsOf(gone) != "heir old" {
		t.Errorf("pruned %q, %v", idsOf(gone), err)
	}
	wantPredecessors(t, st, "used", "first", "second")
}

func TestTheForkOfADeletedSuccessorTakesItsPlace(t *testing.T) {
	st := open(t, t.TempDir())
	fork(t, st, "first", "", 0, "a")
	succeed(t, st, "second", "first")
	fork(t, st, "fork", "second", 1, "b")
	must(t, st.Delete(t.Context(), "second"))
	wantPredecessors(t, st, "fork", "first")
	wantLogs(t, st, map[string]string{"fork": "brief b"})
}

func TestAnUpgradedStoreShrinks(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../cmd/handoff/testdata/format-1")))
	st := open(t, dir)
	fork(t, st, "large", "", 0, strings.Repeat("ocelot ", 300_000))
	must(t, st.Delete(t.Context(), "large"))
	if size := store.Bytes(dir); size > 1<<20 {
		t.Errorf("the store still takes %d bytes", size)
	}
}

func TestRestoreGivesBackEveryTable(t *testing.T) {
	dir, file := ofEveryKind(t), filepath.Join(t.TempDir(), "a b?c#%25.db")
	use(t, open(t, dir), "root") // only the write-ahead log has this
	must(t, store.Backup(t.Context(), dir, file))
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup: %v, %v", info, err)
	}
	if store.Backup(t.Context(), dir, file) == nil {
		t.Error("a backup overwrote a file")
	}

	absent, empty, occupied, ruined := filepath.Join(t.TempDir(), "new"), t.TempDir(), t.TempDir(), t.TempDir()
	must(t, open(t, empty).Close())
	inUse := open(t, occupied)
	fork(t, inUse, "s", "", 0, "walrus")
	wantFound(t, inUse, "s", "walrus", 1)
	must(t, os.WriteFile(logIn(ruined), bytes.Repeat([]byte("walrus"), 2000), 0o600))
	for _, target := range []string{absent, empty, occupied, ruined} {
		_, err := store.Restore(t.Context(), target, file, false, dialects.Read)
		if target == occupied || target == ruined {
			if !errors.Is(err, store.ErrOccupied) {
				t.Errorf("Restore: %v, want ErrOccupied", err)
			}
			_, err = store.Restore(t.Context(), target, file, true, dialects.Read)
		}
		must(t, err)
		wantNoText(t, target, "walrus")
		if diff := cmp.Diff(dump(t, logIn(dir)), dump(t, logIn(target))); diff != "" {
			t.Error(diff)
		}
		if got := query(t, logIn(target), "SELECT * FROM pragma_journal_mode, pragma_auto_vacuum"); got[0] != "wal2" {
			t.Errorf("journal mode and auto_vacuum: %q", got)
		}
	}
	use(t, inUse, "root")
	wantFound(t, inUse, "root", "now", 21, 22)
}

func TestRestoreRefusesWhatIsNoBackup(t *testing.T) {
	dir, files := ofEveryKind(t), t.TempDir()
	wantFound(t, open(t, dir), "root", "w3", 4)
	before := dump(t, logIn(dir))
	good := filepath.Join(files, "good")
	must(t, store.Backup(t.Context(), dir, good))
	data, err := os.ReadFile(good)
	must(t, err)
	holed := slices.Clone(data)
	clear(holed[len(holed)/2:][:3*4096])
	for name, content := range map[string][]byte{"empty": nil, "text": []byte("hello\r\n"), "half": data[:len(data)/2], "holed": holed, "newer": data} {
		must(t, os.WriteFile(filepath.Join(files, name), content, 0o600))
	}
	execSQL(t, filepath.Join(files, "newer"), "PRAGMA user_version = 99")
	execSQL(t, filepath.Join(files, "foreign"), "CREATE TABLE t (x); PRAGMA user_version = 1")
	for name, want := range map[string]string{
		"empty": "not a backup", "text": "not a backup", "foreign": "not a backup", "half": "truncated", "holed": "damaged",
		"newer": "upgrade Handoff", "absent": "absent", ".": "not a regular file",
	} {
		if _, err := store.Restore(t.Context(), dir, filepath.Join(files, name), true, dialects.Read); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Restore(%s): %v, want %q", name, err, want)
		}
	}
	if diff := cmp.Diff(before, dump(t, logIn(dir))); diff != "" {
		t.Error(diff)
	}
}

func TestARestoreYieldsToAWriter(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	must(t, store.Backup(t.Context(), ofEveryKind(t), file))
	st, written := open(t, dir), false
	_, err := store.Restore(t.Context(), dir, withChatEvent(t, file), false, func(dialect, raw string) (*conversation.Message, error) {
		if !written {
			written = true
			fork(t, st, "s", "", 0, "meanwhile")
		}
		return dialects.Read(dialect, raw)
	})
	if err == nil || !strings.Contains(err.Error(), "another program wrote") {
		t.Errorf("Restore: %v", err)
	}
	wantLogs(t, st, map[string]string{"s": "meanwhile"})
}

// withChatEvent makes sure that checking a file calls the Reader.
func withChatEvent(t *testing.T, file string) string {
	execSQL(t, file, `UPDATE events SET dialect = 'chat', raw = CAST('{"role":"user","content":"hi"}' AS BLOB) WHERE id = 1`)
	return file
}

// TestRepairLosesOnlyWhatWasOnThePage damages each page in turn.
func TestRepairLosesOnlyWhatWasOnThePage(t *testing.T) {
	const pageSize = 4096
	source := ofEveryKind(t)
	sound := dump(t, logIn(source))
	data, err := os.ReadFile(logIn(source))
	must(t, err)
	owners := query(t, logIn(source), "SELECT pageno, ' ', name, ' ', iif(pagetype = 'leaf', ncell, pagetype = 'overflow') FROM dbstat ORDER BY pageno")
	random := rand.NewChaCha8([32]byte{})
	for _, line := range append(owners, "2 pointers 0") {
		var page, rows int
		var owner string
		_, err := fmt.Sscan(line, &page, &owner, &rows)
		must(t, err)
		if page > 40 && page%4 != 0 { // they are all alike
			continue
		}
		damaged, dir := slices.Clone(data), t.TempDir()
		if ruin := damaged[(page-1)*pageSize:][:pageSize]; page%3 == 0 {
			clear(ruin)
		} else {
			_, _ = random.Read(ruin)
		}
		must(t, os.WriteFile(logIn(dir), damaged, 0o600))
		saved, err := store.Repair(t.Context(), dir, dialects.Read)
		if err != nil || saved == nil {
			t.Errorf("page %d, of %s: Repair = %v, %v", page, owner, saved, err)
			continue
		}
		if kept, err := os.ReadFile(saved.Kept); err != nil || !bytes.Equal(kept, damaged) {
			t.Errorf("page %d: the damaged file was not kept: %v", page, err)
		}
		repaired := dump(t, logIn(dir))
		if owner == "sqlite_schema" { // a table without rowids is found only by the schema
			repaired["pinned"], rows = sound["pinned"], 0
		}
		if _, isTable := sound[owner]; !isTable || rows == 0 {
			if diff := cmp.Diff(sound, repaired); diff != "" {
				t.Errorf("page %d, of %s, held no rows, but:\n%.2000s", page, owner, diff)
			}
		}
		lost := slices.DeleteFunc(slices.Clone(sound["events"]), func(row string) bool { return slices.Contains(repaired["events"], row) })
		if owner != "events" && len(lost) > 0 || len(lost) > rows || len(repaired["events"])+len(lost) != len(sound["events"]) {
			t.Errorf("page %d, with %d rows of %s: %d events lost, %d saved", page, rows, owner, len(lost), len(repaired["events"]))
		}
		wantUsable(t, dir)
	}
}

// wantUsable checks that a store is sound, and that each session can go on from the last event that it has.
func wantUsable(t *testing.T, dir string) {
	t.Helper()
	if broken := query(t, logIn(dir), "PRAGMA foreign_key_check"); broken != nil {
		t.Errorf("broken references: %q", broken)
	}
	st := open(t, dir)
	sessions, err := st.Sessions(t.Context())
	must(t, err)
	for _, s := range sessions {
		events, err := st.Events(t.Context(), s.ID)
		must(t, err)
		must(t, st.Append(t.Context(), s.ID, messages(conversation.NewLog(events).Head(), "more")))
	}
	must(t, st.Close())
	wantNoText(t, dir, "ocelot")
}

func TestRepairOfATruncatedFile(t *testing.T) {
	data, err := os.ReadFile(logIn(ofEveryKind(t)))
	must(t, err)
	last := 0
	for _, size := range []int{50, 5000, len(data) * 7 / 10, len(data) - 5000} {
		dir := t.TempDir()
		must(t, os.WriteFile(logIn(dir), data[:size], 0o600))
		if _, err := store.Open(t.Context(), dir, dialects.Read); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("Open with %d bytes: %v, want ErrDamaged", size, err)
		}
		saved, err := store.Repair(t.Context(), dir, dialects.Read)
		must(t, err)
		wantUsable(t, dir)
		last = saved.Events
	}
	if last < 35 {
		t.Errorf("the loss of two pages left %d events of 40", last)
	}
}

// Restore's error advises this. Unlike a store, a backup is not in WAL mode.
func TestRepairOfADamagedBackup(t *testing.T) {
	dir := t.TempDir()
	must(t, store.Backup(t.Context(), ofEveryKind(t), logIn(dir)))
	execSQL(t, logIn(dir), `UPDATE events SET raw = x'00' WHERE id = 2`)
	if saved, err := store.Repair(t.Context(), dir, dialects.Read); err != nil || saved.Events != 39 {
		t.Fatalf("Repair = %v, %v", saved, err)
	}
	if mode := query(t, logIn(dir), "PRAGMA journal_mode"); mode[0] != "wal" {
		t.Errorf("journal mode: %q", mode)
	}
	wantUsable(t, dir)
}

func TestRepairLeavesASoundStoreAlone(t *testing.T) {
	if saved, err := store.Repair(t.Context(), ofEveryKind(t), dialects.Read); saved != nil || err != nil {
		t.Errorf("Repair = %v, %v", saved, err)
	}
}

// Two gateways may meet the same damage, and each clears away the drafts that it finds.
func TestARepairWhoseDraftIsRemovedLosesNothing(t *testing.T) {
	dir := ofEveryKind(t)
	withChatEvent(t, logIn(dir))
	execSQL(t, logIn(dir), `UPDATE events SET raw = x'00' WHERE id = 2`)
	before := dump(t, logIn(dir))
	_, err := store.Repair(t.Context(), dir, func(dialect, raw string) (*conversation.Message, error) {
		drafts, _ := filepath.Glob(logIn(dir) + ".partial-*")
		for _, draft := range drafts {
			if !strings.HasSuffix(draft, "-journal") && os.Remove(draft) != nil {
				t.Skip("an open file cannot be removed here")
			}
		}
		return dialects.Read(dialect, raw)
	})
	if diff := cmp.Diff(before, dump(t, logIn(dir))); err == nil || diff != "" {
		t.Errorf("Repair: %v\n%.1000s", err, diff)
	}
}
