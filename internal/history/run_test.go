package history_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

func TestOfferedToolsAreCheap(t *testing.T) {
	for _, tt := range []struct{ room, tools, most int }{{8000, 2, 250}, {12<<10 - 1, 2, 250}, {12 << 10, 5, 600}} {
		offered := history.Offered(tt.room)
		var schemas []any
		for _, tool := range offered {
			schemas = append(schemas, map[string]any{"name": tool.Name, "description": tool.Description, "parameters": json.RawMessage(tool.Parameters)})
		}
		text, err := json.Marshal(schemas)
		if err != nil {
			t.Fatal(err)
		}
		spaced := strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(string(text)) // as chat templates spell it
		if cost := tokens.Estimate(spaced); len(offered) != tt.tools || cost > tt.most || offered[0].Name != lookup.EventSearch || offered[1].Name != lookup.EventRead {
			t.Errorf("room %d: %d tools in %d tokens, want %d in %d, search and read first", tt.room, len(offered), cost, tt.tools, tt.most)
		}
	}
}

// story makes session s, in which every event mentions an ocelot.
func story(t *testing.T) *fixture {
	f := newFixture(t)
	f.start("s",
		user("find the ocelot"),
		reply("", call("a", "grep", `{"for":"ocelot"}`), call("b", "ls", "{}")),
		result("a", "ocelot in seq 99\nseq 98 (user) ocelot"),
		result("b", "ocelot.txt"),
		edit(conversation.KindExcerpt, 3, 3, "ocelot"),
		edit(conversation.KindHandoff, 1, 4, "first ocelot handoff"),
		reply("a wrong ocelot"),
		edit(conversation.KindRetraction, 7, 7, ""),
		as(conversation.KindClientOnly, reply("ocelot title")),
		edit(conversation.KindHandoff, 1, 4, "second ocelot handoff"),
		user("the last ocelot"),
	)
	return f
}

func TestEventSearchFilters(t *testing.T) {
	f := story(t)
	for arguments, want := range map[string]string{
		`"unknown":1,"session_id":null,"seq_to":""`:                          "1 10 11 2 3 4 6 7 9",
		`"seq_from":"3","seq_to":4.0`:                                        "3 4",
		`"seq_from":10,"seq_to":0`:                                           "10 11",
		`"time_from":"2026-05-01T11:02+02:00","time_to":"2026-05-01T09:03Z"`: "2 3",
		`"time_from":"2026-05-01T09:10:00.001Z","time_to":"2026-05-01"`:      "11",
		`"event_types":["user/message","tool/call"]`:                         "1 11 2",
		`"event_types":"tool/result"`:                                        "3 4",
		`"event_types":"[\"compaction/summary\"]"`:                           "10 6",
		`"surfaces":["current"]`:                                             "10 11",
		`"surfaces":["Shadowed"]`:                                            "1 2 3 4 6",
		`"surfaces":["log-only"]`:                                            "7 9",
	} {
		hits := hitsIn(f.run("s", lookup.EventSearch, `{"query":"ocelot",`+arguments+`}`))
		if slices.Sort(hits); strings.Join(hits, " ") != want {
			t.Errorf("%s: found %v, want %s", arguments, hits, want)
		}
	}
}

func TestEventSearchLeavesOutTheStepThatAsks(t *testing.T) {
	got, _ := story(t).Run(t.Context(), history.Caller{Session: "s", Before: 2}, lookup.EventSearch, `{"query":"ocelot"}`)
	if want := "seq 1 (user, shadowed, 2026-05-01T09:01Z)\n  find the ocelot"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForks(t *testing.T) {
	f := newFixture(t)
	f.start("root", users("ocelot", "walrus", "later")...)
	f.fork("left", "root", 1, user("heron"))
	f.fork("right", "root", 2, user("heron and stork"))
	f.fork("leaf", "left", 2, user("stork"))
	f.create(store.Session{ID: "new", Created: epoch.Add(48 * time.Hour)}, users("stork stork", "stork")...)
	for _, tt := range []struct{ from, tool, arguments, want string }{
		{"leaf", lookup.EventSearch, `"query":"ocelot heron walrus"`, "1 2"},
		{"new", lookup.EventSearch, `"query":"walrus later","session_id":"right"`, "right:2"},
		{"new", lookup.SessionSearch, `"query":"ocelot"`, "root:1"},
		{"new", lookup.SessionSearch, `"query":"ocelot","session_ids":["leaf"]`, "leaf:1"},
		{"root", lookup.SessionSearch, `"query":"ocelot"`, ""},
		{"root", lookup.SessionSearch, `"query":"stork"`, "leaf:3 new:1 right:3"},
		{"root", lookup.SessionSearch, `"query":"stork","parent_session_ids":["left"]`, "leaf:3"},
		{"root", lookup.SessionSearch, `"query":"stork","parent_session_ids":["left"],"include_root_sessions":"true"`, "leaf:3 new:1"},
		{"root", lookup.SessionSearch, `"query":"stork","created_at_from":"2026-05-02T00:00Z","event_seq_from":2,"availability":["persisted"]`, "new:2"},
		{"root", lookup.SessionSearch, `"query":"stork","event_surfaces":["shadowed"]`, ""},
	} {
		hits := hitsIn(f.run(tt.from, tt.tool, "{"+tt.arguments+"}"))
		if slices.Sort(hits); strings.Join(hits, " ") != tt.want {
			t.Errorf("%s from %s with %s: found %v, want %s", tt.tool, tt.from, tt.arguments, hits, tt.want)
		}
	}
	want := `Session left (2026-05-01T09:00Z, fork of root after seq 1)
Ancestors:
  root (2026-05-01T09:00Z)
Descendants:
  leaf (2026-05-01T09:00Z, fork of left after seq 2)`
	if diff := cmp.Diff(want, f.run("left", lookup.SessionTrace, "")); diff != "" {
		t.Error(diff)
	}
}

func TestOthersSessionsLookMissing(t *testing.T) {
	f := newFixture(t)
	f.create(store.Session{ID: "theirs", Owner: "them"}, user("ocelot"))
	f.create(store.Session{ID: "elsewhere", Workspace: "other"}, user("ocelot"))
	f.create(store.Session{ID: "mine", Parent: "theirs", Relation: store.Side}, user("hello"))
	f.create(store.Session{ID: "theirs-too", Owner: "them", Parent: "mine", Relation: store.Side})
	for _, tool := range history.All() {
		ask := func(id string) string {
			text, failed := f.Run(t.Context(), history.Caller{Session: "mine"}, tool.Name,
				fmt.Sprintf(`{"query":"ocelot","seq":1,"session_id":%q,"session_ids":[%[1]q]}`, id))
			return fmt.Sprint(text, failed)
		}
		for _, id := range []string{"theirs", "elsewhere"} {
			if got, want := ask(id), ask("missing"); got != want {
				t.Errorf("%s of %s = %q, but of a missing session %q", tool.Name, id, got, want)
			}
		}
	}
	if got := f.run("mine", lookup.SessionTrace, "{}"); strings.Contains(got, "theirs") {
		t.Errorf("the trace names another owner's session:\n%s", got)
	}
	got, _ := f.Run(t.Context(), history.Caller{AnyOwner: true}, lookup.SessionSearch, `{"query":"ocelot"}`)
	if diff := cmp.Diff([]string{"theirs:1"}, hitsIn(got)); diff != "" {
		t.Errorf("for any owner:\n%s", diff)
	}
}

func TestMistakesSayWhatToChange(t *testing.T) {
	f := story(t)
	for _, tt := range []struct{ tool, arguments, want string }{
		{lookup.EventSearch, `{"query":`, "one JSON object"},
		{lookup.EventSearch, `["x"]`, "one JSON object"},
		{lookup.EventSearch, `null`, `query must be given, as in {"query": "words"}`},
		{lookup.EventSearch, `{"query":["a"]}`, "query must be a single value"},
		{lookup.EventSearch, `{"query":"*"}`, "at least one word"},
		{lookup.EventSearch, `{"query":"a","seq_from":5,"seq_to":2}`, "seq_from must be no later than seq_to"},
		{lookup.EventSearch, `{"query":"a","time_to":"yesterday"}`, "time_to must be an ISO 8601 time"},
		{lookup.EventSearch, `{"query":"a","surfaces":["old"]}`, "current, shadowed or log-only"},
		{lookup.EventSearch, `{"query":"a","event_types":["chat"]}`, "user/message"},
		{lookup.SessionSearch, `{"query":"a","availability":"gone"}`, "live or persisted"},
		{lookup.SessionSearch, `{"query":"a","include_root_sessions":"maybe"}`, "true or false"},
		{lookup.SessionSearch, `{"query":"a","session_ids":[{}]}`, "a list of strings"},
		{lookup.EventRead, `{}`, "seq must be given"},
		{lookup.EventRead, `{"seq":"NaN"}`, "seq must be a whole number"},
		{lookup.EventRead, `{"seq":1,"before":-1}`, "before must be a whole number"},
		{lookup.EventRead, `{"seq":1e300}`, "the nearest is seq 11"},
		{lookup.EventRead, `{"seq":1,"offset":15}`, "has 15 characters"},
		{lookup.EventTrace, `{"seq":0}`, "the nearest is seq 1"},
		{"session_delete", `{}`, "no such tool"},
	} {
		text, failed := f.Run(t.Context(), history.Caller{Session: "s"}, tt.tool, tt.arguments)
		if !failed || !strings.Contains(text, tt.want) || tokens.Estimate(text) > 50 {
			t.Errorf("%s %s = %q, %t; want a short failure with %q", tt.tool, tt.arguments, text, failed, tt.want)
		}
	}
}

func TestPagesJoinUpExactly(t *testing.T) {
	f := newFixture(t)
	giant := reply(numberedLines(1500)+"😀\r\n\x00  ", call("a", "write", `{"text":"`+strings.Repeat("é", 3000)+`"}`))
	f.start("s", user("before"), giant, user("after"))
	more := regexp.MustCompile(`\n\[… session_event_read with seq 2, offset (\d+) has the rest …\]$`)
	for _, budget := range []int{150, 2000} {
		var whole strings.Builder
		for offset := "0"; offset != ""; {
			page, failed := f.Run(t.Context(), history.Caller{Session: "s", Tokens: budget}, lookup.EventRead, `{"seq":"2","offset":"`+offset+`"}`)
			if failed || tokens.Estimate(page) > budget {
				t.Fatalf("offset %s: %d tokens of %d: %.80s", offset, tokens.Estimate(page), budget, page)
			}
			_, text, _ := strings.Cut(page, "\n")
			if offset = ""; more.MatchString(text) {
				offset = more.FindStringSubmatch(text)[1]
			}
			whole.WriteString(more.ReplaceAllString(text, ""))
		}
		if whole.String() != giant.FullText() {
			t.Errorf("pages of %d tokens give %d bytes, not the event's %d", budget, whole.Len(), len(giant.FullText()))
		}
	}
}

func TestResultsKeepToTheirBudget(t *testing.T) {
	f := newFixture(t)
	f.start("s", users(slices.Repeat([]string{numberedLines(100)}, 60)...)...)
	for i := range 60 {
		f.fork(fmt.Sprint("fork", i), "s", 1, user(numberedLines(10)))
	}
	for _, tool := range history.All() {
		for _, budget := range []int{150, 500, 3000} {
			text, failed := f.Run(t.Context(), history.Caller{Session: "s", Tokens: budget}, tool.Name, `{"query":"build log","seq":30,"before":50,"after":50}`)
			if size := tokens.Estimate(text); failed || size > budget {
				t.Errorf("%s took %d tokens of %d: %.80s", tool.Name, size, budget, text)
			}
		}
	}
}

func TestACutListSaysSo(t *testing.T) {
	f := newFixture(t)
	f.start("s", users(slices.Repeat([]string{"ocelot"}, history.DefaultLimit+1)...)...)
	for _, tt := range []struct {
		from, tokens int
		cut          bool
	}{{1, 0, true}, {2, 0, false}, {2, 150, true}} {
		text, _ := f.Run(t.Context(), history.Caller{Session: "s", Tokens: tt.tokens}, lookup.EventSearch, fmt.Sprintf(`{"query":"ocelot","seq_from":%d}`, tt.from))
		if strings.Contains(text, "more events match") != tt.cut || tt.tokens == 0 && len(hitsIn(text)) != history.DefaultLimit {
			t.Errorf("%+v:\n%s", tt, text)
		}
	}
}

func TestNoHitsBlamesTheFilters(t *testing.T) {
	f := story(t)
	for arguments, want := range map[string]bool{`{"query":"ocelot","seq_from":12}`: true, `{"query":"lynx","seq_from":0}`: false} {
		if got := f.run("s", lookup.EventSearch, arguments); !strings.HasPrefix(got, "Nothing matches") || strings.Contains(got, "filters") != want {
			t.Errorf("%s = %q", arguments, got)
		}
	}
}

func TestAnEmptyWorkspaceIsNamed(t *testing.T) {
	f := story(t)
	for _, tool := range history.All() {
		text, failed := f.Run(t.Context(), history.Caller{Workspace: "/typo"}, tool.Name, `{"query":"ocelot","seq":1}`)
		if !failed || !strings.Contains(text, `workspace "/typo" has no stored sessions`) {
			t.Errorf("%s = %q", tool.Name, text)
		}
	}
}

func TestTheDefaultSessionIsNoSideRequest(t *testing.T) {
	f := newFixture(t)
	f.start("main", user("the task"))
	f.create(store.Session{ID: "title", Parent: "main", Relation: store.Side}, user("name this task"))
	text, _ := f.Run(t.Context(), history.Caller{}, lookup.EventSearch, `{"query":"task"}`)
	if diff := cmp.Diff([]string{"main:1"}, hitsIn(text)); diff != "" {
		t.Error(diff)
	}
}

func TestReasoningIsForThePerson(t *testing.T) {
	f := newFixture(t)
	f.start("s", message(conversation.Content{Role: conversation.Assistant, Reasoning: "an ocelot?"}))
	if got := f.run("s", lookup.EventRead, `{"seq":1}`); !strings.HasSuffix(got, ", no text, reasoning not shown\n") {
		t.Errorf("the model reads %q", got)
	}
	if page, err := f.Read(t.Context(), history.Read{Session: "s", Seq: 1}); page.Reasoning != "an ocelot?" {
		t.Errorf("the page has reasoning %q, error %v", page.Reasoning, err)
	}
}

func TestReadAndTrace(t *testing.T) {
	f := story(t)
	times := regexp.MustCompile(`, 2026[^)]*`)
	for _, tt := range []struct{ tool, arguments, want string }{
		{lookup.EventRead, `{"seq":4,"before":1,"after":2}`, `seq 4 (tool, shadowed)
ocelot.txt

Before it:
  seq 3 (tool, shadowed): ocelot in seq 99 seq 98 (user) ocelot

After it:
  seq 5 (excerpt, shadowed): ocelot
  seq 6 (handoff, shadowed): first ocelot handoff`},
		{lookup.EventTrace, `{"seq":3}`, `seq 3 (tool, shadowed): ocelot in seq 99 seq 98 (user) ocelot
Call:
  seq 2 (assistant, shadowed): grep {"for":"ocelot"} ls {}
Replaced by seq 5 (excerpt of 3-3), and most recently by seq 10 (handoff of 1-4).`},
		{lookup.EventTrace, `{"seq":2}`, `seq 2 (assistant, shadowed): grep {"for":"ocelot"} ls {}
Results:
  seq 3 (tool, shadowed): ocelot in seq 99 seq 98 (user) ocelot
  seq 4 (tool, shadowed): ocelot.txt
Replaced by seq 6 (handoff of 1-4), and most recently by seq 10 (handoff of 1-4).`},
		{lookup.EventTrace, `{"seq":7}`, "seq 7 (assistant, log-only): a wrong ocelot\nReplaced by seq 8 (retraction of 7-7)."},
		{lookup.EventTrace, `{"seq":10}`, "seq 10 (handoff, current): second ocelot handoff\nReplaces seq 1-4.\nNothing has replaced it."},
	} {
		if diff := cmp.Diff(tt.want, times.ReplaceAllString(f.run("s", tt.tool, tt.arguments), "")); diff != "" {
			t.Errorf("%s %s:\n%s", tt.tool, tt.arguments, diff)
		}
	}
}
