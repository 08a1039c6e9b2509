package importer_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// roundTrip exports a session, imports that, and wants the same export again. It returns the new session.
func (f *fixture) roundTrip(from *store.Store, id string) string {
	f.Helper()
	exported := func(st *store.Store, id string) (text string, value any) {
		body, err := export.Session(f.Context(), st, id)
		check(f, err)
		check(f, wire.Unmarshal(string(body), &value))
		return string(body), value
	}
	text, want := exported(from, id)
	r := f.put(id+".json", text)
	if _, got := exported(f.Store, r.Session.ID); !cmp.Equal(want, got) || r.Warnings != nil {
		f.Errorf("warnings %q; the second export differs: %s", r.Warnings, cmp.Diff(want, got))
	}
	return r.Session.ID
}

func TestExportsOfEveryFormatReadBackEqual(t *testing.T) {
	for _, name := range samples {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.roundTrip(f.Store, f.put(name, sample(t, name)).Session.ID)
		})
	}
}

func TestExportsOfTheGatewayReadBackEqual(t *testing.T) {
	for _, d := range fake.Dialects() {
		t.Run(fmt.Sprint(d), func(t *testing.T) {
			st, f := converse(t, d), newFixture(t)
			all, err := st.Sessions(t.Context())
			check(t, err)
			forks := 0
			for _, s := range all {
				if diff := cmp.Diff(contents(t, st, s.ID), contents(t, f.Store, f.roundTrip(st, s.ID))); diff != "" {
					t.Errorf("the events differ: %s", diff)
				}
				if s.Inherits {
					forks++
				}
			}
			if handoffs, err := st.Handoffs(t.Context()); err != nil || len(handoffs) == 0 || forks == 0 {
				t.Errorf("%d forks and %d sessions with handoffs (%v), so little was tested", forks, len(handoffs), err)
			}
		})
	}
}

func contents(t *testing.T, st *store.Store, id string) (contents []conversation.Content) {
	events, err := st.Events(t.Context(), id)
	check(t, err)
	for _, e := range conversation.NewLog(events).Transcript() {
		contents = append(contents, e.Content)
	}
	return contents
}

// converse returns the store of a gateway that has served seeded conversations.
func converse(t *testing.T, d fake.Dialect) *store.Store {
	model := httptest.NewServer(fake.New(fake.Options{Turn: func(r *fake.Request) (reply fake.Reply) {
		wish := r.Last().Text
		if reply.Text = "Noted."; strings.Contains(wish, "think") {
			reply.Thinking = "Hm."
		}
		for range strings.Count(wish, "call") {
			reply.Text, reply.Calls = "", append(reply.Calls, fake.ToolCall{Name: "read", Arguments: `{"path":"凉亭.md"}`})
		}
		return reply
	}}))
	defer model.Close()
	dir := t.TempDir()
	g, err := handoff.Open(t.Context(), dir, handoff.Options{Upstream: model.URL, Window: 8192})
	check(t, err)
	for seed := range uint64(8) {
		play(t, rand.New(rand.NewPCG(seed, 18)), &fake.Client{URL: model.URL, Dialect: d, Key: fmt.Sprint(seed), HTTP: &http.Client{Transport: g}})
	}
	check(t, g.Close())
	st, err := store.Open(t.Context(), dir, dialects.Read)
	check(t, err)
	t.Cleanup(func() { check(t, st.Close()) })
	return st
}

// play holds a conversation that may lack all by which a dialect is known, and whose user edits its past.
func play(t *testing.T, rng *rand.Rand, c *fake.Client) {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	c.System, c.Tools = pick("", "Be brief."), strings.Fields(pick("", "read"))
	var prompts []int
	for turn := range 1 + rng.IntN(12) {
		if len(prompts) > 2 && rng.IntN(4) == 0 {
			prompts = prompts[:len(prompts)-1]
			c.History, prompts = c.History[:prompts[len(prompts)-1]], prompts[:len(prompts)-1]
		}
		prompts = append(prompts, len(c.History))
		text := fmt.Sprint(turn, pick(" ", "\"\\\r\n\u2028<&>😀 ", ` {"type":"session_meta"} `), pick("", "think "), strings.Repeat("A plank is sound. ", rng.IntN(500)))
		if len(c.Tools) > 0 {
			text += pick("", "call", "call call")
		}
		c.Say(text)
		for more := true; more; more = c.Answer(pick("Done.", `{"ok":true}`)) {
			c.Stream = rng.IntN(2) == 0
			_, err := c.Send(t.Context())
			check(t, err)
		}
	}
}
