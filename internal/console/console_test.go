package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

func TestRoutes(t *testing.T) {
	f := newFixture(t, "")
	f.contains(f.get("/"), "No sessions yet", "handoff serve --upstream")
	f.get("/healthz")
	f.contains(f.do(404, "POST /v1/messages", ""), "--upstream")

	f.Gateway = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	f.contains(f.get("/"), "http://example.com/v1")
	for _, request := range []string{"GET /props", "GET /api/ps", "GET /models", "POST /", "POST //v1/messages", "GET /w/default/metrics"} {
		f.do(http.StatusTeapot, request, "")
	}
	f.contains(f.get("/metrics"), "handoff_waits_total 0")
	f.contains(f.do(404, "GET /console/sessions/gone/overview", ""), "no such session")
	f.do(404, "GET /console/other", "")
	f.do(404, "GET /console/assets/zh.json", "")
}

func TestAnUpstreamsPageIsSandboxed(t *testing.T) {
	f, w := newFixture(t, ""), httptest.NewRecorder()
	f.Gateway = http.NotFoundHandler()
	f.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/index.html", nil))
	if got := w.Header().Get("Content-Security-Policy"); got != "sandbox" {
		t.Errorf("the policy is %q", got)
	}
}

func TestSessionList(t *testing.T) {
	f := newFixture(t, "")
	for i := range 60 {
		f.converse(store.Session{ID: fmt.Sprint("s", i), Workspace: []string{"/a b", ""}[i%2]}, 1, numbered)
	}
	f.converse(store.Session{ID: "odd/id?", Workspace: "c", Parent: "s0", Relation: store.Fork, Inherits: true, ParentSeq: 2}, 1, numbered)
	const titles = `class="title" href="([^"]+)"`
	for query, want := range map[string]int{"": 25, "page=3": 11, "page=99": 11, "page=x": 25, "workspace=/a+b&page=2": 5, "workspace=&page=2": 5, "workspace=d": 0} {
		if got := all(f.get("/?"+query), titles); len(got) != want {
			t.Errorf("?%s lists %d sessions, want %d", query, len(got), want)
		}
	}
	f.contains(f.get(all(f.get("/?workspace=c"), titles)[0]), "Fork ← <code>s0</code>", "/s0/transcript?seq=2")
}

func TestPagesLeadThroughEveryEvent(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "parent"}, 40, numbered)
	f.converse(store.Session{ID: "s", Parent: "parent", Inherits: true, ParentSeq: 81}, 14, numbered)
	f.converse(store.Session{ID: "whole", Parent: "parent", Inherits: true, ParentSeq: 60}, 14, numbered)
	for _, id := range []string{"s", "whole"} {
		events, err := f.Store.Events(t.Context(), id)
		f.check(err)
		for page, events := range map[string][]*conversation.Event{"transcript": events, "context": conversation.NewLog(events).Snapshot().Surface} {
			var got, want []string
			for _, e := range events {
				want = append(want, fmt.Sprint(e.Seq))
			}
			for next := []string{"?from=0"}; len(next) > 0; {
				body := f.get(sessionPath(id, page) + next[0])
				got, next = append(got, all(body, `<article id="seq-(\d+)"`)...), all(body, `href="([^"]+)" rel="next"`)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s of %s (-want +got):\n%s", page, id, diff)
			}
		}
	}
	f.contains(f.get(sessionPath("s", "transcript")), `id="seq-109" class="entry current`, `href="?from=10" rel="prev"`)
	f.contains(f.get(sessionPath("s", "transcript?seq=7")), `id="seq-7" class="entry shadowed from-human focus"`, "Shadowed by 31")
}

func TestOverview(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s"}, 135, numbered)
	f.check(f.Store.Append(t.Context(), "next", store.Change{Create: &store.Session{ID: "next", Parent: "s", Relation: store.Relay, Created: time.Now()}}))
	for _, c := range []struct{ query, pattern, want string }{
		{"", `<title>Handoff (\d+)`, "1 2 3 4 5 6 7 8"},
		{"", `<title>Turn (16: .*?)<`, "16: 2,000 tokens, 50% cached"},
		{"", `marker relay" href="(.*?)"`, "/console/sessions/next/overview"},
		{"", `fault-at-(\d+)`, "120 105 90 75 60"},
		{"?page=2", `fault-at-(\d+)`, "45 30 15"},
		{"?turns=2", `<title>(Turn 1[56]|Handoff|Relay)`, "Turn 15"},
	} {
		if got := strings.Join(all(f.get(sessionPath("s", "overview")+c.query), c.pattern), " "); got != c.want {
			t.Errorf("%s in overview%s = %q, want %q", c.pattern, c.query, got, c.want)
		}
	}
}

func TestLongTextIsClippedAndServedWhole(t *testing.T) {
	f, long := newFixture(t, ""), strings.Repeat("长", shortText)+"END"
	f.converse(store.Session{ID: "s"}, 1, func(conversation.Seq) string { return long })
	f.contains(f.get(sessionPath("s", "transcript")), "长…<", `href="events/2"`)
	f.contains(f.get(sessionPath("s", "events/2")), long)
	f.do(404, "GET "+sessionPath("s", "events/3"), "")
}

func TestSearch(t *testing.T) {
	f := newFixture(t, "")
	for _, id := range []string{"a", "b"} {
		f.converse(store.Session{ID: id}, 20, func(seq conversation.Seq) string { return "压缩 <b> " + numbered(seq) })
	}
	page := f.get("/console/search?q=message7&session=b")
	f.contains(page, "压缩 &lt;b&gt; <mark>message7</mark>", "Shadowed")
	if got := all(page, `class="title" href="([^"]+)"`); !strings.HasPrefix(got[0], sessionPath("b", "transcript")) || !strings.HasSuffix(got[0], "#seq-7") || strings.Contains(page, "/sessions/a/") {
		t.Errorf("hits: %v", got)
	}
	f.contains(f.get("/console/search?q=message7"), sessionPath("a", "transcript"), sessionPath("b", "transcript"))
	f.contains(f.get("/console/search?q=%22*"), "at least one word")
	f.contains(f.get("/console/search?q=absent"), "Nothing matches")
}

func TestAHitLeadsToItsMatchHoweverDeep(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s"}, 1, func(conversation.Seq) string {
		return strings.Repeat("长 line\n", longText/4) + "The <b> Weathervane is bent."
	})
	link, _, _ := strings.Cut(all(f.get("/console/search?q=bent+weathervane"), `class="title" href="([^"]+)"`)[0], "#")
	f.contains(f.get(link), "The &lt;b&gt; <mark>Weathervane</mark> is <mark>bent</mark>.")
	for _, at := range []string{"-1", "x", "99999999"} {
		f.get(sessionPath("s", "transcript") + "?seq=1&mark=&at=" + at)
	}
}

func TestSizesCountWhatThePagesShow(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s"}, 40, numbered)
	f.converse(store.Session{ID: "fork", Parent: "s", ParentSeq: 41, Inherits: true, Relation: store.Fork}, 2, numbered)
	f.contains(f.get(sessionPath("fork", "overview")), "Events</dt><dd>45<", "Handoffs</dt><dd>1<", "Context</dt><dd>2,300 ")

	manual := conversation.NewEdit(conversation.KindHandoff, conversation.Span{First: 1, Last: 43}, conversation.Plain(conversation.Content{Role: conversation.User, Text: "kept"}))
	manual.Seq, manual.Checkpoint = 46, &conversation.Checkpoint{After: 777}
	blank := conversation.NewEvent(conversation.KindMessage, conversation.Plain(conversation.Content{Role: conversation.Assistant}))
	blank.Seq = 47
	f.check(f.Store.Append(t.Context(), "fork", store.Change{Head: 45, Events: []*conversation.Event{manual, blank}}))
	f.contains(f.get(sessionPath("fork", "overview")), "Context</dt><dd>777 ")
	for _, page := range []string{"transcript", "context"} {
		if shown := f.get(sessionPath("fork", page)); strings.Contains(shown, `id="seq-47"`) || !strings.Contains(shown, `id="seq-46"`) {
			t.Errorf("the %s has a blank card, or lacks the handoff", page)
		}
	}
}

func TestStandingInstructionsAreShownOnce(t *testing.T) {
	f := newFixture(t, "")
	const instructions = "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nSpell colour well.\n</INSTRUCTIONS>"
	for id, turns := range map[string]int{"short": 2, "compacted": 20} {
		f.converse(store.Session{ID: id}, turns, func(seq conversation.Seq) string {
			if seq == 1 {
				return instructions
			}
			return numbered(seq)
		})
		preamble, _, _ := strings.Cut(f.get(sessionPath(id, "context")), `id="seq-`)
		if got := strings.Contains(preamble, "Spell colour"); got != (id == "compacted") {
			t.Errorf("in the fixed prompt of the %s session: %t", id, got)
		}
	}
}

func TestActions(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s", Source: store.SourceGateway}, 20, numbered)
	f.converse(store.Session{ID: "dsh", Source: store.SourceDSH}, 1, numbered)

	f.ReadOnly = true
	for _, path := range []string{sessionPath("s", "compact"), sessionPath("s", "delete"), "/console/budget"} {
		f.do(403, "POST "+path, "")
	}
	f.contains(f.get(sessionPath("s", "continuation")), "taking over a task", "message1\n")
	f.contains(f.get(sessionPath("s", "export")), `"message1"`, `"message41"`)

	f.ReadOnly = false
	f.converse(store.Session{ID: "file", Source: store.SourceImport}, 1, numbered)
	f.do(409, "POST "+sessionPath("file", "compact"), "")
	f.do(303, "POST "+sessionPath("dsh", "compact"), "")
	f.contains(f.do(422, "POST "+sessionPath("s", "compact"), "focus="+strings.Repeat("the+port+", 200)), "may take only 200", "the port the port")
	f.do(413, "POST "+sessionPath("s", "compact"), "focus="+strings.Repeat("x", 11<<20))
	f.do(303, "POST "+sessionPath("s", "compact"), "")
	f.contains(f.get(sessionPath("s", "overview")), `id="requested"`)
	f.do(404, "GET "+sessionPath("s", "delete"), "")
	for range 2 { // as with a double click
		f.do(303, "POST "+sessionPath("s", "delete"), "")
	}
	f.do(404, "GET "+sessionPath("s", "overview"), "")
}

func TestContinuationAfterARelayHasTheRealFirstPrompt(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "first", Source: store.SourceDSH}, 2, func(seq conversation.Seq) string { return fmt.Sprint("original", seq) })
	f.converse(store.Session{ID: "second", Source: store.SourceDSH, Parent: "first", Relation: store.Relay}, 2, numbered)
	f.contains(f.get(sessionPath("second", "continuation")), "original1\n", "original3")
}
