package gateway

import (
	"database/sql"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const pastedKey = `sk-7Hq/2"ö&Zx9Lm4Tt`

// redact runs as a shell beside the gateway would, and returns how many calls the model has had.
func (r *rig) redact() int {
	other := must(store.Open(r.Context(), r.dir, dialects.Read))
	defer other.Close()
	must(other.Redact(r.Context(), []string{pastedKey}))
	return len(r.model.Calls())
}

func (r *rig) neverSawTheKey(since int) {
	r.Helper()
	for i, call := range r.model.Calls()[since:] {
		if strings.Contains(call.Render(), "Zx9Lm4Tt") {
			r.Fatalf("call %d after the redaction has the key:\n%s", i+1, call.Render())
		}
	}
}

func TestARedactedSessionGoesOn(t *testing.T) {
	places := map[string]func(*client){
		"first prompt": func(c *client) { c.History = nil; c.Say("Deploy with " + pastedKey + ".") },
		"system text":  func(c *client) { c.System += " The key is " + pastedKey },
		"later words":  func(c *client) { c.work(2); c.ask("Use " + pastedKey + " now.") },
		"result":       func(c *client) { c.work(2); c.next("KEY=" + pastedKey) },
		"reply": func(c *client) {
			c.rig.script(fake.Reply{Text: "The key is " + pastedKey})
			c.send()
		},
		"pin": func(c *client) { c.work(1); c.tell("handoff: pin The key is "+pastedKey, "pin 1") },
	}
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for name, place := range places {
			for _, steps := range []int{1, 14} {
				t.Run(name, func(t *testing.T) {
					r := newRig(t, d, fake.Options{}, "")
					c := r.client()
					place(c)
					c.work(steps)
					since := r.redact()
					c.workUntilHandoff()
					c.ask("Again: " + pastedKey)
					r.shows("Again: [redacted]", 1)
					r.neverSawTheKey(since)
					equal(t, "sessions", r.sessionCount(), 1)
					if strings.Contains(string(c.export()), "Zx9Lm4Tt") {
						t.Error("the export has the key")
					}
				})
			}
		}
	})
}

// Whoever redacts a key is told to change it.
func TestARedactedSessionGoesOnUnderANewKey(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.Header.Set("X-Session-Id", "one")
	c.History = nil
	c.Say("Deploy with " + pastedKey + ".")
	c.work(4)
	r.redact()
	id, stranger := c.session, c.clone()
	stranger.Key, stranger.History = "sk-other", slices.Delete(stranger.History, 1, 3)
	stranger.next("more")
	if stranger.send(); stranger.session == id || stranger.info().Parent != "" {
		t.Error("part of the history was enough to be taken for the owner")
	}
	c.Key = "sk-new"
	c.work(2)
	equal(t, "the session", c.session, id)
}

func TestAReplyThatSaysARedactedSecretDoesNotFork(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(1)
		r.redact()
		r.script(fake.Reply{Text: "Is it " + pastedKey + "?"})
		c.work(4)
		r.neverSawTheKey(0)
		equal(t, "sessions", r.sessionCount(), 1)
	})
}

func TestASummaryWrittenBeforeARedactionIsDropped(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Summary: func(request *fake.Request) fake.Reply {
		if strings.Contains(request.Render(), "Zx9Lm4Tt") {
			return fake.Reply{Text: strings.Replace(fake.ValidSummary, "everything so far", pastedKey, 1)}
		}
		return fake.Reply{Text: fake.ValidSummary}
	}}, "")
	c := r.client()
	c.work(1)
	c.ask("Use " + pastedKey)
	for len(r.summaries()) == 0 {
		c.work(1)
		for r.gateway.sessions.get(c.session).Busy() {
			time.Sleep(time.Millisecond)
		}
	}
	equal(t, "handoffs", len(c.handoffs()), 0)
	since := r.redact()
	c.workUntilHandoff()
	r.neverSawTheKey(since)
}

func TestWhatPassesThroughIsMasked(t *testing.T) {
	bodies := make(chan string, 2)
	r := newModel(t, fake.Responses, fake.Options{}, "")
	r.upstream = listen(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			bodies <- string(must(io.ReadAll(request.Body)))
		}
	}))
	url := r.serve()
	r.redact()
	for _, c := range []struct {
		path, kind string
		padding    int
	}{
		{path: "/v1/embeddings"},
		{path: "/v1/responses"},
		{path: "/api/generate", kind: "application/x-www-form-urlencoded"}, // as curl calls JSON
		{path: "/v1/responses/compact", padding: 17 << 20},
	} {
		body := strings.Repeat(" ", c.padding) + `{"model":"m","previous_response_id":"r","input":` + wire.Marshal(pastedKey) + `}`
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+c.path, strings.NewReader(body)))
		request.Header.Set("Content-Type", c.kind)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		equal(t, c.path, strings.TrimSpace(<-bodies), `{"model":"m","previous_response_id":"r","input":"[redacted]"}`)
	}
}

func TestASessionLoadedDuringARedactionLosesThePiecesToo(t *testing.T) {
	piece := pastedKey[len(pastedKey)-9:]
	r := newRig(t, fake.Chat, fake.Options{Summary: func(*fake.Request) fake.Reply {
		return fake.Reply{Text: strings.Replace(fake.ValidSummary, "everything so far", "a key ending in "+piece, 1)}
	}}, "")
	c := r.client()
	c.work(1)
	c.ask("Use " + pastedKey)
	c.workUntilHandoff()
	db := must(sql.Open("sqlite", filepath.Join(r.dir, "handoff.db")+"?_pragma=busy_timeout(5000)"))
	defer db.Close()
	must(db.Exec(`CREATE TRIGGER halt BEFORE INSERT ON rewrites BEGIN SELECT raise(ABORT, 'halt'); END`))
	if _, err := r.gateway.Store.Redact(t.Context(), []string{pastedKey}); err == nil {
		t.Fatal("the redaction did not halt")
	}
	c.ask("Go on.")
	r.sees(piece, true)
	must(db.Exec(`DROP TRIGGER halt`))
	r.redact()
	c.ask("And on.")
	r.sees(piece, false)
}
