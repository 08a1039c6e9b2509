package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

const takingOver = "You are taking over a task"

func chatter(*fake.Request) fake.Reply { return fake.Reply{Text: "Done."} }

// talker returns a client whose every request is a whole turn.
func talker(t *testing.T, d fake.Dialect, yaml string) (*rig, *client) {
	r := newRig(t, d, fake.Options{Window: 16384, Turn: chatter}, "history: {tools: never}\nrelay:\n  "+yaml)
	c := r.client()
	c.Header.Set("X-Session-Id", "the-client's")
	c.send()
	return r, c
}

// turns takes turns of about that many tokens, and counts the changes of session.
func (c *client) turns(n, tokens int) (relays int) {
	for range n {
		before := c.session
		if c.ask(prose(len(c.History), tokens)); c.session != before {
			relays++
		}
	}
	return relays
}

func TestTheNextTurnRunsInAChild(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r, c := talker(t, d, "thresholdTokens: 3000")
		parent := c.session
		c.ask("Use tabs. " + prose("long", 3500))
		handoffs := len(c.handoffs())
		c.ask("Now the docs.")

		child := c.info()
		equal(t, "lineage", []any{child.Parent, child.Relation}, []any{parent, store.Relay})
		equal(t, "label", strings.HasPrefix(child.Title, "handoff: Fix the flaky"), true)
		for _, text := range []string{takingOver, firstPrompt, "The scripted model has read", "Use tabs.", "Now the docs."} {
			r.sees(text, true)
		}
		equal(t, "the last message is the only turn", slices.ContainsFunc(r.lastTurn().Messages, func(m fake.Message) bool { return m.Role != fake.User }), false)
		brief := r.summaries()[0]
		equal(t, "the brief's call", []any{brief.Header.Get(route.PurposeHeader), brief.Header.Get("X-Session-Id"), len(brief.Tools)}, []any{"brief", "", 0})
		c.checkExport()
		c.session = parent
		equal(t, "the parent's handoffs", len(c.handoffs()), handoffs)
		r.checkCalls(0)
	})
}

func TestEachCrossingRelaysOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	r, c := talker(t, fake.Chat, "thresholdTokens: 6000")
	for crossing := 1; crossing <= 3; crossing++ {
		for c.info().Relay.Due == 0 {
			equal(t, "early relays", c.turns(1, 600), 0)
		}
		billed := c.info().Relay.Billed
		r.gateway.Close()
		c.URL = r.serve()
		retry := c.clone()
		equal(t, "relays", c.turns(1, 10), 1)
		retry.turns(1, 10)
		equal(t, "the session of a retry", retry.session, c.session)
		if state := c.info().Relay; state.Base < billed || state.Billed <= state.Base {
			t.Errorf("after %d billed tokens the child has %+v", billed, state)
		}
		r.sees(firstPrompt, true)
		equal(t, "sessions", r.sessionCount(), crossing+1)
	}
}

func TestContextRearmsFromTheChildsSize(t *testing.T) {
	t.Parallel()
	r, c := talker(t, fake.Chat, "{metric: context, thresholdTokens: 5000}")
	equal(t, "relays", c.turns(4, 1500)+c.turns(1, 10), 1)
	if base, size := c.info().Relay.Base, r.lastTurn().Prompt; base > size*5/4 || base < size*3/4 {
		t.Errorf("armed at %d, and the child's prompt has %d tokens", base, size)
	}
	equal(t, "a warning", strings.Contains(r.log.String(), "above the compaction trigger"), false)

	r, _ = talker(t, fake.Chat, "{metric: context, thresholdTokens: 15000}")
	equal(t, "a warning", strings.Contains(r.log.String(), "above the compaction trigger"), true)
}

func TestWhatDoesNotRelay(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		yaml    string
		prepare func(*rig, *client)
		relays  int
		log     string
	}{
		"a dry run":          {yaml: "dryRun: true", log: "relay (dry run)"},
		"an unknown spawner": {yaml: "handoff: {provider: fork}", log: `no provider \"fork\"`},
		"an unknown route":   {yaml: "summary: {provider: far, model: m}", log: `no upstream named \"far\"`},
		"a subagent":         {prepare: func(_ *rig, c *client) { c.Header.Set("X-Parent-Session-Id", "p") }},
		"unless allowed":     {yaml: "summarizeSubagentSessions: true", relays: 1, prepare: func(_ *rig, c *client) { c.Header.Set("X-Parent-Session-Id", "p") }},
		"a reply cut off":    {prepare: func(r *rig, _ *client) { r.script(fake.Reply{Text: "Half", Capped: true}) }},
		"unless judged too":  {yaml: "onlyCompletedTurns: false", relays: 1, prepare: func(r *rig, _ *client) { r.script(fake.Reply{Text: "Half", Capped: true}) }},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := talker(t, fake.Chat, "thresholdTokens: 2000\n  "+tc.yaml)
			if tc.prepare != nil {
				tc.prepare(r, c)
			}
			equal(t, "relays", c.turns(1, 2500)+c.turns(1, 10), tc.relays)
			equal(t, "a model call", len(r.summaries()) > 0, tc.relays > 0) // the child may have begun its own brief
			equal(t, "logged", strings.Contains(r.log.String(), tc.log), true)
		})
	}
}

func TestAToolLoopIsNotRelayed(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Chat, fake.Options{}, "relay: {thresholdTokens: 1000}")
	c := r.client()
	c.workUntilHandoff()
	parent := c.session
	c.ask("And the docs.")
	equal(t, "parent", c.info().Parent, parent)
	r.sees(takingOver, true)
	r.sees(firstPrompt, true)
}

func TestALongFirstPromptIsWholeInTheChildIfItFits(t *testing.T) {
	t.Parallel()
	for size, whole := range map[int]bool{9000: true, 30000: false} {
		r := newRig(t, fake.Chat, fake.Options{Window: 16384, Turn: chatter}, "relay: {thresholdTokens: 1000}")
		c, task := r.client(), firstPrompt+strings.TrimSpace(prose("spec", size))
		c.History = nil
		c.ask(task)
		equal(t, "relays", c.turns(2, 1000), 2)
		r.sees(task, whole)
		r.sees(firstPrompt, true)
		r.sees("The scripted model has read", true)
		r.checkCalls(0)
	}
}

func TestAFailedBriefIsTriedAgainThenGivenUp(t *testing.T) {
	t.Parallel()
	r, c := talker(t, fake.Chat, "{metric: context, thresholdTokens: 2000, maxConsecutiveFailures: 2}")
	r.model.Reload(func(o *fake.Options) { o.Summary = chatter })
	equal(t, "relays", c.turns(1, 2500)+c.turns(5, 10), 0)
	equal(t, "briefs", len(r.summaries()), 2)
	equal(t, "given up", strings.Count(r.log.String(), "givenUp=true"), 1)

	r.model.Reload(func(o *fake.Options) { o.Summary = nil })
	equal(t, "relays at the next crossing", c.turns(1, 2500)+c.turns(1, 10), 1)
}

func TestAClientsOwnCompactionMakesAChildThatCanSearchTheOld(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.send()
		c.Answer("The staging port is 48213.")
		c.work(3)
		parent := c.session

		c.History = nil
		c.Say("This session is being continued from a previous conversation that ran out of context.\nWe were fixing a test.")
		r.script(fake.Reply{Calls: []fake.ToolCall{{Name: "session_event_search", Arguments: `{"query":"staging port"}`}}})
		c.send()
		equal(t, "lineage", fmt.Sprint(c.info().Relation, " of ", c.info().Parent), "continuation of "+parent)
		r.sees("48213", true)
		c.work(2)
		c.checkExport()
		r.checkCalls(0)
	})
}

func TestARetryFollowsARelayThatAnotherGatewayMade(t *testing.T) {
	r, c := talker(t, fake.Chat, "thresholdTokens: 3000")
	c.ask("Use tabs. " + prose("long", 3500))
	c.Say("Now the docs.")
	retry := c.clone()
	c.URL = r.serve()
	c.send()
	retry.send()
	equal(t, "the retry's session", retry.session, c.session)
	r.sees(takingOver, true)
}

func TestASuccessorsHandoffKeepsEachOfTheUsersRules(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Chat, fake.Options{Window: 16384, Turn: chatter}, "history: {tools: never}\nrelay: {thresholdTokens: 4000}")
	c := r.client()
	rules := make([]string, 45)
	for i := range rules {
		rules[i] = fmt.Sprintf("Rule %d: leave shelf %d as it is.", i, 100+i)
	}
	c.History[0].Text = strings.Join(rules[:44], " ")
	c.send()
	c.ask(rules[44])
	equal(t, "relays", c.turns(1, 3000)+c.turns(1, 10), 1)
	c.tell("/compact", "Compacted")
	c.turns(1, 10)
	r.sees(takingOver, false)
	for _, rule := range rules {
		r.shows(rule, 1)
	}
}
