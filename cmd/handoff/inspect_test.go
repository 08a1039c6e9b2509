//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/session"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

const inspectedTurns = 40

// inspected returns an agent whose session has had a lookup and several handoffs.
// Its first result, at seq 6, holds a fact that they hide.
func inspected(t *testing.T, d fake.Dialect) (*stage, *agent) {
	s := newStage(t)
	s.model.Reload(func(o *fake.Options) {
		turn := o.Turn
		o.Turn = func(r *fake.Request) fake.Reply {
			if len(r.Messages) == 1 {
				return fake.Reply{Calls: []fake.ToolCall{{Name: "session_event_search", Arguments: `{"query":"roses"}`}}}
			}
			if strings.HasPrefix(r.Last().Text, "Plank") || len(r.Messages) == 3 {
				return fake.Reply{Calls: []fake.ToolCall{{Name: "read", Arguments: `{"path":"gazebo/plan.md"}`}}}
			}
			return turn(r)
		}
	})
	a := s.agent(d, "Mend the gazebo, and \x1b[31mpaint it.")
	a.URL, _ = s.start(s.gateway())
	a.steps(1)
	a.Answer("Plank: the weathervane\nis bent.")
	a.steps(inspectedTurns - 1)
	return s, a
}

func TestShowPrintsWhatTheModelWasSent(t *testing.T) {
	for _, d := range fake.Dialects() {
		t.Run(string(d), func(t *testing.T) {
			s, a := inspected(t, d)
			var last fake.Call
			for _, call := range s.model.Calls() {
				if !call.Summary {
					last = call
				}
			}
			var view session.View
			s.decode(&view, "show", "last")
			var shown strings.Builder
			for _, p := range view.Parts {
				shown.WriteString(p.Text)
			}
			for _, m := range last.Messages {
				s.contains(shown.String(), m.Text)
			}
			if strings.Contains(shown.String(), "weathervane") || view.Session != a.session() || view.Tokens < last.Prompt || view.Tokens > last.Prompt+100 {
				t.Errorf("the last prompt took %d tokens, and the view is %+v", last.Prompt, view)
			}

			text, _ := s.exits(0, "show", "last")
			s.contains(text, "--- tools, ", "(handoff of seq 1-", "in a window of 8192")
			handoff, _ := s.exits(0, "show", "last", "--handoff")
			s.contains(handoff, "# Context Handoff")
			if !strings.Contains(text, handoff) || strings.Contains(handoff, "--- ") || strings.Contains(text, "\x1b") {
				t.Errorf("the handoff is %q, in %q", handoff, text)
			}
		})
	}
}

func TestWhySaysWhatHidTheText(t *testing.T) {
	s, _ := inspected(t, fake.Chat)
	var where session.Whereabouts
	s.decode(&where, "why", "last", "Weathervane is  bent")
	if len(where.InView) > 0 || len(where.Sources) != 1 || where.Sources[0].HiddenBy == nil {
		t.Fatalf("got %+v", where)
	}
	hider := fmt.Sprint(where.Sources[0].HiddenBy.Seq)
	if text, _ := s.exits(0, "read", "last", hider); !strings.Contains(text, "# Context Handoff") || strings.Contains(text, "weathervane") {
		t.Errorf("it was hidden by %s", text)
	}
	report, _ := s.exits(0, "why", "last", "weathervane", "is", "bent")
	s.contains(report, "does not see it", "seq 6 (tool): ", "hidden by the handoff at seq "+hider, "read seq 6")

	report, _ = s.exits(0, "why", "last", "mend the gazebo")
	s.contains(report, "sees it now, in seq ", "seq 1 (user): kept by the handoff")
	report, _ = s.exits(0, "why", "last", "plank is sound")
	s.contains(report, "… and 28 more", "in view")

	_, stderr := s.exits(1, "why", "last", "sundial")
	s.contains(stderr, "handoff search")
	s.exits(1, "why", "last", " ")
}

func TestStatsAgreeWithTheServer(t *testing.T) {
	for _, d := range fake.Dialects() {
		t.Run(string(d), func(t *testing.T) {
			s, a := inspected(t, d)
			other := s.agent(d, "Oil the sundial.")
			other.URL, other.Tools = a.URL, nil
			var prompts, summaries int
			for _, call := range s.model.Calls() {
				if call.Summary {
					summaries++
				} else {
					prompts += call.Prompt
				}
			}
			s.model.Reload(func(o *fake.Options) { o.Turn = func(*fake.Request) fake.Reply { return fake.Reply{Text: "Oiled."} } })
			other.steps(1)

			var one, all, lately figures
			s.decode(&one, "stats", a.session(), "--since", "7D")
			if h := one.Handoffs; one.Turns != inspectedTurns || one.Lookups != 1 || h.Summarised == 0 || h.Trail == 0 || h.Mechanical != 0 ||
				one.SummaryCalls < h.Summarised || one.SummaryCalls > summaries || one.TurnTokens.Prefilled+one.TurnTokens.Cached != prompts {
				t.Errorf("got %+v, for %d prompt tokens and %d summaries", one, prompts, summaries)
			}
			s.decode(&all, "stats")
			s.decode(&lately, "stats", "--since", "1ns")
			if all.Sessions != 2 || all.Turns != inspectedTurns+1 || lately.Turns != 0 {
				t.Errorf("in all %+v, and lately %+v", all, lately)
			}
		})
	}
}

func TestInspectingNothing(t *testing.T) {
	sh := newShell(t)
	report, _ := sh.exits(0, "stats")
	sh.contains(report, "turns          0")
	_, stderr := sh.exits(1, "stats", "--since", "7")
	sh.contains(stderr, "such as 90m")
	_, stderr = sh.exits(1, "show", "last")
	sh.contains(stderr, "handoff sessions")

	sh.write("saved.json", savedChat)
	sh.exits(0, "import", "saved.json")
	report, _ = sh.exits(0, "show", "last")
	sh.contains(report, "--- seq 1 (user), ", "Oil the sundial.")
	_, stderr = sh.exits(1, "show", "last", "--handoff")
	sh.contains(stderr, "no handoff")
}
