package compact_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

func TestBudget(t *testing.T) {
	type numbers struct{ Trigger, Target, Summary, Tail, Reply, Reasons int }
	type policy = compact.Policy
	small, large := compact.Limits{Window: 26000, Fixed: 2000}, compact.Limits{Window: 122000, Fixed: 2000}
	for _, tt := range []struct {
		name   string
		limits compact.Limits
		change func(*policy)
		want   numbers
	}{
		{"a large window takes the settings", large, func(*policy) {}, numbers{98000, 72000, 8192, 16000, 12000, 0}},
		{"a small one scales them", small, func(*policy) {}, numbers{21200, 14400, 2000, 2000, 2400, 2}},
		{"fitToWindow off is bound by the target", small, func(p *policy) { p.FitToWindow = false }, numbers{16958, 12714, 8192, 6208, 2400, 2}},
		{"retainRatio", large, func(p *policy) { p.RetainRatio = 0.1 }, numbers{98000, 72000, 8192, 12200, 12000, 0}},
		{"a low threshold", small, func(p *policy) { p.ThresholdRatio = 0.4 }, numbers{11600, 7200, 1000, 1000, 2400, 2}},
		{"a high one leaves space to summarise", small, func(p *policy) { p.ThresholdRatio = 1 }, numbers{23150, 14400, 2000, 2000, 2400, 3}},
		{"unless another model does", small, func(p *policy) { p.ThresholdRatio, p.SummarizationModel = 1, "m" }, numbers{23080, 14400, 2000, 2000, 2400, 3}},
		{"thinking, and a low cap", compact.Limits{Window: 26000, Fixed: 2000, Thinking: true, OutputCap: 100}, func(*policy) {}, numbers{20150, 14400, 2000, 2000, 100, 3}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p := compact.DefaultPolicy()
			tt.change(&p)
			b := compact.NewBudget(p, tt.limits)
			got := numbers{b.Trigger, b.Target, b.Summary, b.Tail, b.Reply, strings.Count(b.String(), "\n")}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAutoOffHandsOffOnlyWhenAsked(t *testing.T) {
	h := newHost(t, 8192)
	h.Policy.Auto = false
	h.load(9000)
	h.compactor.Anticipate(h.input())
	if plan, err := h.fit(t.Context()); err != nil || len(plan.Edits) > 0 || len(h.model.called()) > 0 {
		t.Fatalf("got %d edits, %d calls and error %v; want nothing done", len(plan.Edits), len(h.model.called()), err)
	}
	if h.Manual = true; !handedOff(h.request()) {
		t.Error("no handoff on request")
	}
}

func TestThresholdRatioSetsTheTrigger(t *testing.T) {
	for _, ratio := range []float64{0.3, 0.5, 0.8} {
		h := newHost(t, 32000)
		h.Policy.ThresholdRatio = ratio
		if got := float64(h.stepUntil(handedOff).Before) / 32000; got < ratio || got > ratio+0.04 {
			t.Errorf("thresholdRatio %v: handed off at %.2f", ratio, got)
		}
	}
}

func TestRetentionSetsTheTail(t *testing.T) {
	for _, tt := range []struct {
		tokens int
		ratio  float64
		fit    bool
		want   int
	}{{2500, 0, true, 2500}, {0, 0.0625, true, 2000}, {9000, 0, true, 3330}, {9000, 0, false, 9000}} {
		h := newHost(t, 32000)
		h.Policy.RetainTokens, h.Policy.RetainRatio, h.Policy.FitToWindow = tt.tokens, tt.ratio, tt.fit
		h.stepUntil(handedOff)
		if got := h.model.count(h.sent[2:]...); got > tt.want || got < tt.want-1000 {
			t.Errorf("%+v: the tail has %d tokens", tt, got)
		}
	}
}

func TestMaxTokensBoundsTheSummary(t *testing.T) {
	h := newHost(t, 32000)
	h.Policy.MaxTokens, h.model.usual = 600, rambles
	text := h.stepUntil(handedOff).Handoff().Checkpoint.Summary
	if got := h.Meter.Tokens(tokens.Estimate(text)); got > 605 || got < 500 {
		t.Errorf("the summary has %d tokens, want nearly 600", got)
	}
}

func TestCompactionRetriesAllowFurtherPasses(t *testing.T) {
	for retries := range 2 {
		synctest.Test(t, func(t *testing.T) {
			h := newHost(t, 32000)
			h.Policy.CompactionRetries, h.anticipate = retries, true
			h.load(25500)
			h.reply(saying("Done so far."))
			synctest.Wait()
			// The summary that has begun misses a backlog of calls too small to excerpt.
			for range 550 {
				h.add(calling("again"), result("again", prose(16)))
			}
			h.model.density = 90
			if h.request(); len(h.model.called()) != 1+retries {
				t.Errorf("compactionRetries %d: %d summaries", retries, len(h.model.called()))
			}
		})
	}
}

// Counting the retries against maxOverflowRetries is the host's part.
func TestOneRetryRecoversFromAServersOverflow(t *testing.T) {
	h := newHost(t, 8192)
	h.model.density = 200
	h.load(5000)
	if plan, err := h.fit(t.Context()); err != nil || handedOff(plan) {
		t.Fatalf("the request was thought not to fit: %v", err)
	}
	refused, _ := h.input().Prompt()
	h.Meter.Estimated, h.Meter.Reported = h.input().Estimate(), h.model.count(refused...)
	if !handedOff(h.request()) {
		t.Error("no handoff after the refusal")
	}
}

func TestSeparateRouteGetsATranscriptThatFitsItsOwnWindow(t *testing.T) {
	h := newHost(t, 32000)
	h.Policy.SummarizationProvider, h.Policy.SummarizationModel = "local", "tiny"
	h.model.route = compact.Route{Provider: "local", Model: "tiny", Separate: true, Window: 4096}
	if h.stepUntil(handedOff).Handoff().Checkpoint.Method == conversation.Mechanical {
		t.Error("the handoff is mechanical")
	}
	for i, call := range h.model.called() {
		if a := h.attempts[i]; call.Replay != nil || a.CacheAlignment != compact.SeparateRoute || a.Model != "tiny" || a.Number != i+1 || i > 2 {
			t.Errorf("call %d: replay %t, %+v", i, call.Replay != nil, a)
		}
	}
}

func TestAnOldSummaryIsNotPassedOffAsNew(t *testing.T) {
	h := newHost(t, 8192)
	h.Policy.AlwaysSummarize = true
	h.stepUntil(handedOff)
	h.model.route = compact.Route{Separate: true, Window: 512} // too small for any transcript
	if plan := h.stepUntil(handedOff); plan.Handoff().Checkpoint.Method != conversation.Mechanical {
		t.Error("a summary that no model wrote is marked as fresh")
	}
}

func TestFallbackKeepsTheOlderSections(t *testing.T) {
	h := newHost(t, 8192)
	h.Policy.AlwaysSummarize = true
	h.stepUntil(handedOff)
	h.model.usual = says("I cannot help with that.")
	for range 3 {
		h.add(user("Leave the schema alone."))
		if h.stepUntil(handedOff).Handoff().Checkpoint.Method != conversation.Mechanical {
			t.Fatal("the handoff is not mechanical")
		}
		h.wantSent("notes number 1.", "from an older handoff", firstPrompt, "Leave the schema alone.")
	}
}

func TestFallbackOffReturnsTheErrorAndTriesAgain(t *testing.T) {
	h := newHost(t, 8192)
	h.Policy.Fallback, h.model.script = false, []answer{says(""), says("")}
	h.load(9000)
	_, err := h.fit(t.Context())
	if failure, ok := errors.AsType[*compact.SummaryError](err); !ok || !strings.Contains(failure.Error(), "empty-output") {
		t.Fatalf("got %v, want a SummaryError with its code", err)
	}
	if h.request().Handoff().Checkpoint.Method == conversation.Mechanical {
		t.Error("the handoff is mechanical")
	}
}

func TestWithoutAModelHandoffsAreMechanical(t *testing.T) {
	h := newHost(t, 8192)
	h.Model, h.Policy.Fallback = nil, false
	h.stepUntil(handedOff)
	h.wantSent("No model summary", firstPrompt, "c2.go")
}

func TestManualHandoff(t *testing.T) {
	h := newHost(t, 128000)
	if h.Manual = true; handedOff(h.request()) || len(h.model.called()) > 0 {
		t.Fatal("an unanswered prompt was summarised")
	}
	h.load(3000)
	plan := h.request()
	if c := plan.Handoff().Checkpoint; plan.After > plan.Before/2 || c.Before != plan.Before || c.After != plan.After {
		t.Errorf("%d tokens became %d; checkpoint %+v", plan.Before, plan.After, c)
	}
}
