package compact_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// parallel adds n calls in one reply, and a result of the given size for each.
func (h *host) parallel(n, size int) {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("c%d_%d", h.log.Head(), i)
	}
	h.add(calling(ids...))
	for _, id := range slices.Backward(ids) {
		h.add(result(id, prose(size)))
	}
}

// The host checks pairing, and that there is a user turn, in every request.
func TestNoCutPartsACallFromItsResultsOrLeavesNoUserTurn(t *testing.T) {
	for tail := 0; tail < 1300; tail += 50 {
		h := newHost(t, 8192)
		for h.Policy.RetainTokens = tail; h.handoffs < 3; h.request() {
			h.parallel(3, 120)
		}
		isHandoff := func(m *conversation.Message) bool { return strings.HasPrefix(m.Text, "# Context Handoff") }
		if !isHandoff(h.sent[1]) || slices.ContainsFunc(h.sent[2:], isHandoff) {
			t.Errorf("tail %d: want the newest handoff alone, at the head", tail)
		}
	}
}

func TestCallsThatWereNeverAnsweredAreClosedAndCounted(t *testing.T) {
	h := newHost(t, 8192)
	for h.handoffs < 3 {
		h.add(calling("a", "b"), result("a", prose(200)), calling("c"), result("c", "ok"), calling("d"), user("Stop that."))
		h.request()
	}
	h.add(calling("e"))
	h.Manual = true
	h.request()
	messages, _ := h.input().Prompt()
	want := 0
	for _, m := range messages {
		want += m.Tokens
	}
	if got := h.input().Estimate(); got != want {
		t.Errorf("estimated %d tokens, but sent %d", got, want)
	}
}

func TestABorrowedSeqIsNeitherCutNorExcerpted(t *testing.T) {
	for tail := 0; tail < 1300; tail += 20 {
		h := newHost(t, 8192)
		h.Policy.RetainTokens = tail
		h.load(6600)
		in := h.input()
		in.Surface = nil
		for _, e := range h.input().Surface {
			if e.Role == conversation.Assistant {
				volatile := *e
				volatile.Message = conversation.Plain(user("<system-reminder>" + prose(70) + "</system-reminder>"))
				in.Surface = append(in.Surface, &volatile)
			}
			in.Surface = append(in.Surface, e)
		}
		plan, err := h.compactor.Fit(t.Context(), in)
		if err != nil || !handedOff(plan) {
			t.Fatalf("no handoff: %v", err)
		}
		h.commit(plan.Edits...)
		h.request()
	}
}

func TestHandoffsNeverRepeatWhenLittleCanBeFreed(t *testing.T) {
	for _, room := range []int{1200, 2000, 4000} {
		h := newHost(t, 8192)
		h.Tools, h.model.tools = 8192-room, 8192-room
		h.Meter = h.Meter.Observe(h.Tools, h.Tools)
		h.Policy.FitToWindow, h.model.usual = false, rambles
		for range 100 {
			h.request()
			if again := h.request(); len(again.Edits) > 0 {
				t.Fatalf("room %d: a retry was compacted again", room)
			}
			h.step(20)
			h.wantSent(firstPrompt)
		}
		if most := 100 * 60 / (room / 8); h.handoffs == 0 || h.handoffs > most {
			t.Errorf("room %d: %d handoffs, want 1 to %d", room, h.handoffs, most)
		}
	}
}

func TestWhatCannotFitIsRefusedWithItsSizes(t *testing.T) {
	for _, tools := range []int{8100, 20000} {
		h := newHost(t, 8192)
		h.Tools = tools
		_, err := h.fit(t.Context())
		if e, ok := errors.AsType[*compact.TooLargeError](err); !ok || e.Tools != tools || e.System == 0 || !strings.Contains(e.Error(), "8192") {
			t.Errorf("tools %d: got %v", tools, err)
		}
	}
}

func TestSystemTextToolsAndProjectInstructionsCountAndStay(t *testing.T) {
	h := newHost(t, 16000)
	h.System, h.Tools, h.model.tools = 2000, 5000, 7000
	h.add(user("<user_instructions>\nUse tabs.\n" + prose(2000) + "</user_instructions>"))
	for range 3 {
		if b := h.stepUntil(handedOff).Budget; b.Fixed < 8500 {
			t.Errorf("only %d tokens are fixed", b.Fixed)
		}
		h.wantSent("careful engineer", "Use tabs.")
	}
}

func TestOutputCapIsLoweredBeforeAnythingIsCompacted(t *testing.T) {
	h := newHost(t, 32000)
	h.OutputCap = 16000
	plan := h.stepUntil(func(p compact.Plan) bool { return p.After > 24000 })
	if size := h.model.count(h.sent...); h.handoffs > 0 || size+plan.OutputCap > 32000 || plan.OutputCap < 6000 {
		t.Errorf("%d handoffs, a prompt of %d and a cap of %d", h.handoffs, size, plan.OutputCap)
	}
}

func TestOversizedResultsAreExcerptedOnceWithAHandle(t *testing.T) {
	for _, n := range []int{1, 2, 20} {
		h := newHost(t, 8192)
		h.Readable = true
		h.parallel(n, 50000)
		plan := h.request()
		if h.wantSent("session_event_read with seq 4,"); len(plan.Edits) != n || plan.After > plan.Budget.Room/2 {
			t.Errorf("%d results: %d edits leave %d tokens", n, len(plan.Edits), plan.After)
		}
		if len(h.step(10).Edits)+len(h.request().Edits) > 0 {
			t.Errorf("%d results: edited again", n)
		}
	}
}

func TestARetryDoesNotExcerptWhatWasSentWhole(t *testing.T) {
	h := newHost(t, 8192)
	h.model.density = 125
	h.parallel(1, 3000)
	if n := len(h.request().Edits) + len(h.request().Edits); n > 0 {
		t.Errorf("%d edits", n)
	}
}

func TestHundredsOfParallelCallsFitAndSpareTheUsersWords(t *testing.T) {
	words := "Now this:\n" + prose(500) + "\nand nothing else."
	for _, n := range []int{60, 300, 10000} {
		h := newHost(t, 8192)
		h.parallel(n, 100)
		h.add(user(words))
		h.request()
		if h.wantSent(firstPrompt); n > 60 {
			h.wantSent(words)
		}
		h.stepUntil(handedOff)
	}
}

func TestTheNewestUserMessageIsBoundedLastOfAll(t *testing.T) {
	for _, size := range []int{4500, 9000, 1_000_000} {
		h := newHost(t, 8192)
		h.load(3000)
		text := "Read this log.\n" + prose(size) + "\nWhat went wrong?"
		h.add(saying("Send me the log."), user(text))
		plan := h.request()
		if h.wantSent(firstPrompt, "Read this log.", "What went wrong?"); holds(h.sent, text) != (size == 4500) || plan.After < 4500 {
			t.Errorf("%d tokens: whole %t, in a request of %d", size, holds(h.sent, text), plan.After)
		}
		h.stepUntil(handedOff)
		h.wantSent("What went wrong?")
	}
}

func TestThousandsOfUnansweredUserMessagesFit(t *testing.T) {
	h := newHost(t, 8192)
	for i := range 5000 {
		h.add(user(fmt.Sprint("Also look at table ", i)))
	}
	h.request()
	h.wantSent(firstPrompt, "table 4999")
}

func TestChineseIsNotUndercounted(t *testing.T) {
	h := newHost(t, 32000)
	for range 80 {
		h.add(saying(strings.Repeat("导出任务丢失了一些行", 50)), user(strings.Repeat("请继续检查游标的位置", 50)))
	}
	if b := h.request().Budget; h.model.count(h.sent[2:]...) > b.Tail*5/4 {
		t.Errorf("the tail has %d tokens, for a budget of %d", h.model.count(h.sent[2:]...), b.Tail)
	}
}

func TestInflatedUsageStartsNoHandoff(t *testing.T) {
	for _, factor := range []int{2, 3, 10} {
		h := newHost(t, 32000)
		h.stepUntil(func(p compact.Plan) bool { return p.After > 13000 })
		h.Meter = h.Meter.Observe(h.input().Estimate(), factor*h.model.count(h.sent...)*11/10)
		if handedOff(h.request()) {
			t.Errorf("usage of %d times the prompt started a handoff", factor)
		}
	}
}

func TestNewImagesAreSeenAsFarAsTheyFit(t *testing.T) {
	for sent, want := range map[int]int{1: 1, 4: 4, 40: 4} {
		h := newHost(t, 8192)
		h.load(6000)
		h.add(saying("Show me."))
		raw := strings.Repeat("iVBORw0K", 200_000)
		c := conversation.Content{Role: conversation.User, Text: "Here.", Images: sent}
		h.commit(conversation.NewEvent(conversation.KindMessage, conversation.NewMessage("chat", raw, c)))
		if h.request(); h.sent[len(h.sent)-1].Images != want {
			t.Errorf("%d of %d images were sent, want %d", h.sent[len(h.sent)-1].Images, sent, want)
		}
	}
}

func TestAReplyThatTheModelIsToContinueStaysLast(t *testing.T) {
	for _, earlier := range []int{0, 5000, 20000} {
		h := newHost(t, 8192)
		h.load(earlier)
		h.add(user("Write it all up."), saying(prose(9000)+"and therefore"))
		h.request()
		if last := h.sent[len(h.sent)-1]; last.Role != conversation.Assistant || !strings.HasSuffix(last.Text, "and therefore") {
			t.Errorf("after %d tokens, the request ends with a message of the %s", earlier, last.Role)
		}
	}
}
