package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func (c *client) dropReply() { c.History = c.History[:len(c.History)-1] }

func reminder(text string) string { return "<system-reminder>\n" + text + "\n</system-reminder>" }

func TestClientHabitsKeepTheSession(t *testing.T) {
	habits := map[string]func(*client){
		"retry": func(c *client) { c.dropReply() },
		"retry that edits the last message": func(c *client) {
			c.dropReply()
			c.History[len(c.History)-1].Text += "\n" + reminder("The connection dropped.")
		},
		"rewritten system prompt": func(c *client) { c.System = "It is Tuesday. " + c.System },
		"added tool":              func(c *client) { c.Tools = append(c.Tools, "grep") },
		"reminder that goes":      func(c *client) { c.History[0].Text = firstPrompt },
		"reminder that comes": func(c *client) {
			c.History = slices.Insert(c.History, 1, fake.Message{Role: fake.User, Text: reminder("Plan mode is off.")})
		},
		"blanked results": func(c *client) {
			for i, m := range c.History {
				if m.Role == fake.Tool {
					c.History[i].Text = "[Old tool result content cleared]"
				}
			}
		},
		"rotated credential": func(c *client) { c.Key = "sk-rotated" },
		"restarted gateway":  func(c *client) { c.URL = c.rig.serve() },
	}
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Header.Set("X-Session-Id", "one")
		c.History[0].Text = reminder("It is Monday.") + "\n" + firstPrompt
		c.workUntilHandoff()
		c.ask("Now the totals.")
		for name, habit := range habits {
			t.Log(name)
			habit(c)
			c.work(1)
			r.sees(handoffMark, true)
			r.sees(c.System, true)
			c.ask("And after the " + name + "?")
		}
		equal(t, "sessions", r.sessionCount(), 1)
		r.checkCalls(0)
		if export := string(c.export()); !strings.Contains(export, "Part 2.") {
			t.Error("a blanked result is lost")
		}
	})
}

func TestRetryReplacesTheReply(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		for range 3 {
			c.work(1)
			c.dropReply()
			c.work(1)
			c.checkExport()
		}
		equal(t, "sessions", r.sessionCount(), 1)
	})
}

func TestEditForksAndInheritsOnlyWhatStillMatches(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.workUntilHandoff()
		c.ask("Use a mutex.")

		late := c.clone()
		late.History = late.History[:len(late.History)-2]
		late.ask("Use a channel.")
		r.sees(handoffMark, true)
		r.sees("Use a mutex.", false)

		early := c.clone()
		early.History = early.History[:2]
		early.Answer("Another result.")
		early.send()
		r.sees(handoffMark, false)

		for _, fork := range []*client{late, early} {
			equal(t, "parent and relation", []any{fork.info().Parent, fork.info().Relation}, []any{c.session, store.Fork})
			fork.work(1)
			fork.checkExport()
		}
		c.work(1)
		c.checkExport()
		r.checkCalls(0)
	})
}

func TestTwinsWithOneOpeningStayApart(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, ids := range [][2]string{{"", ""}, {"a", "b"}} {
			r := newRig(t, d, fake.Options{}, "")
			twins := []*client{r.client(), r.client()}
			for step := range 4 {
				for i, c := range twins {
					c.Header.Set("X-Session-Id", ids[i])
					c.next(prose(10*step+i, 0))
					c.send()
				}
			}
			equal(t, "sessions", r.sessionCount(), 2)
			twins[0].checkExport()
			twins[1].checkExport()
		}
	})
}

func TestSideRequestsLeaveTheSessionAlone(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Header.Set("X-Session-Id", "shared")
		c.workUntilHandoff()
		for name, turnAside := range map[string]func(*client){
			"title":    func(s *client) { s.Tools, s.System, s.History = nil, "Write a title.", s.History[:1] },
			"memories": func(s *client) { s.Tools, s.System = []string{"remember"}, "Extract memories." },
			"summary":  func(s *client) { s.Header.Set("X-Claude-Code-Request-Class", "compaction") },
			"question": func(s *client) { s.Header.Set("X-Claude-Code-Request-Class", "auxiliary") },
			"subagent": func(s *client) { s.History = nil },
			"forked subagent": func(s *client) {
				s.Header.Set("X-Openai-Subagent", "collab_spawn")
				s.Header.Set("Thread-Id", "its own")
			},
		} {
			side := c.clone()
			turnAside(side)
			side.Answer("Enough.")
			side.Say("Attend to the " + name + ".")
			if side.send(); side.session == c.session {
				t.Errorf("the %s went to the conversation's session", name)
			}
			r.sees(handoffMark, len(side.History) > 3)
			c.checkExport()
			c.work(1)
			r.sees("Attend to", false)
		}
		r.checkCalls(0)
	})
}

func TestASideRequestThatComesFirstDoesNotTakeTheConversation(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(1)
		for name, turnAside := range map[string]func(*client){
			"memories": func(s *client) { s.Tools, s.System = []string{"remember"}, "Extract memories." },
			"question": func(s *client) { s.Header.Set("X-Claude-Code-Request-Class", "auxiliary") },
		} {
			c.Answer("The result before the " + name + ".")
			side := c.clone()
			turnAside(side)
			side.Say(reminder("Attend to the " + name + "."))
			side.send()
			side.work(2)
			c.work(1)
			r.sees("Attend to", false)
			c.checkExport()
		}
		equal(t, "sessions", r.sessionCount(), 3)
	})
}

func TestStandingInstructionsSurviveHandoffs(t *testing.T) {
	const rules = "# AGENTS.md instructions for /repo\n\n<INSTRUCTIONS>\nIndent with tabs.\n</INSTRUCTIONS>"
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.History = slices.Insert(c.History, 0, fake.Message{Role: fake.User, Text: rules})
		for range 2 {
			c.workUntilHandoff()
			equal(t, "copies of the rules", strings.Count(r.lastTurn().Render(), rules), 1)
		}
		c.checkExport()
	})
}

func TestAChangedInstructionLeavesThePrefixAlone(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		for n := range 8 {
			c.ask(fmt.Sprintf("<environment_context>\nday %d\n</environment_context>\nGo on.", n))
			c.work(4)
		}
		if n := len(c.handoffs()); n == 0 || r.prefixMoves() != n {
			t.Errorf("the prefix moved %d times for %d handoffs", r.prefixMoves(), n)
		}
	})
}

func TestOwnersAndWorkspacesShareNothing(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(2)
		stranger, elsewhere := c.clone(), c.clone()
		stranger.Key, elsewhere.URL = "sk-other", c.URL+"/w/%2Fsrc%2Fshop"
		for _, other := range []*client{stranger, elsewhere} {
			other.next("more")
			if other.send(); other.session == c.session || other.info().Parent != "" {
				t.Errorf("%+v is tied to the first session", other.info())
			}
		}
		equal(t, "workspace", elsewhere.info().Workspace, "/src/shop")
		c.checkExport()
	})
}

// Everyone who sends no key is one owner, so that owner must not stand for another.
func TestLackOfACredentialIsNoAlias(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Header.Set("X-Session-Id", "one")
		c.work(2)
		owner := c.info().Owner
		c.Key = ""
		c.next("more")
		c.send()
		anyone := r.client()
		anyone.Key, anyone.History[0].Text = "", "Another task."
		if anyone.send(); anyone.info().Owner == owner {
			t.Error("a caller without a key has become the owner")
		}
	})
}
