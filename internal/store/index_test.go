package store_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
	"github.com/handoff/handoff/internal/search/terms"
	"github.com/handoff/handoff/internal/store"
)

func ranked(t *testing.T, st *store.Store, session, query string) []index.Scored {
	t.Helper()
	r, err := st.Rank(t.Context(), terms.Parse(query), store.Scope{Sessions: []string{session}})
	must(t, err)
	return slices.Collect(r.Found())
}

func wantFound(t *testing.T, st *store.Store, session, query string, want ...conversation.Seq) {
	t.Helper()
	var got []conversation.Seq
	for _, found := range ranked(t, st, session, query) {
		got = append(got, found.Seq)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%q in %s: found %v, want %v", query, session, got, want)
	}
}

func TestIndexIsRebuilt(t *testing.T) {
	statement := func(sql string) func(*testing.T, string) {
		return func(t *testing.T, path string) { execSQL(t, path, sql) }
	}
	rewrite := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, change(data), 0o600))
		}
	}
	for name, damage := range map[string]func(*testing.T, string){
		"missing":       func(t *testing.T, path string) { must(t, os.Remove(path)) },
		"no database":   rewrite(func([]byte) []byte { return bytes.Repeat([]byte("junk"), 2000) }),
		"truncated":     rewrite(func(data []byte) []byte { return data[:5000] }),
		"changed term":  rewrite(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("ocelot"), []byte("ocelo7")) }),
		"lost block":    statement("DELETE FROM blocks WHERE n = 0"),
		"lost table":    statement("DROP TABLE holdings"),
		"newer schema":  statement("DELETE FROM holdings; PRAGMA user_version = 9"),
		"other version": statement("DELETE FROM holdings; PRAGMA application_id = 0"),
		"another log's": rewrite(func([]byte) []byte {
			dir := t.TempDir()
			other := open(t, dir)
			fork(t, other, "s", "", 0, "ocelot", "lynx")
			must(t, other.CatchUp(t.Context()))
			must(t, other.Close())
			data, err := os.ReadFile(filepath.Join(dir, "index.db"))
			must(t, err)
			return data
		}),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			st := open(t, dir)
			fork(t, st, "s", "", 0, "heron", "ocelot")
			must(t, st.CatchUp(t.Context()))
			must(t, st.Close())
			damage(t, filepath.Join(dir, "index.db"))
			wantFound(t, open(t, dir), "s", "ocelot", 2)
		})
	}
}

func TestIndexSurvivesAnyChangedNumber(t *testing.T) {
	dir := t.TempDir()
	st, path := open(t, dir), filepath.Join(dir, "index.db")
	fork(t, st, "s", "", 0, "heron stork", "ocelot")
	want := ranked(t, st, "s", "ocelot")
	must(t, st.Close())
	sound, err := os.ReadFile(path)
	must(t, err)
	// Each table takes one page, which fills from its end. The first is the schema.
	const page, rowBytes = 4096, 10
	for end := 2 * page; end <= len(sound); end += page {
		for at := end - rowBytes; at < end; at++ {
			damaged := slices.Clone(sound)
			damaged[at] ^= 1
			must(t, os.WriteFile(path, damaged, 0o600))
			st := open(t, dir)
			if diff := cmp.Diff(want, ranked(t, st, "s", "ocelot")); diff != "" {
				t.Fatalf("with byte %d changed:\n%s", at, diff)
			}
			must(t, st.Close())
		}
	}
}

func TestIndexIsReplacedUnderAnotherStore(t *testing.T) {
	dir := t.TempDir()
	one, two := open(t, dir), open(t, dir)
	fork(t, one, "s", "", 0, "ocelot")
	wantFound(t, one, "s", "ocelot", 1)
	must(t, os.Remove(filepath.Join(dir, "index.db")))
	must(t, two.Append(t.Context(), "s", messages(1, "ocelot")))
	wantFound(t, two, "s", "ocelot", 1, 2)
	wantFound(t, one, "s", "ocelot", 1, 2)
	must(t, one.Close())
	wantFound(t, two, "s", "ocelot", 1, 2)
}

func TestSegmentsOfOneCatchUpStayApart(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	fillsSegment := strings.Repeat(" ", 4<<20)
	fork(t, st, "gone", "", 0, "x", "walrus ocelot"+fillsSegment)
	fork(t, st, "s", "", 0, "ocelot lynx", "heron"+fillsSegment, "x", "lynx")
	wantFound(t, st, "s", "ocelot", 1)
	wantFound(t, st, "s", "lynx", 1, 4)
	must(t, st.Delete(t.Context(), "gone"))
	must(t, st.Close())
	data, err := os.ReadFile(filepath.Join(dir, "index.db"))
	if must(t, err); bytes.Contains(data, []byte("walrus")) {
		t.Error("a later segment has kept a word of the deleted session")
	}
}

// TestIncrementalIndexIsExact compares an index that grew by small steps with
// one built at once, and its phrases with a plain search of the text.
func TestIncrementalIndexIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := func(n int) string {
		list := make([]string, n)
		for i := range list {
			list[i] = fmt.Sprint("w", random.IntN(1+random.IntN(40)))
		}
		return strings.Join(list, " ")
	}
	grown, built := open(t, t.TempDir()), open(t, t.TempDir())
	fork(t, grown, "s", "", 0)
	var texts []string
	for n := range 150 {
		texts = append(texts, words(1+random.IntN(400)))
		must(t, grown.Append(t.Context(), "s", messages(conversation.Seq(n), texts[n])))
		must(t, grown.CatchUp(t.Context()))
	}
	fork(t, built, "s", "", 0, texts...)
	for range 60 {
		query := words(2 + random.IntN(3))
		found := ranked(t, grown, "s", query)
		if diff := cmp.Diff(ranked(t, built, "s", query), found); diff != "" {
			t.Fatalf("%q (-built +grown):\n%s", query, diff)
		}
		for _, f := range found {
			if want := strings.Contains(" "+texts[f.Seq-1]+" ", " "+query+" "); f.Exact != want {
				t.Fatalf("%q in seq %d: exact is %t", query, f.Seq, f.Exact)
			}
		}
	}
}
