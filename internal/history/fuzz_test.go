package history_test

import (
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

// FuzzArguments checks that no arguments show a caller another owner's session.
func FuzzArguments(f *testing.F) {
	f.Add(`{"query":"ocelot","seq":"1","session_id":"theirs","session_ids":"[\"theirs\"]"}`)
	f.Add(`{"query":"ocelot","seq":1e300,"offset":1e300,"before":9e15,"time_to":"2026-05-01","event_types":["user",null]}`)
	f.Add(`{"query":"ocelot","seq":1,"after":5,"include_root_sessions":"true"}`)
	fix := newFixture(f)
	fix.start("mine", user("my ocelot"))
	fix.create(store.Session{ID: "theirs", Owner: "other", Title: "hidden"}, user("their hidden ocelot"))
	f.Fuzz(func(t *testing.T, arguments string) {
		for _, tool := range history.All() {
			text, failed := fix.Run(t.Context(), history.Caller{Session: "mine"}, tool.Name, arguments)
			if text == "" || failed != strings.HasPrefix(text, "Error: ") || strings.Contains(text, "hidden") {
				t.Errorf("%s: got %q, %t", tool.Name, text, failed)
			}
		}
	})
}
