package console

import (
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// A fixture is a console on a real store and config file.
type fixture struct {
	testing.TB
	*Console
}

func newFixture(t testing.TB, settings string) fixture {
	f, dir, log := fixture{TB: t}, t.TempDir(), slog.New(slog.DiscardHandler)
	path := filepath.Join(dir, "config.yaml")
	f.check(os.WriteFile(path, []byte(settings), 0o600))
	cfg, err := config.Load(path, true)
	f.check(err)
	st, err := store.Open(t.Context(), dir, dialects.Read)
	f.check(err)
	t.Cleanup(func() { st.Close() })
	f.Console = New(Options{Store: st, Settings: config.Follow(path, cfg, log), Log: log})
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// handoffEvery is how many turns of a made-up session lie between handoffs.
const handoffEvery = 15

// converse stores a session of so many turns, each a question and an answer.
// Each handoff shadows all but the newest turn, and has one failed attempt.
func (f fixture) converse(s store.Session, turns int, text func(conversation.Seq) string) {
	ctx, head := f.Context(), s.ParentSeq
	s.Head, s.Created = head, time.Now()
	f.check(f.Store.Append(ctx, s.ID, store.Change{Create: &s, Head: head}))
	for turn := range turns {
		change := store.Change{Head: head}
		add := func(kind conversation.Kind, role conversation.Role) *conversation.Event {
			head++
			e := conversation.NewEvent(kind, conversation.Plain(conversation.Content{Role: role, Text: text(head)}))
			e.Seq, e.Time = head, time.Now()
			change.Events = append(change.Events, e)
			return e
		}
		if turn > 0 && turn%handoffEvery == 0 {
			f.check(f.Store.RecordAttempt(ctx, s.ID, compact.Attempt{Number: 1, Code: fmt.Sprint("fault-at-", turn)}))
			e := add(conversation.KindHandoff, conversation.User)
			e.Origin, e.Replaces = conversation.FromHandoff, conversation.Span{First: 1, Last: head - 3}
			e.Checkpoint = &conversation.Checkpoint{Window: 8192, Before: 6500, After: 2000}
		}
		add(conversation.KindMessage, conversation.User)
		size := 2000 + 300*(turn%handoffEvery)
		change.Request = &store.Request{
			Seq: head, Time: time.Now(), Provider: "default", Model: "small", Window: 8192, Trigger: 6553,
			Estimate: size, Usage: compact.Usage{Prompt: size, Cached: size / 2},
		}
		add(conversation.KindMessage, conversation.Assistant)
		f.check(f.Store.Append(ctx, s.ID, change))
	}
}

func numbered(seq conversation.Seq) string { return fmt.Sprint("message", seq) }

// do makes a request such as "GET /", checks its status, and returns the body.
func (f fixture) do(status int, request, form string) string {
	f.Helper()
	method, target, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, target, strings.NewReader(form)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	f.ServeHTTP(w, r)
	if w.Code != status {
		f.Fatalf("%s: status %d, want %d\n%s", request, w.Code, status, w.Body)
	}
	return w.Body.String()
}

func (f fixture) get(target string) string {
	f.Helper()
	return f.do(http.StatusOK, "GET "+target, "")
}

func (f fixture) contains(page string, texts ...string) {
	f.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			f.Errorf("%q is not in:\n%s", text, page)
		}
	}
}

// all returns what a pattern's group matches in a page.
func all(page, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}
