package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/store"
)

// rollout spells a Codex rollout that goes on from the first so many records of base, if there is one.
func rollout(meta, base string, first int, prompts ...string) string {
	if base != "" {
		meta += fmt.Sprintf(`,"history_base":{"thread_id":%q,"end_ordinal_exclusive":%d}`, base, first)
	}
	lines := []string{fmt.Sprintf(`{"ordinal":%d,"type":"session_meta","payload":{%s}}`+"\n", first, meta)}
	for i, prompt := range prompts {
		lines = append(lines, fmt.Sprintf(`{"ordinal":%d,"type":"response_item","payload":{"role":"user","content":%q}}`+"\n", first+1+i, prompt))
	}
	return strings.Join(lines, "")
}

func TestCodexForksAndRevertsKeepTheirBeginnings(t *testing.T) {
	f := newFixture(t)
	f.write("[x]/archived_sessions/rollout-1-t1.jsonl.zst", frames(rollout(`"id":"t1"`, "", 0, "one", "two", "three")))
	f.write("[x]/sessions/2026/01/02/rollout-2-t2.jsonl", rollout(`"id":"t2","forked_from_id":"t1"`, "t1", 3, "four", "five"))
	f.write("[x]/sessions/2026/01/03/rollout-3-t2_r1.jsonl", rollout(`"id":"t2","forked_from_id":"t1"`, "t2", 5, "six"))
	f.write("[x]/sessions/2026/01/03/rollout-4-t3.jsonl", rollout(`"id":"t3","forked_from_id":"t2"`, "r1", 7, "seven"))
	var got []string
	for i, r := range f.run(f.dir) {
		check(t, r.Err)
		got = append(got, strings.ReplaceAll(strings.Join(f.stored(r.Session.ID), " "), " message human:", ""))
		if s, err := f.Store.Session(t.Context(), r.Session.ID); err != nil || i > 0 && s.Relation != store.Fork {
			t.Errorf("%s is %+v (%v), want a fork", r.Path, s, err)
		}
	}
	want := []string{"1 one 2 two 3 three", "1 one 2 two 3 four 4 five", "1 one 2 two 3 four 4 six", "1 one 2 two 3 four 4 six 5 seven"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCodexForkSaysWhatIsWrongWithItsBeginning(t *testing.T) {
	for _, tt := range []struct{ name, base, warning, err string }{
		{"rollout-t9.jsonl", rollout(`"id":"t9"`, "", 0, "one", "two"), "its beginning is left out", "<nil>"},
		{"rollout-t1.jsonl", rollout(`"id":"t1"`, "", 0, "one"), "rollout-t1.jsonl ends early", "<nil>"},
		{"rollout-t1.jsonl", rollout(`"id":"t1"`, "", 0, "one") + "{]\n", "", "rollout-t1.jsonl: line 3: malformed JSON"},
		{"rollout-t1.jsonl", rollout(`"id":"t1"`, "", 0, "one", "two") + "{]\n", "[]", "<nil>"},
		{"rollout-t1.jsonl", strings.Replace(rollout(`"id":"t1"`, "t1", 9), `"ordinal":9`, `"ordinal":0`, 1), "", "form a loop"},
	} {
		f := newFixture(t)
		f.write(tt.name, tt.base)
		r := f.run(f.write("rollout-t2.jsonl", rollout(`"id":"t2"`, "t1", 3, "three")))[0]
		if !strings.Contains(fmt.Sprint(r.Warnings), tt.warning) || !strings.Contains(fmt.Sprint(r.Err), tt.err) {
			t.Errorf("warnings %q and error %v, want %q and %q", r.Warnings, r.Err, tt.warning, tt.err)
		}
	}
}
