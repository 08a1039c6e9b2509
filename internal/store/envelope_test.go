package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// envelopeAt returns 30 KB that differ from turn to turn at both ends.
func envelopeAt(turn int) *store.Envelope {
	return &store.Envelope{Dialect: "chat", Body: fmt.Sprint("It is ", turn, strings.Repeat(" Be brief.", 3000), turn, " files changed.")}
}

// takeTurn stores a message and a reply of 1 KB each, as the gateway would. The envelope may be nil.
func takeTurn(t testing.TB, st *store.Store, turn int, envelope *store.Envelope) {
	text, head := strings.Repeat("word ", 200), conversation.Seq(2*turn)
	asked, answered := messages(head, text), messages(head+1, text)
	asked.Envelope, answered.Request = envelope, new(store.Request)
	if turn == 0 {
		asked.Create, asked.Envelope = &store.Session{ID: "s"}, envelopeAt(0)
	}
	must(t, st.Append(t.Context(), "s", asked))
	must(t, st.Append(t.Context(), "s", answered))
}

var envelopes = map[string]func(turn int) *store.Envelope{
	"constant": func(int) *store.Envelope { return nil },
	"changing": envelopeAt,
}

func folderSize(t *testing.T, dir string) (bytes int64) {
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		bytes += info.Size()
	}
	return bytes
}

func TestAChangingEnvelopeTakesLittleSpace(t *testing.T) {
	inUse, closed := map[string]int64{}, map[string]int64{}
	for name, envelope := range envelopes {
		dir := t.TempDir()
		st := open(t, dir)
		for turn := range 87 {
			takeTurn(t, st, turn, envelope(turn))
		}
		inUse[name] = folderSize(t, dir)
		must(t, st.Close())
		closed[name] = folderSize(t, dir)
	}
	for _, size := range []map[string]int64{inUse, closed} {
		if t.Log(size); size["changing"] > size["constant"]*5/4 {
			t.Errorf("bytes in the folder: %v", size)
		}
	}
}

func TestSessionsKeepTheirLatestEnvelopes(t *testing.T) {
	st := open(t, t.TempDir())
	for _, id := range []string{"s", "twin"} {
		must(t, st.Append(t.Context(), id, store.Change{Create: &store.Session{ID: id}, Envelope: envelopeAt(0)}))
	}
	for _, turn := range []int{1, 2, 2, 0, 3} {
		must(t, st.Append(t.Context(), "s", store.Change{Envelope: envelopeAt(turn)}))
		for id, want := range map[string]*store.Envelope{"s": envelopeAt(turn), "twin": envelopeAt(0)} {
			if got, err := st.Envelope(t.Context(), id); err != nil || got == nil || *got != *want {
				t.Errorf("after envelope %d, %s has the wrong one (%v)", turn, id, err)
			}
		}
	}
}

func TestEnvelopesOfFormat1StayUntilDeleted(t *testing.T) {
	dir := t.TempDir()
	schema, err := os.ReadFile("schema.sql")
	must(t, err)
	execSQL(t, filepath.Join(dir, "handoff.db"), string(schema)+`; PRAGMA user_version = 1;
		INSERT INTO envelopes VALUES (x'01', 'chat', CAST('ocelot one' AS BLOB));
		INSERT INTO sessions (key, id, owner, workspace, source, client_id, title, relation, head, envelope, created, updated)
			VALUES (1, 's', '', '', '', '', '', '', 0, x'01', 0, 0);
		INSERT INTO requests VALUES (1, 1, 0, 0, '', '', x'01', 0, 0, 0, 0, 0, 0, 0)`)
	st := open(t, dir)
	for _, body := range []string{"ocelot two", "ocelot three"} {
		must(t, st.Append(t.Context(), "s", store.Change{Envelope: &store.Envelope{Dialect: "chat", Body: body}, Request: new(store.Request)}))
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "handoff.db"))
	must(t, err)
	var kept string
	must(t, db.QueryRow("SELECT group_concat(body ORDER BY rowid) FROM envelopes").Scan(&kept))
	if must(t, db.Close()); kept != "ocelot one,ocelot three" {
		t.Errorf("the store has %q", kept)
	}
	must(t, st.Delete(t.Context(), "s"))
	wantNoText(t, dir, "ocelot")
}

func BenchmarkEnvelope(b *testing.B) {
	for name, envelope := range envelopes {
		b.Run(name, func(b *testing.B) {
			st, err := store.Open(b.Context(), b.TempDir(), dialects.Read)
			must(b, err)
			defer st.Close()
			for turn := 0; b.Loop(); turn++ {
				takeTurn(b, st, turn, envelope(turn))
			}
		})
	}
}
