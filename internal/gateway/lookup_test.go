package gateway

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

var search = fake.ToolCall{Name: "session_event_search", Arguments: `{"query":"deploy password"}`}

func TestHiddenRoundRecallsWhatWasShadowed(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, stream := range []bool{true, false} {
			r := newRig(t, d, fake.Options{Thinking: true, ReplayReasoning: true}, "")
			c := r.client()
			c.Stream = stream
			c.send()
			c.Answer("The deploy password is marmalade.")
			c.workUntilHandoff()
			r.sees("marmalade", false)

			r.script(fake.Reply{Text: "Let me look. ", Calls: []fake.ToolCall{search}}, fake.Reply{Text: "Found it."})
			c.Answer("What was it?")
			reply := c.send()
			r.sees("marmalade", true)
			if !strings.HasPrefix(reply.Text, "Let me look.") || !strings.HasSuffix(reply.Text, "Found it.") || strings.Contains(reply.Body, search.Name) {
				t.Errorf("the client got %s", reply.Body)
			}
			equal(t, "reported prompt", reply.Prompt, r.lastTurn().Prompt)

			c.ask("Thank you.")
			r.sees("marmalade", true)
			equal(t, "prefix moves", r.prefixMoves(), 1)
			equal(t, "sessions", r.sessionCount(), 1)
			r.checkCalls(0)
			c.checkExport()
		}
	})
}

func TestReplyMixesOurCallsWithTheClients(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, stream := range []bool{true, false} {
			r := newRig(t, d, fake.Options{Thinking: true}, "")
			c := r.client()
			c.Stream = stream
			r.script(fake.Reply{Calls: []fake.ToolCall{search, {ID: "read", Name: "read"}, search}})
			equal(t, "the client's calls", c.send().Calls, []fake.ToolCall{{ID: "read", Name: "read", Arguments: "{}"}})
			c.work(1)
			equal(t, "messages that the model sees", len(r.lastTurn().Messages), 5)
			c.workUntilHandoff()
			r.checkCalls(0)
			c.checkExport()
		}
	})
}

func TestEndlessSearchIsStopped(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for name, obeys := range map[string]bool{"Fine.": true, "kept searching": false} {
			r := newRig(t, d, fake.Options{Turn: func(r *fake.Request) fake.Reply {
				if r.NoCalls && obeys {
					return fake.Reply{Text: "Fine."}
				}
				return fake.Reply{Calls: []fake.ToolCall{search}}
			}}, "")
			c := r.client()
			for range 2 {
				if c.work(1); !strings.Contains(c.History[len(c.History)-1].Text, name) {
					t.Errorf("the turn ends with %v, want %q", c.History[len(c.History)-1], name)
				}
			}
			equal(t, "turns", len(r.turns()), 2*(maxLookupRounds+2))
			r.checkCalls(0)
			c.checkExport()
		}
	})
}

func TestRetryWithdrawsTheHiddenRoundsOfAFailedTurn(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Stream = false
		r.script(fake.Reply{Calls: []fake.ToolCall{search}}, fake.Reply{Status: http.StatusServiceUnavailable, Text: "busy"})
		c.fails(http.StatusServiceUnavailable, "busy")
		c.work(2)
		r.sees("deploy password", false)
		equal(t, "sessions", r.sessionCount(), 1)
		c.checkExport()
	})
}

func TestTwinDoesNotTakeAwayAHiddenRound(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		entered, release := make(chan struct{}), make(chan struct{})
		enter := sync.OnceFunc(func() { close(entered) })
		r := newRig(t, d, fake.Options{Turn: func(r *fake.Request) fake.Reply {
			if r.Header.Get("X-Twin") != "" || len(r.Messages) > 3 {
				return fake.Reply{Text: "Done."}
			}
			if len(r.Messages) == 3 {
				enter()
				<-release
			}
			return fake.Reply{Calls: []fake.ToolCall{search}}
		}}, "")
		c, twin := r.client(), r.client()
		twin.Header.Set("X-Twin", "yes")
		go func() {
			defer close(release)
			<-entered
			if _, err := twin.Send(t.Context()); err != nil {
				t.Error(err)
			}
		}()
		c.send()
		equal(t, "messages in the last round", len(r.lastTurn().Messages), 5)
		r.checkCalls(0)
	})
}

func TestWhoIsOfferedTheHistoryTools(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, test := range []struct {
			mode           string
			declared, want []string
		}{
			{"auto", []string{"read"}, []string{"read", "session_event_search", "session_event_read"}},
			{"auto", nil, nil},
			{"always", nil, []string{"session_event_search", "session_event_read"}},
			{"never", []string{"read"}, []string{"read"}},
		} {
			r := newRig(t, d, fake.Options{}, "history: {tools: "+test.mode+"}")
			c := r.client()
			c.Tools = test.declared
			c.send()
			equal(t, "tools in mode "+test.mode, r.lastTurn().Tools, test.want)
		}
	})
}

func TestClientKeepsItsOwnToolsOfOurNames(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Tools = []string{"session_event_search"}
		r.script(fake.Reply{Calls: []fake.ToolCall{search}})
		equal(t, "calls that reach the client", len(c.send().Calls), 1)
		equal(t, "tools", r.lastTurn().Tools, c.Tools)
	})
}

func TestToolListChangesOnlyAtAHandoff(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(2)
		r.model.Reload(func(o *fake.Options) { o.Window = 16 << 10 })
		c.URL = r.serve()
		c.work(1)
		fork := c.clone()
		fork.History = fork.History[:2]
		fork.Answer("Another result.")
		fork.send()
		c.workUntilHandoff()
		for i, call := range r.turns() {
			if want := map[bool]int{false: 4, true: 7}[strings.Contains(call.Render(), handoffMark)]; len(call.Tools) != want {
				t.Errorf("turn %d has the tools %v, want %d", i, call.Tools, want)
			}
		}
	})
}
