package config_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/config"
)

// FuzzSave checks that saving a budget either leaves the file alone, or changes
// the budget and no other section.
func FuzzSave(f *testing.F) {
	f.Add("# mine\r\ncompaction:\r\n  retainRatio: 0.1 # why\r\nrelay: {dryRun: true}\r\n")
	f.Add(`{"history": {"tools": "never"}, "compaction": null}`)
	f.Add("compaction: &c\n  'maxTokens': 1k")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := config.Parse("config.yaml", []byte(text))
		if err != nil {
			return
		}
		live := follow(t, text)
		if live.Save(live.State().Version, saved) != nil {
			if data, _ := os.ReadFile(live.Path()); string(data) != text {
				t.Errorf("a refused save left %q", data)
			}
			return
		}
		after, err := config.Load(live.Path(), true)
		if err != nil {
			t.Fatal(err)
		}
		want := []any{saved, before.Upstreams, before.History, before.Relay}
		got := []any{config.BudgetOf(after.Compaction.Base), after.Upstreams, after.History, after.Relay}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

// FuzzTokens checks that a count reads back as it prints, and that an error changes nothing.
func FuzzTokens(f *testing.F) {
	for _, text := range []string{"8192", " 8K ", "-1", "k", "2097152k", "99999999999999999999k"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var n, again config.Tokens
		if err := n.Set(text); n < 0 || err != nil && n != 0 || again.Set(n.String()) != nil || again != n {
			t.Errorf("got %d, %v, and then %d", n, err, again)
		}
	})
}
