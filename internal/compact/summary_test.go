package compact_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

const emptySections = "## Objective\n(none)\n## State\n(none)\n## Files\n(none)\n## Pending Work\n(none)\n## Next Step\n(none)\n"

// A misdeed is a way to fail at a summary, with its code and how often it is tried.
type misdeed struct {
	name, code string
	tries      int
	answer     answer
}

var misdeeds = []misdeed{
	{"silence", "empty-output", 2, says(" \n")},
	{"reasoning only", "empty-output", 2, replies(compact.Reply{Content: conversation.Content{Reasoning: summary("thought")}})},
	{"thinking aloud only", "empty-output", 2, says("<think>" + summary("thought"))},
	{"carrying on with a call", "tool-call", 2, replies(compact.Reply{Content: calling("x")})},
	{"carrying on in markup", "tool-call", 2, says(summary("fine") + "<tool_call>{}</tool_call>")},
	{"refusal", "missing-structure", 2, says("I cannot help with that.")},
	{"all none", "all-none", 2, says(emptySections)},
	{"no working state", "no-working-state", 2, says(emptySections + "## Decisions\n- Use a cursor.")},
	{"cut off", "cap-stop", 2, replies(compact.Reply{Content: saying(summary("fine")), Capped: true})},
	{"image", "image", 2, replies(compact.Reply{Content: conversation.Content{Text: summary("fine"), Images: 1}})},
	{"broken stream", "stream-error", 1, fails(compact.ErrStream)},
	{"abort", "aborted", 1, fails(context.Canceled)},
	{"rate limit", "transport", 3, fails(&compact.TransientError{Err: errors.New("429")})},
	{"long outage", "transport", 1, fails(&compact.TransientError{Err: errors.New("429"), Wait: time.Hour})},
	{"bad request", "refused", 1, fails(errors.New("400"))},
	{"overflow", "overflow", 2, fails(compact.ErrOverflow)},
}

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func TestABadSummaryIsNeverCommittedAndNeverEndsTheConversation(t *testing.T) {
	for _, tt := range misdeeds {
		bubble(t, tt.name, func(t *testing.T) {
			h := newHost(t, 16000)
			h.model.usual = tt.answer
			plan := h.stepUntil(failed)
			if len(plan.Edits) > 0 || compact.Code(plan.Failure) != tt.code {
				t.Errorf("got %d edits and failure %v", len(plan.Edits), plan.Failure)
			}
			if diff := cmp.Diff(slices.Repeat([]string{tt.code}, tt.tries), h.codes()); diff != "" {
				t.Error(diff)
			}
			if c := h.stepUntil(handedOff).Handoff().Checkpoint; c.Method != conversation.Mechanical || c.Summary != "" {
				t.Errorf("got %+v, want the ledger alone", c)
			}
		})
	}
}

func TestAModelThatCarriesOnIsAskedOnceMoreAndMoreFirmly(t *testing.T) {
	h := newHost(t, 16000)
	h.model.script = []answer{replies(compact.Reply{Content: calling("x")})}
	h.stepUntil(handedOff)
	h.wantSent("notes number 2.")
	first, second := h.model.calls[0], h.model.calls[1]
	if len(second.Instruction) <= len(first.Instruction) {
		t.Error("the instruction is no stronger")
	}
	if second.Instruction = first.Instruction; first != second {
		t.Error("more than the instruction changed")
	}
}

func TestOutputCapAllowsForReasoningAndACutSummaryIsAskedForDifferently(t *testing.T) {
	h := newHost(t, 32000)
	h.Thinking, h.model.script = true, []answer{replies(compact.Reply{Capped: true})}
	b := h.stepUntil(handedOff).Budget
	first, second := h.model.calls[0], h.model.calls[1]
	if b.Allowance == 0 || first.MaxTokens < b.Summary+b.Allowance {
		t.Errorf("cap %d, for a summary of %d and reasoning of %d", first.MaxTokens, b.Summary, b.Allowance)
	}
	if first.NoThinking || !second.NoThinking || second.Instruction == first.Instruction || h.attempts[1].CacheAlignment != compact.LostControls {
		t.Error("the second call does not ask for less, with thinking off")
	}
}

func TestTransientFaultsAreWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHost(t, 16000), time.Now()
		h.model.script = []answer{fails(&compact.TransientError{Err: errors.New("429"), Wait: 20 * time.Second})}
		h.stepUntil(handedOff)
		if h.wantSent("notes number 2."); time.Since(began) != 20*time.Second {
			t.Errorf("waited %v, not what the server asked for", time.Since(began))
		}
	})
}

func TestFailuresBackOff(t *testing.T) {
	h := newHost(t, 128000)
	h.Policy.ThresholdRatio, h.model.usual = 0.2, fails(errors.New("400"))
	h.stepUntil(failed)
	var tried []int
	for step := 1; step <= 22; step++ {
		if failed(h.step(10)) {
			tried = append(tried, step)
		}
	}
	if diff := cmp.Diff([]int{2, 6, 14, 22}, tried); diff != "" {
		t.Error(diff)
	}
}

func TestAHandoffThatFreesNothingIsRefused(t *testing.T) {
	h := newHost(t, 8192)
	h.add(saying("It is the cursor."))
	h.Manual = true
	if plan := h.request(); handedOff(plan) || compact.Code(plan.Failure) != "not-smaller" {
		t.Errorf("got %d edits and failure %v", len(plan.Edits), plan.Failure)
	}
}

func TestSummaryRequestExtendsTheLastRequest(t *testing.T) {
	h := newHost(t, 16000)
	for len(h.model.called()) == 0 {
		h.request()
		last := h.sent
		h.add(saying(prose(300)), user("Go on."), system(fmt.Sprint("Turn ", h.log.Head())))
		if h.request(); len(h.model.called()) > 0 {
			replay, _ := h.model.calls[0].Replay.Prompt()
			if !extends(replay, last) || h.attempts[0].CacheAlignment != compact.Aligned {
				t.Error("the summary request misses the cache")
			}
		}
	}
}

func TestAttemptsAreLoggedWithoutText(t *testing.T) {
	h := newHost(t, 16000)
	h.model.route = compact.Route{Provider: "p", Model: "m"}
	h.model.script = []answer{replies(compact.Reply{
		Content: saying("a secret"), Usage: compact.Usage{Prompt: 90, Cached: 80, Output: 3}, Controls: []string{"tools"}, Dropped: []string{"grammar"},
	})}
	h.stepUntil(handedOff)
	h.attempts[0].Took = 0
	const want = "[route=p/m attempt=1 cacheAlignment=lost-controls controls=[tools] promptTokens=90 cacheReadTokens=80 " +
		"outputTokens=3 ungrounded=0 took=0s droppedControls=[grammar] error=missing-structure]"
	if got := slog.AnyValue(h.attempts[0]).Resolve().String(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnOverflowingHistoryIsFoldedInAFewCallsThatFit(t *testing.T) {
	for _, size := range []int{9000, 16000, 500_000} {
		h := newHost(t, 8192)
		h.load(size)
		h.model.script = []answer{says("Sure, I will go on.")}
		h.request()
		calls := h.model.called()
		if h.wantSent(fmt.Sprintf("notes number %d.", len(calls)), firstPrompt); len(calls) > 3+1 {
			t.Errorf("%d tokens took %d calls", size, len(calls))
		}
		for i := 2; i < len(calls); i++ {
			if !strings.Contains(calls[i].Instruction, fmt.Sprintf("notes number %d.", i)) {
				t.Errorf("%d tokens: call %d lacks the notes so far", size, i+1)
			}
		}
	}
}

func TestFlattenedTranscriptsHoldNoReasoning(t *testing.T) {
	h := newHost(t, 8192)
	h.add(conversation.Content{Role: conversation.Assistant, Text: "It is the cursor.", Reasoning: "private musing"}, user("Go on."))
	h.load(9000)
	h.request()
	if text := h.model.calls[0].Instruction; strings.Contains(text, "private musing") || !strings.Contains(text, "It is the cursor.") {
		t.Errorf("want the reply without its reasoning in:\n%s", text)
	}
}

func TestFinishedChunksOutliveAFailure(t *testing.T) {
	for _, fallback := range []bool{true, false} {
		h := newHost(t, 8192)
		h.Policy.Fallback, h.model.script = fallback, []answer{says(summary("the first part")), fails(compact.ErrStream)}
		h.load(30000)
		if fallback {
			h.request()
			h.wantSent("the first part", "from an older handoff")
			continue
		}
		if _, err := h.fit(t.Context()); err == nil {
			t.Fatal("no error")
		}
		h.request()
		if text := h.model.calls[2].Instruction; !strings.Contains(text, "the first part") || strings.Contains(text, "export/c2.go") {
			t.Error("the next summary began again from the start")
		}
	}
}

func TestInventionsAreDroppedAndTheUsersRulesKept(t *testing.T) {
	h := newHost(t, 8192)
	h.add(saying("Looking."), user("Nunca altere o esquema das tabelas."))
	h.model.usual = says(summary("O cursor salta linhas.") +
		"## Constraints\n- Nunca alterar o esquema.\n- Deployments require manager approval.\n## Files\n- export/c4.go: lido\n- billing/invoice.go: lido\n")
	for range 2 {
		h.stepUntil(handedOff)
		h.wantSent("O cursor salta linhas.", "Nunca alterar o esquema.", "export/c4.go: lido")
		if holds(h.sent, "approval") || holds(h.sent, "invoice") || h.attempts[0].Ungrounded != 2 {
			t.Error("an invention was kept")
		}
	}
}

func TestARequestToWaitSurvivesSummariesThatForgetIt(t *testing.T) {
	const rule = "Revise the plan, and wait for me before you edit anything."
	h := newHost(t, 8192)
	h.add(saying("Here is a plan."), user(rule))
	for h.handoffs < 20 {
		h.step(900)
		h.add(saying("Noted."), user(fmt.Sprintf("Thanks, and what about table %d then?", h.log.Head())))
		h.wantSent(firstPrompt, rule)
	}
}

func TestEveryKindOfSummaryCallAsksForTheUsersLanguage(t *testing.T) {
	h := newHost(t, 8192)
	h.model.script = []answer{says("Claro!"), replies(compact.Reply{Capped: true})}
	h.stepUntil(failed)
	h.load(20000)
	h.Manual = true
	h.request()
	for i, call := range h.model.called() {
		if !strings.Contains(call.Instruction, "in English") {
			t.Errorf("call %d (replay: %t) does not", i, call.Replay != nil)
		}
	}
}
