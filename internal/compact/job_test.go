package compact_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// busyHost returns a host whose summary, which takes a minute, has just begun
// in the background.
func busyHost(t *testing.T) *host {
	h := newHost(t, 16000)
	h.anticipate, h.model.delay = true, time.Minute
	if h.stepUntil(func(compact.Plan) bool { return h.compactor.Busy() }); h.handoffs > 0 {
		t.Fatal("no summary was begun ahead of the handoff")
	}
	synctest.Wait()
	return h
}

func awaited(call compact.Call) bool {
	awaited, _ := call.Demand.Watch()
	return awaited
}

func TestASummaryIsAwaitedOnlyWhileARequestWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyHost(t)
		h.Exclusive = true
		ctx, leave := context.WithCancel(t.Context())
		go h.compactor.Fit(ctx, h.input()) //nolint:errcheck // It is cancelled.
		synctest.Wait()
		during := awaited(h.model.called()[0])
		leave()
		synctest.Wait()
		if after := awaited(h.model.called()[0]); !during || after || !h.compactor.Busy() {
			t.Errorf("awaited during the wait: %t, after it: %t; still running: %t", during, after, h.compactor.Busy())
		}
	})
}

func TestASilentModelCannotHoldASummaryForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHost(t, 8192), time.Now()
		h.model.delay = 24 * time.Hour
		h.load(20_000)
		plan := h.request()
		if took := time.Since(began); took != compact.SummaryTimeout || compact.Code(plan.Failure) != "timeout" || !handedOff(plan) {
			t.Errorf("after %v: failure %v, handoff %t", took, plan.Failure, handedOff(plan))
		}
	})
}

func TestARequestWaitsOnlyForWhatIsLeftOfASummary(t *testing.T) {
	for _, toolTime := range []time.Duration{40 * time.Second, time.Hour} {
		bubble(t, toolTime.String(), func(t *testing.T) {
			h := busyHost(t)
			<-time.After(toolTime)
			call, began := h.model.called()[0], time.Now()
			if awaited(call) {
				t.Error("the summary is awaited before any request")
			}
			h.stepUntil(handedOff)
			if waited := time.Since(began); waited != max(0, time.Minute-toolTime) || len(h.model.called()) != 1 {
				t.Errorf("waited %v for %d calls", waited, len(h.model.called()))
			}
		})
	}
}

func TestATurnWaitsForAnUnneededSummaryOnlyIfExclusive(t *testing.T) {
	for _, exclusive := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			h := busyHost(t)
			h.Exclusive, h.Window, h.model.window = exclusive, 64000, 64000
			if plan := h.request(); handedOff(plan) || h.compactor.Busy() == exclusive {
				t.Errorf("exclusive %t: handoff %t, busy %t", exclusive, handedOff(plan), h.compactor.Busy())
			}
		})
	}
}

func TestRetriesOfAnImpatientClientJoinOneLongSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := newHost(t, 8192), time.Now()
		h.model.delay = time.Minute
		h.load(100_000)
		for range 3 {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
			if _, err := h.fit(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %v, want the client's own error", err)
			}
			cancel()
		}
		h.request()
		if h.wantSent("notes number 3."); time.Since(began) != 3*time.Minute {
			t.Errorf("three chunks took %v", time.Since(began))
		}
	})
}

func TestARequestThatComesJustTooLateToWaitSharesTheSummary(t *testing.T) {
	h := newHost(t, 8192)
	h.load(9000)
	in, calls := h.input(), 0
	for i := range 2 {
		plan, err := h.compactor.Fit(t.Context(), in)
		if i == 0 {
			calls = len(h.model.called())
		}
		if err != nil || !handedOff(plan) || calls == 0 || len(h.model.called()) != calls {
			t.Fatalf("request %d: handoff %t, after %d calls: %v", i, handedOff(plan), len(h.model.called()), err)
		}
	}
}

func TestWhatASummaryHasNotSeenStaysInTheTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyHost(t)
		h.Policy.RetainTokens, h.Policy.AlwaysSummarize = 0, true
		h.add(saying("An unseen finding."), user("Go on."))
		h.load(1500)
		e := h.request().Handoff()
		if h.wantSent("An unseen finding."); e.Replaces.Last > e.Checkpoint.Through || len(h.model.called()) != 1 {
			t.Errorf("shadowed %v with a summary through %d, in %d calls", e.Replaces, e.Checkpoint.Through, len(h.model.called()))
		}
	})
}

func TestASummaryOfWithdrawnEventsIsAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyHost(t)
		span := conversation.Span{First: h.log.Head() - 5, Last: h.log.Head()}
		h.commit(conversation.NewEdit(conversation.KindRetraction, span, conversation.Plain(conversation.Content{})))
		h.sent = nil
		h.stepUntil(handedOff)
		if h.wantSent("notes number 2."); h.codes()[0] != "aborted" {
			t.Errorf("attempts: %q", h.codes())
		}
	})
}

func TestCloseAbortsTheSummaryAndCommitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyHost(t)
		h.compactor.Close()
		h.load(16000)
		if _, err := h.fit(t.Context()); !errors.Is(err, context.Canceled) || h.codes()[0] != "aborted" {
			t.Errorf("got %v after attempts %q", err, h.codes())
		}
	})
}

func TestAnOldFailureInTheBackgroundIsNotTheTryThatARequestIsOwed(t *testing.T) {
	for name, need := range map[string]func(*host){
		"a person asks":        func(h *host) { h.Manual = true },
		"there is no fallback": func(h *host) { h.Policy.Fallback = false; h.load(6000) },
	} {
		bubble(t, name, func(t *testing.T) {
			h := newHost(t, 16000)
			h.anticipate, h.model.delay, h.model.script = true, time.Minute, []answer{fails(errors.New("the model is not loaded"))}
			h.stepUntil(func(compact.Plan) bool { return h.compactor.Busy() })
			<-time.After(time.Hour)
			need(h)
			if plan := h.request(); !handedOff(plan) || plan.Failure != nil {
				t.Errorf("handoff %t, failure %v", handedOff(plan), plan.Failure)
			}
		})
	}
}
