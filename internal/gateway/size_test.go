package gateway

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// growTo works until the client's requests have some size.
func (c *client) growTo(bytes int) {
	for len(c.Body()) < bytes {
		c.next(prose(len(c.History), 1500) + strings.Repeat(" ", 100<<10))
		c.send()
	}
}

func TestRequestLimit(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		const limit, logged = 1 << 20, "nears the request limit"
		r := newRig(t, d, fake.Options{Window: 16 << 10}, "clients: {maxRequestMB: 1}")
		c := r.client()
		c.send()
		c.growTo(limit / 3)
		if said := c.ask("handoff: status").Text + r.log.String() + r.gateway.SizeWarning(); strings.Contains(said, "--from") {
			t.Errorf("a warning below half the limit: %s", said)
		}

		c.growTo(limit / 2)
		id, way := c.session, "handoff run --from "+c.session
		c.work(2)
		equal(t, "warnings", strings.Count(r.log.String(), logged), 1)
		equal(t, "the log and the last word name the way out", strings.Contains(r.log.String(), way) && strings.Contains(r.gateway.SizeWarning(), way), true)
		equal(t, "the stored size", must(r.gateway.Store.LastRequest(t.Context(), id)).Bytes > limit/2, true)
		c.tell("handoff: status", way)

		c.Say(laterRule)
		c.send()
		c.next(strings.Repeat(" ", limit/2) + "Enough.")
		calls := len(r.model.Calls())
		for _, wording := range []string{way, "limit of 1 MB", "own compaction", "clients.maxRequestMB"} {
			equal(t, "session", c.fails(http.StatusRequestEntityTooLarge, wording).Header.Get(SessionHeader), id)
		}
		equal(t, "model calls", len(r.model.Calls()), calls)
		_, refusal, _ := strings.Cut(r.log.String(), "level=ERROR")
		equal(t, "the logged refusal names the way out", strings.Contains(refusal, way), true)

		// Each way out works.
		own := c.clone()
		own.Tools, own.System = nil, "Summarise the conversation."
		own.Say("Write the summary.")
		own.clone().send()
		own.send()
		equal(t, "the client's own compaction", own.info().Relation, store.Side)

		for _, command := range []string{"handoff: status", "/compact"} {
			c.Say(command)
			if answer := c.send().Text; !strings.Contains(answer, way) {
				t.Errorf("%s past the limit was answered with %q", command, answer)
			}
		}

		c.Say("Now rename the cart.")
		c.fails(http.StatusRequestEntityTooLarge, way)
		r.successor(c.info(), Opening).send()
		for _, words := range []string{firstPrompt, laterRule, "Now rename the cart."} {
			r.sees(words, true)
		}

		r.config = "clients: {maxRequestMB: 4}"
		c.URL = r.serve()
		c.send()
		equal(t, "session under a raised limit", c.session, id)
		c.checkExport()
	})
}

func TestUnreadRequestNamesOnlyItsOwnSession(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.Header.Set("X-Session-Id", "mine")
	c.work(3)
	for _, test := range []struct{ key, clientID, want string }{{apiKey, "mine", c.session}, {apiKey, "", "ID"}, {"another", "mine", "ID"}} {
		req, w := httptest.NewRequest(http.MethodPost, fake.Chat.Path(), http.NoBody), httptest.NewRecorder()
		req.ContentLength = 1 << 30
		req.Header.Set("Authorization", "Bearer "+test.key)
		req.Header.Set("X-Session-Id", test.clientID)
		if r.gateway.ServeHTTP(w, req); w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(w.Body.String(), "--from "+test.want) {
			t.Errorf("%v: HTTP %d, %s", test, w.Code, w.Body)
		}
	}
}
