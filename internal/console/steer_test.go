package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/store"
)

func TestSteering(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s", Source: store.SourceGateway, Workspace: "shop"}, 20, numbered)
	const page = "/console/sessions/s/steer"
	post := func(status int, fields ...string) string {
		t.Helper()
		form := url.Values{}
		for i := 0; i < len(fields); i += 2 {
			form.Set(fields[i], fields[i+1])
		}
		return f.do(status, "POST "+page, form.Encode())
	}
	version := func() string { return all(f.get(page), `name="version" value="(\w+)"`)[0] }

	post(http.StatusSeeOther, "do", "pin", "pin", "Port <b>8443</b>")
	post(http.StatusSeeOther, "do", "pin-workspace", "pin", "Use oak.")
	f.contains(f.get(page), "Port &lt;b&gt;8443", "Use oak.", "Whole workspace", "will be amended")
	f.contains(f.get("/console/sessions/s/context"), "Use oak.")
	f.contains(post(http.StatusUnprocessableEntity, "do", "pin", "pin", strings.Repeat("plank ", 3000)), "may take only", "plank plank")
	for range 2 {
		post(http.StatusSeeOther, "do", "unpin", "number", "1")
	}
	if strings.Contains(f.get(page), "8443") {
		t.Error("the pin is still there")
	}

	first := version()
	for range 2 { // a double click
		post(http.StatusSeeOther, "do", "edit", "version", first, "sections", "## State\r\n- Painted mauve.")
	}
	f.contains(post(http.StatusConflict, "do", "edit", "version", first, "sections", "## State\n- Painted teal."), "mauve", "teal", "Save again")
	post(http.StatusConflict, "do", "undo", "version", first)
	post(http.StatusSeeOther, "do", "undo", "version", version())
	if version() != first {
		t.Error("the undo did not bring the first sections back")
	}
	f.contains(post(http.StatusRequestEntityTooLarge, "do", "edit", "sections", strings.Repeat("x", 2*maxForm)), "too long")
}

func TestARequestThatCameToNothingSaysWhy(t *testing.T) {
	f := newFixture(t, "")
	f.converse(store.Session{ID: "s", Source: store.SourceGateway}, 1, numbered)
	for code, want := range map[string]string{"not-smaller": "would not have made", "timeout": "<code>timeout</code>"} {
		f.check(f.Store.Append(t.Context(), "s", store.Change{Head: 2, Compacted: true, CompactFailure: code}))
		f.contains(f.get("/console/sessions/s/overview"), want)
	}
}

func TestChanges(t *testing.T) {
	got := changes("## State\n- a\n- b\n## Files\n(none)\n### Steps (seq 1-2)\n- 1", "## State\n- c\n## Files\n- b\n### Steps (seq 1-4)\n- 1\n- 3")
	want := []*change{{"State", []string{"- c"}, []string{"- a"}}, {Heading: "Steps", Added: []string{"- 3"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWarnsFromHalfTheRequestLimit(t *testing.T) {
	f := newFixture(t, "clients: {maxRequestMB: 10}")
	f.converse(store.Session{ID: "s", Source: store.SourceGateway}, 1, numbered)
	pages := func(bytes int) string {
		f.check(f.Store.Append(t.Context(), "s", store.Change{Head: 2, Request: &store.Request{Seq: 2, Estimate: 1, Bytes: bytes}}))
		return f.get("/") + f.get("/console/sessions/s/overview")
	}
	f.contains(pages(5<<20), "Near the request limit", "5.0 MB", "over 10 MB", "own compaction", "handoff run --from s -- AGENT")
	if below := pages(5<<20 - 1); strings.Contains(below, "request limit") || strings.Contains(below, "--from") {
		t.Error("there is a warning below half the limit")
	}
}
