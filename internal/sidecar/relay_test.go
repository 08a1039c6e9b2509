package sidecar

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/store"
)

const task = "Port the {{summary}} parser."

// A relayer is a bundle whose relay fires at 1,000 tokens.
type relayer struct {
	*bundle
	row object
	// ended is what it says of each turn's end.
	ended object
}

var latestRoute = route{Provider: "p", Model: "m", Window: 16000, Effort: "low"}

func newRelayer(t testing.TB, keys object) *relayer {
	r := &relayer{bundle: newBundle(t, latestRoute), row: object{"thresholdTokens": 1000}}
	maps.Copy(r.row, keys)
	r.ended = object{"session": "s", "settings": object{"relay": r.row}, "ending": "completed", "route": latestRoute, "providers": []string{"spawn"}}
	return r
}

// beside returns a relayer with another sidecar on the same store.
func (r *relayer) beside() *relayer {
	other := &relayer{connect(r.t, r.store, latestRoute), r.row, r.ended}
	other.seq = r.seq
	return other
}

func (r *relayer) exchange(prompt string, u usage) {
	ask[none](r.bundle, "replied", object{"session": r.ended["session"], "usage": u, "records": []object{
		{"type": "user/message", "seq": r.seq, "data": message("user", prompt)},
		{"type": "assistant/message", "seq": r.seq + 1, "data": object{"message": message("assistant", "Part one is done.")}},
	}})
	r.seq += 10
}

func (r *relayer) end() *start { return ask[relayResult](r.bundle, "relay", r.ended).Start }

// turn runs a turn that is billed so many tokens.
func (r *relayer) turn(billed int) *start {
	r.exchange(task, usage{Input: billed})
	return r.end()
}

// relays runs a turn for each bill, and returns an x for each that asked for an agent.
func (r *relayer) relays(bills ...int) (marks string) {
	for _, billed := range bills {
		if r.turn(billed) != nil {
			marks += "x"
		} else {
			marks += "."
		}
	}
	return marks
}

func (r *relayer) report(s *start, child, failure string) {
	ask[none](r.bundle, "started", object{
		"session": r.ended["session"], "settings": r.ended["settings"], "claim": s.Claim, "label": s.Label, "child": child, "failure": failure,
	})
}

// become goes on in another session.
func (r *relayer) become(header object) {
	ask[none](r.bundle, "open", object{"header": header})
	r.ended["session"] = header["id"]
}

func TestRelayIsJudged(t *testing.T) {
	subagent, deep := object{"id": "c", "origin": "subagent"}, object{"id": "c", "delegationDepth": 1}
	for _, c := range []struct {
		name, ending string
		row, header  object
		want         string
	}{
		{name: "total, re-armed from the usage", want: ".xx.x"},
		{name: "context", row: object{"metric": "context"}, want: "..x.."},
		{name: "the default threshold", row: object{"thresholdTokens": nil}, want: "....."},
		{name: "turns cut off", ending: "max-tokens", want: "....."},
		{name: "turns cut off, yet allowed", ending: "error", row: object{"onlyCompletedTurns": false}, want: ".xx.x"},
		{name: "a subagent", header: subagent, want: "....."},
		{name: "a delegate", header: deep, want: "....."},
		{name: "a subagent, yet allowed", header: subagent, row: object{"summarizeSubagentSessions": true}, want: ".xx.x"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRelayer(t, c.row)
			if c.header != nil {
				r.become(c.header)
			}
			if c.ending != "" {
				r.ended["ending"] = c.ending
			}
			if got := r.relays(600, 900, 1100, 900, 100); got != c.want || len(r.summaryCalls()) != strings.Count(c.want, "x") {
				t.Errorf("relays %s after %d model calls, want %s", got, len(r.summaryCalls()), c.want)
			}
		})
	}
}

func TestRelayCountsTheCache(t *testing.T) {
	r := newRelayer(t, object{"handoff": object{"promptTemplate": "{{reason}}.", "labelPrefix": "next", "delivery": "caller"}})
	r.exchange(task, usage{Input: 100, Output: 200, CacheRead: 300, CacheWrite: 400})
	got := r.end()
	if got == nil || !strings.HasPrefix(got.Prompt, "total tokens reached 1000,") || got.Label != "next: "+task || got.Delivery != "caller" {
		t.Errorf("got %+v", got)
	}
}

func TestBriefIsACallOfItsOwn(t *testing.T) {
	for want, summary := range map[string]object{
		"p/m low 700":      {"maxOutputTokens": 700},
		"hosted/large  90": {"provider": "hosted", "model": "large", "maxOutputTokens": 90},
	} {
		r := newRelayer(t, object{"summary": summary})
		if r.relays(1000) != "x" {
			t.Fatal("no relay")
		}
		call := r.summaryCalls()[0]
		got := fmt.Sprintf("%s/%s %s %d", call.Provider, call.Model, call.Effort, call.MaxTokens)
		if got != want || call.Session != "" || call.Replay || len(call.Messages) != 1 || !strings.Contains(call.Messages[0].Text, "Part one is done.") {
			t.Errorf("want %s, got %+v", want, call)
		}
		if events, err := r.store.Events(t.Context(), "s"); err != nil || len(events) != 2 {
			t.Errorf("the session has %d events, want its own 2: %v", len(events), err)
		}
	}
}

func TestRelayDryRun(t *testing.T) {
	r := newRelayer(t, object{"dryRun": true})
	if got := r.relays(1000, 500, 500); got != "..." || len(r.summaryCalls()) > 0 || r.log.count("dry run") != 2 {
		t.Errorf("relays %s, %d model calls, %d crossings logged", got, len(r.summaryCalls()), r.log.count("dry run"))
	}
}

func TestRelayFailuresAreRetriedThenGivenUp(t *testing.T) {
	for cause, arrange := range map[string]func(*relayer){
		`no subagent provider \"remote\"`: func(r *relayer) { r.row["handoff"] = object{"provider": "remote"} },
		"refused the call: AUTH": func(r *relayer) {
			for range 5 {
				r.answers = append(r.answers, completeResult{Finish: "error", Failure: failure{Code: "AUTH"}})
			}
		},
		"error=timeout givenUp":                     func(r *relayer) { r.during = func(ctx context.Context) { <-ctx.Done() } },
		`provider \"spawn\" started no agent: full`: func(*relayer) {},
	} {
		for limit, want := range map[int][2]int{2: {2, 1}, 0: {5, 0}} {
			synctest.Test(t, func(t *testing.T) {
				r := newRelayer(t, object{"maxConsecutiveFailures": limit})
				arrange(r)
				for _, billed := range []int{1000, 1, 1, 1, 1} {
					if s := r.turn(billed); s != nil {
						r.report(s, "", "full")
					}
				}
				if got := [2]int{r.log.count(cause), r.log.count("givenUp=true")}; got != want {
					t.Errorf("%s, limit %d: failures and crossings given up %v, want %v", cause, limit, got, want)
				}
			})
		}
	}
}

func TestOneAgentForACrossing(t *testing.T) {
	t.Run("the sidecar ends before it hears of the start", func(t *testing.T) {
		r := newRelayer(t, nil)
		before := r.relays(1000)
		r.hangUp()
		if got := before + r.beside().relays(500, 500); got != "x.x" {
			t.Errorf("relays %s", got)
		}
	})
	t.Run("DSH's log lost its end", func(t *testing.T) {
		r := newRelayer(t, object{"metric": "context"})
		r.report(r.turn(1000), "child", "")
		ask[none](r.bundle, "discard", object{"session": "s"})
		r.become(object{"id": "s"})
		r.seq = 0
		if got := r.relays(1500, 2000); got != ".x" {
			t.Errorf("relays %s", got)
		}
		if child, err := r.store.Session(t.Context(), "child"); err != nil || child.Parent != "s" {
			t.Errorf("the child is %+v: %v", child, err)
		}
	})
	t.Run("another process is first", func(t *testing.T) {
		r := newRelayer(t, nil)
		r.exchange(task, usage{Input: 1000})
		other, theirs := r.beside(), make(chan *start, 1)
		r.during = func(context.Context) { theirs <- other.end() }
		if ours := r.end(); ours != nil || <-theirs == nil {
			t.Errorf("the slower process got %+v", ours)
		}
	})
	t.Run("a whole turn passes during the brief", func(t *testing.T) {
		r := newRelayer(t, nil)
		second := make(chan string, 1)
		r.during = func(context.Context) { second <- r.relays(5000) }
		if got := r.relays(1000) + <-second; got != "x." || len(r.summaryCalls()) != 1 {
			t.Errorf("relays %s after %d model calls", got, len(r.summaryCalls()))
		}
	})
}

func TestAFailedRelayGivesItsCause(t *testing.T) {
	r := newRelayer(t, object{"maxConsecutiveFailures": 2})
	r.answers = []completeResult{{Text: "Sure!", Finish: "stop"}, {Finish: "error", Failure: failure{Code: "SERVER", Message: task}}}
	var got []relayResult
	for range r.answers {
		r.exchange(task, usage{Input: 1000})
		got = append(got, ask[relayResult](r.bundle, "relay", r.ended))
	}
	want := []relayResult{
		{Failure: "the model's reply did not have the headings of a summary (missing-structure)"},
		{Failure: "the model's server failed with SERVER (transport)", GivenUp: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestARelayThatIsCalledOffIsNoFailure(t *testing.T) {
	r := newRelayer(t, object{"maxConsecutiveFailures": 1})
	r.report(r.turn(1000), "", "")
	if r.relays(1) != "x" {
		t.Error("the crossing was given up")
	}
}

func TestRelaySetsOffNoOther(t *testing.T) {
	r := newRelayer(t, nil)
	r.report(r.turn(1000), "child", "")
	notice := source{"subagent-settled", "child"}
	var got []string
	for _, sources := range [][]source{{notice, {Kind: "plugin"}}, {notice, {Kind: "user"}}, {{"subagent-settled", "helper"}}} {
		r.ended["sources"] = sources
		got = append(got, r.relays(5000))
	}
	if diff := cmp.Diff([]string{".", "x", "x"}, got); diff != "" {
		t.Errorf("turns woken by the child, by it and the user, and by another subagent:\n%s", diff)
	}
}

func TestTheUsersWordsSurviveRelays(t *testing.T) {
	r := newRelayer(t, object{"summarizeSubagentSessions": true})
	const rule = "Never touch the lock file."
	r.exchange(task, usage{Input: 1})
	r.exchange(rule, usage{Input: 1000})
	s := r.end()
	for i, child := range []string{"reported early", "reported late", "last"} {
		parent := r.ended["session"]
		if child != "reported late" {
			r.report(s, child, "")
		}
		r.become(object{"id": child, "origin": "subagent", "parentSession": parent})
		r.seq = 0
		r.exchange(s.Prompt, usage{Input: 1000})
		if child == "reported late" {
			r.ended["session"] = parent
			r.report(s, child, "")
			r.ended["session"] = child
		}
		stored, err := r.store.Session(t.Context(), child)
		if events, _ := r.store.Events(t.Context(), child); err != nil || stored.Relation != store.Relay || stored.Parent != parent || len(events) != 2 {
			t.Fatalf("%s: stored as %+v, with %d events: %v", child, stored, len(events), err)
		}
		if s = r.end(); !strings.Contains(s.Prompt, "# Original first user prompt\n\n"+task+"\n\n# Context Handoff") || s.Label != fmt.Sprint("handoff ", i+2, ": ", task) {
			t.Errorf("after %s, label %q:\n%s", child, s.Label, s.Prompt)
		}
		if strings.Count(s.Prompt, rule) != 1 {
			t.Errorf("after %s, want the user's rule once in:\n%s", child, s.Prompt)
		}
	}
}

func TestASuccessorsHandoffHasTheUsersOwnWords(t *testing.T) {
	const rules = 45
	rule := func(n int) string {
		return fmt.Sprintf("Never rename table t%d without asking the owner of service s%d.", n, n)
	}
	r := newRelayer(t, nil)
	r.exchange(task, usage{Input: 1})
	for n := range rules {
		r.exchange(rule(n), usage{Input: 25})
	}
	s := r.end()
	r.report(s, "child", "")
	r.become(object{"id": "child", "origin": "subagent", "parentSession": "s"})
	r.seq = 0
	r.exchange(s.Prompt, usage{Input: 1})
	r.exchange("And keep the tests green.", usage{Input: 1})
	for n := range 30 {
		r.exchange(fmt.Sprint("Go on with step ", n), usage{Input: 1})
	}
	ask[none](r.bundle, "describe", object{"session": "child", "route": latestRoute})
	got := ask[fitResult](r.bundle, "fit", object{"session": "child", "manual": true})
	if len(got.Edits) != 1 {
		t.Fatalf("got %+v", got)
	}
	handoff := got.Edits[0].Text
	for n := range rules {
		if strings.Count(handoff, rule(n)) != 1 {
			t.Fatalf("want rule %d once in:\n%s", n, handoff)
		}
	}
	if !strings.Contains(handoff, `session "s")`+"\n> "+task+"\n") || !strings.Contains(handoff, "tests green") || strings.Contains(handoff, "Original first user prompt") {
		t.Errorf("want the user's first prompt, and not ours, in:\n%s", handoff)
	}
}

// BenchmarkTurnEnd times the bundle's two requests for a turn that calls for no relay.
func BenchmarkTurnEnd(b *testing.B) {
	for _, events := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(events, "events"), func(b *testing.B) {
			r := newRelayer(b, object{"thresholdTokens": nil})
			records := make([]object, events)
			for ; r.seq < events; r.seq++ {
				records[r.seq] = object{"type": "user/message", "seq": r.seq, "data": message("user", fmt.Sprint("Question ", r.seq))}
			}
			ask[none](r.bundle, "feed", object{"session": "s", "records": records})
			r.exchange(task, usage{Input: 30_000})
			for b.Loop() {
				ask[none](r.bundle, "feed", object{"session": "s"})
				r.end()
			}
		})
	}
}
