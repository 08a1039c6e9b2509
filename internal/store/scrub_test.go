package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// holdReader reads a file as another program might, until release is called.
func holdReader(t *testing.T, path string) (release func()) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	tx, err := db.Begin()
	must(t, err)
	must(t, tx.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(new(int)))
	return func() { must(t, errors.Join(tx.Rollback(), db.Close())) }
}

func TestDeleteSaysSoWhileAReaderKeepsTheText(t *testing.T) {
	for _, file := range []string{"handoff.db", "index.db"} {
		dir := t.TempDir()
		st, other := open(t, dir), open(t, dir)
		fork(t, st, "kept", "", 0, "heron")
		fork(t, st, "gone", "", 0, "ocelot")
		wantFound(t, st, "gone", "ocelot", 1)
		release := holdReader(t, filepath.Join(dir, file))
		deleted := make(chan error, 1)
		go func() { deleted <- st.Delete(t.Context(), "gone") }()
		for head := conversation.Seq(1); head < 20; head++ {
			must(t, other.Append(t.Context(), "kept", messages(head, "lynx")))
		}
		if err := <-deleted; !errors.Is(err, store.ErrLingers) {
			t.Errorf("Delete beside a reader of %s: %v, want ErrLingers", file, err)
		}
		release()
		must(t, other.Scrub(t.Context()))
		wantNoText(t, dir, "ocelot")
	}
}

func TestScrubFollowsARewrite(t *testing.T) {
	dir := t.TempDir()
	st, other := open(t, dir), open(t, dir)
	fork(t, st, "s", "", 0, "ocelot", "heron"+strings.Repeat(" ", 4<<20), "lynx")
	wantFound(t, other, "s", "ocelot", 1)
	execSQL(t, filepath.Join(dir, "handoff.db"), `PRAGMA secure_delete = on;
		UPDATE events SET raw = CAST(replace(raw, 'ocelot', 'walrus') AS BLOB) WHERE id = 1; INSERT INTO rewrites VALUES (1)`)
	must(t, st.Scrub(t.Context()))
	wantFound(t, other, "s", "ocelot")
	wantFound(t, other, "s", "walrus", 1)
	wantNoText(t, dir, "ocelot")
}

// Sessions that share pages make SQLite move rows about as others are deleted.
func TestNoCopyOfAMovedRowOutlivesItsSession(t *testing.T) {
	for seed := range uint64(3) {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		st := open(t, dir)
		var heads [12]conversation.Seq
		word := func(n int) string { return fmt.Sprintf("ocelot%02d", n) }
		for n := range heads {
			fork(t, st, fmt.Sprint(n), "", 0)
		}
		for range 800 {
			n := random.IntN(len(heads))
			must(t, st.Append(t.Context(), fmt.Sprint(n), messages(heads[n], strings.Repeat(word(n)+" ", 1+random.IntN(1+random.IntN(200))))))
			heads[n]++
		}
		for _, n := range random.Perm(len(heads)) {
			must(t, st.Delete(t.Context(), fmt.Sprint(n)))
			wantNoText(t, dir, word(n))
		}
	}
}
