package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const buriedPlace = "on the third rack"

// earlierWork leaves a session of another owner, workspace and dialect, with a rule and a buried fact.
func (r *rig) earlierWork(prompt string) store.Session {
	c := r.client()
	c.URL, c.Key, c.Dialect, c.History = r.url+"/w/elsewhere", "another-key", fake.Messages, nil
	c.Say(prompt)
	c.work(1)
	c.next("The vault code is stencilled " + buriedPlace + ".")
	c.send()
	c.ask(laterRule)
	c.work(3)
	return c.info()
}

// successor restarts the gateway for a takeover, and returns a client that is about to say its first words.
func (r *rig) successor(from store.Session, words string) *client {
	r.url = r.serve()
	r.gateway.Takeover = &Takeover{From: from}
	c := r.client()
	c.History = nil
	c.Say(words)
	return c
}

func (r *rig) lookUp(c *client, tool, arguments string) string {
	r.Helper()
	r.script(fake.Reply{Calls: []fake.ToolCall{{Name: tool, Arguments: arguments}}})
	c.work(1)
	return r.lastTurn().Last().Text
}

func TestTakeover(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 8 << 10}, "")
		from := r.earlierWork(firstPrompt)
		c := r.successor(from, Opening)
		title := c.clone()
		title.Tools, title.System = nil, "Write a title."
		title.Header.Set("User-Agent", "opencode/1.0")
		title.send()
		r.sees(takingOver, false)

		retry := c.clone()
		c.send()
		retry.send()
		equal(t, "the retry's session", retry.session, c.session)
		c = retry
		info := c.info()
		equal(t, "the successor", []any{info.Parent, info.Relation, info.Title, r.gateway.Takeover.Successor()}, []any{from.ID, store.Relay, from.Title, c.session})
		for _, text := range []string{takingOver, firstPrompt, laterRule, from.ID} {
			r.sees(text, true)
		}
		if found := r.lookUp(c, "session_event_search", `{"query":"vault code"}`); !strings.Contains(found, buriedPlace) || !strings.Contains(found, from.ID) {
			t.Errorf("the search found %q", found)
		}
		if read := r.lookUp(c, "session_event_read", fmt.Sprintf(`{"session_id":%q,"seq":1}`, from.ID)); !strings.Contains(read, firstPrompt) {
			t.Errorf("read %q", read)
		}
		stranger := r.client()
		if found := r.lookUp(stranger, "session_event_read", fmt.Sprintf(`{"session_id":%q,"seq":1}`, from.ID)); !strings.Contains(found, "no such session") {
			t.Errorf("another conversation read %q", found)
		}
		r.sees(takingOver, false)

		// The user's words outlast the brief, a restart and a fork.
		c.workUntilHandoff()
		c.URL = r.serve()
		c.ask("Use tabs.")
		c.ask("And spaces.")
		c.History = c.History[:len(c.History)-6]
		c.Say("No, use semicolons.")
		c.send()
		equal(t, "relation", c.info().Relation, store.Fork)
		c.workUntilHandoff()
		r.sees("> "+firstPrompt, true)
		r.sees(laterRule, true)
		r.sees(takingOver, false)
		r.sees(Opening, false)
		c.checkExport()
		r.checkCalls(0)
	})
}

func TestTakeoversInARow(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 8 << 10}, "")
	from, wishes := r.earlierWork(firstPrompt), []string{"Add a changelog too.", Opening, Opening}
	for _, words := range wishes {
		c := r.successor(from, words)
		c.send()
		equal(t, "parent", c.info().Parent, from.ID)
		r.sees("# Original first user prompt\n\n"+firstPrompt, true)
		r.sees("> "+Opening, false)
		if from = c.info(); words == Opening {
			continue
		}
		c.workUntilHandoff()
		r.sees("] "+words, true)
	}
	r.sees(laterRule, true)
	r.sees(wishes[0], true)
	r.checkCalls(0)
}

func TestTakeoverFitsASmallerWindow(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 64 << 10}, "")
	from := r.earlierWork(firstPrompt + "\n" + prose("spec", 20_000))
	r.model.Reload(func(o *fake.Options) { o.Window = 8 << 10 })
	c := r.successor(from, Opening)
	c.System = prose("system", 3000)
	c.send()
	for _, text := range []string{firstPrompt, laterRule, "The scripted model has read"} {
		r.sees(text, true)
	}
	equal(t, "events", c.info().Head, 3) // so nothing had to be excerpted
	r.checkCalls(0)
}

func TestTakeoverSurvivesABadSummary(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 16 << 10}, "")
	from := r.earlierWork(firstPrompt)
	r.model.Reload(func(o *fake.Options) {
		o.Summary = func(*fake.Request) fake.Reply { return fake.Reply{Text: "Sure!"} }
	})
	r.successor(from, Opening).send()
	r.sees(firstPrompt, true)
	r.sees(laterRule, true)
	r.sees("Sure!", false)
}

func TestOnlyAPersonalGatewaySeesSessionsWithoutAnOwner(t *testing.T) {
	for _, personal := range []bool{false, true} {
		r := newRig(t, fake.Chat, fake.Options{}, "")
		r.gateway.Personal = personal
		for _, s := range []store.Session{{ID: "imported", Workspace: "default"}, {ID: "far", Workspace: "far"}, {ID: "owned", Workspace: "default", Owner: "x"}} {
			if err := r.gateway.Store.Append(t.Context(), s.ID, store.Change{Create: &s}); err != nil {
				t.Fatal(err)
			}
			answer := r.lookUp(r.client(), "session_event_read", fmt.Sprintf(`{"session_id":%q,"seq":1}`, s.ID))
			equal(t, fmt.Sprint(s.ID, " is seen, personal ", personal), !strings.Contains(answer, "no such session"), personal && s.ID == "imported")
		}
	}
}

func TestTakeoverInheritsPins(t *testing.T) {
	const own, shared = "The staging port is 8443.", "Deploy on Tuesdays only."
	r := newRig(t, fake.Chat, fake.Options{Window: 8 << 10}, "")
	from, st := r.earlierWork(firstPrompt), r.gateway.Store
	pin := must(st.Pin(t.Context(), from.ID, conversation.Pin{Text: own}))
	must(st.Pin(t.Context(), "", conversation.Pin{Text: shared, Workspace: from.Workspace}))
	c := r.successor(from, Opening)
	c.send()
	r.shows(own, 1)
	r.shows(shared, 1)
	c.tell(fmt.Sprint("handoff: unpin ", pin.ID), "Unpinned")
	c.ask("Go on.")
	r.shows(own, 0)
	c.workUntilHandoff()
	r.shows(shared, 1)
}

func TestTakeoverIsSearchedAfterTheClientsOwnCompaction(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 16 << 10}, "")
	c := r.successor(r.earlierWork(firstPrompt), Opening)
	c.work(3)
	c.History = nil
	c.Say("This session is being continued from a previous conversation that ran out of context. We read some files.")
	c.send()
	equal(t, "relation", c.info().Relation, store.Continuation)
	if found := r.lookUp(c, "session_event_search", `{"query":"vault code"}`); !strings.Contains(found, buriedPlace) {
		t.Errorf("the search found %q", found)
	}
}

func TestWhatWasTakenOverStaysInReach(t *testing.T) {
	ctx := t.Context()
	st := must(store.Open(ctx, t.TempDir(), dialects.Read))
	defer st.Close()
	for _, s := range []store.Session{
		{ID: "first", Workspace: "a"},
		{ID: "other", Workspace: "a"},
		{ID: "second", Workspace: "b", Parent: "first", Relation: store.Relay},
		{ID: "third", Workspace: "c", Parent: "second", Relation: store.Relay},
	} {
		equal(t, "error", st.Append(ctx, s.ID, store.Change{Create: &s}), nil)
	}
	st.Confine("c")
	var ids []string
	for _, s := range must(st.Sessions(ctx)) {
		ids = append(ids, s.ID)
	}
	equal(t, "seen from the last one's shell", ids, []string{"third", "second", "first"})
}
