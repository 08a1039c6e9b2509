package sidecar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire/dialects"
)

type object = map[string]any

// A bundle stands in for the one in dsh/, with one open session.
type bundle struct {
	*peer
	t     testing.TB
	store *store.Store
	log   logged
	seq   int
	// hangUp ends the sidecar.
	hangUp func()

	mu sync.Mutex
	// answers are for the next summary calls. After them comes a valid summary.
	answers []completeResult
	calls   []completeParams
	// during, if set, runs within each summary call.
	during func(context.Context)
}

// logged is what a sidecar has logged.
type logged struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logged) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logged) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

func newBundle(t testing.TB, r route) *bundle {
	st, err := store.Open(t.Context(), t.TempDir(), dialects.Read)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	})
	return connect(t, st, r)
}

// connect starts another sidecar on a store.
func connect(t testing.TB, st *store.Store, r route) *bundle {
	b := &bundle{t: t, store: st}
	b.peer = newPeer(map[string]method{"complete": handle(b.complete)})
	near, far := net.Pipe()
	conn := jsonrpc2.NewConn(t.Context(), jsonrpc2.NewPlainObjectStream(near), b.peer)
	b.conn.Store(conn)
	var serving sync.WaitGroup
	serving.Go(func() { Serve(t.Context(), far, st, slog.New(slog.NewTextHandler(&b.log, nil))) })
	b.hangUp = func() {
		_ = conn.Close() // the sidecar may have hung up first
		serving.Wait()
	}
	t.Cleanup(b.hangUp)
	ask[none](b, "open", object{"header": object{"id": "s"}})
	ask[none](b, "describe", object{"session": "s", "route": r})
	return b
}

func (b *bundle) complete(ctx context.Context, p completeParams) (completeResult, error) {
	if b.during != nil {
		b.during(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls = append(b.calls, p); len(b.calls) <= len(b.answers) {
		return b.answers[len(b.calls)-1], nil
	}
	return completeResult{Text: fakemodel.ValidSummary, Finish: "stop"}, nil
}

func (b *bundle) summaryCalls() []completeParams {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls
}

func ask[R any](b *bundle, name string, params any) (result R) {
	b.t.Helper()
	if err := b.call(b.t.Context(), name, params, &result); err != nil {
		b.t.Fatalf("%s: %v", name, err)
	}
	return result
}

func message(role, text string) object {
	return object{"role": role, "content": []object{{"type": "text", "text": text}}, "source": object{"kind": role}}
}

// talk feeds n exchanges of about 500 tokens.
func (b *bundle) talk(n int) {
	for range n {
		ask[none](b, "feed", object{"session": "s", "records": []object{
			{"type": "user/message", "seq": b.seq, "data": message("user", fmt.Sprint("Question ", b.seq))},
			{"type": "assistant/message", "seq": b.seq + 3, "data": object{"message": message("assistant", strings.Repeat("word ", 480))}},
		}})
		b.seq += 10
	}
}

func TestHello(t *testing.T) {
	for _, c := range []struct {
		name, params, want string
		code               int64
	}{
		{"another protocol", `{"protocol":99}`, "speaks protocol 99", jsonrpc2.CodeInternalError},
		{"a misspelt key", `{"protocol":1,"settings":{"row":{"maxToken":1}}}`, "row handoff-compaction: compaction.maxToken", codeRefusal},
		{"both tails", `{"protocol":1,"settings":{"row":{"retainTokens":1,"retainRatio":0.1}}}`, "retainRatio", codeRefusal},
		{"a low threshold", `{"protocol":1,"settings":{"relay":{"thresholdTokens":999}}}`, "row auto-summary: relay.thresholdTokens", codeRefusal},
		{"half a route", `{"protocol":1,"settings":{"relay":{"summary":{"provider":"","model":"m"}}}}`, "row auto-summary: relay.summary.", codeRefusal},
		{"a metric", `{"protocol":1,"settings":{"relay":{"metric":"cost"}}}`, "row auto-summary: relay.metric", codeRefusal},
		{"a delivery", `{"protocol":1,"settings":{"relay":{"handoff":{"delivery":"mail"}}}}`, "relay.handoff.delivery", codeRefusal},
		{"a placeholder", `{"protocol":1,"settings":{"relay":{"handoff":{"promptTemplate":"{{task}}"}}}}`, "relay.handoff.promptTemplate", codeRefusal},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := newBundle(t, route{}).call(t.Context(), "hello", jsontext.Value(c.params), new(none))
			if got, ok := errors.AsType[*jsonrpc2.Error](err); !ok || got.Code != c.code || !strings.Contains(got.Message, c.want) {
				t.Errorf("got %v, want code %d and %q", err, c.code, c.want)
			}
		})
	}
}

func TestBudget(t *testing.T) {
	const policy = `"modelPolicies":[{"provider":"p","model":"m","maxTokens":300}]`
	type numbers struct {
		Field, Summary, Tail int
		Overridden           bool
	}
	for _, c := range []struct {
		name, settings string
		want           numbers
	}{
		{"the defaults shrink to the window", `{}`, numbers{16000, 2000, 2000, false}},
		{"a ratio shows as tokens", `{"row":{"retainRatio":0.05}}`, numbers{1200, 2000, 1200, false}},
		{"saved tokens replace a ratio", `{"row":{"retainRatio":0.1},"saved":{"retainTokens":0}}`, numbers{0, 2000, 0, false}},
		{"a wrong saved value is left out", `{"saved":{"maxTokens":"1k","retainTokens":"lots"}}`, numbers{16000, 1024, 2000, false}},
		{"a model policy wins", `{"row":{` + policy + `},"saved":{"maxTokens":900}}`, numbers{16000, 300, 2000, true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			params := object{"settings": jsontext.Value(c.settings), "route": route{Provider: "p", Model: "m", Window: 24000}}
			got := ask[budgetResult](newBundle(t, route{}), "budget", params)
			if diff := cmp.Diff(c.want, numbers{got.Values.RetainTokens, got.Summary, got.Tail, got.Overridden}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestARestartKeepsWhatRequestsShowed(t *testing.T) {
	r := route{Model: "m", Window: 12000, OutputCap: 8000}
	begin := func(b *bundle, id string) (outputCap int) {
		ask[none](b, "open", object{"header": object{"id": id}})
		ask[none](b, "describe", object{"session": id, "route": r, "system": strings.Repeat("word ", 9000)})
		return ask[fitResult](b, "fit", object{"session": id, "records": []object{{"type": "user/message", "seq": 0, "data": message("user", "Go.")}}}).OutputCap
	}
	before := newBundle(t, r)
	guessed := begin(before, "first")
	ask[none](before, "replied", object{"session": "first", "usage": usage{Input: 9000}})
	counted := begin(before, "second")
	before.hangUp()

	after := connect(t, before.store, r)
	if got := ask[budgetResult](after, "budget", object{"route": r}).Fixed; got < 8900 || got > 9000 {
		t.Errorf("the card takes %d tokens as fixed, want nearly 9000", got)
	}
	if got := begin(after, "third"); got != counted || got <= guessed {
		t.Errorf("a first request's output cap is %d; it was %d before any count, and %d after one", got, guessed, counted)
	}
}

func TestSummaryFaults(t *testing.T) {
	failed := func(code string) completeResult { return completeResult{Finish: "error", Failure: failure{Code: code}} }
	for _, c := range []struct {
		name        string
		first       completeResult
		calls       int
		effort, why string
	}{
		{"a cap stop turns thinking off", completeResult{Finish: "max-tokens"}, 2, "off", ""},
		{"a tool call", completeResult{Text: fakemodel.ValidSummary, Finish: "tool-calls", Blocks: []string{"tool-call"}}, 2, "", ""},
		{"a torn stream", completeResult{Text: fakemodel.ValidSummary}, 2, "", ""},
		{"a rate limit", failed("RATE_LIMIT"), 2, "", ""},
		{"a bad key", failed("AUTH"), 1, "", "AUTH (refused)"},
		{"an abort", completeResult{Finish: "aborted"}, 1, "", "aborted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBundle(t, route{Window: 16000, Effort: "high", Efforts: []string{"off", "high"}})
				b.answers = []completeResult{c.first}
				b.talk(6)
				got := ask[fitResult](b, "fit", object{"session": "s", "manual": true})
				calls := b.summaryCalls()
				if len(calls) != c.calls || calls[len(calls)-1].Effort != c.effort || !strings.Contains(got.Failure, c.why) || (len(got.Edits) == 1) != (c.why == "") {
					t.Errorf("%d calls, the last with effort %q; failure %q, %d edits", len(calls), calls[len(calls)-1].Effort, got.Failure, len(got.Edits))
				}
			})
		})
	}
}

func TestBackgroundSummaryTakesItsTurn(t *testing.T) {
	for url, beside := range map[string]int{"http://127.0.0.1:8080": 0, "": 1} {
		synctest.Test(t, func(t *testing.T) {
			b := newBundle(t, route{Window: 8000, URL: &url})
			b.talk(8)
			early := object{"row": object{"thresholdRatio": 0.5}}
			turn := ask[ticket](b, "turn", turnParams{&url}) // another session's
			ask[none](b, "replied", object{"session": "s", "settings": early})
			synctest.Wait()
			if n := len(b.summaryCalls()); n != beside {
				t.Errorf("server %q: %d summary calls beside a turn, want %d", url, n, beside)
			}
			ask[none](b, "endTurn", turn)
			synctest.Wait()
			before := len(b.summaryCalls())
			got := ask[fitResult](b, "fit", object{"session": "s", "settings": early, "pending": []object{message("user", strings.Repeat("word ", 300))}})
			if before != 1 || len(b.summaryCalls()) != 1 || len(got.Edits) != 1 || got.Edits[0].Start != 0 {
				t.Errorf("server %q: %d summaries ahead of the step, %d in all, %d edits", url, before, len(b.summaryCalls()), len(got.Edits))
			}
		})
	}
}

func TestOverflowRetriesAreBounded(t *testing.T) {
	b := newBundle(t, route{Window: 1 << 20})
	b.talk(20)
	ask[fitResult](b, "fit", object{"session": "s"})
	after := func(f failure) fitResult { return ask[fitResult](b, "fit", object{"session": "s", "failure": f}) }
	overflow := failure{Message: "This model's maximum context length is 8192 tokens."}
	if got := after(failure{Code: "SERVER"}); got.Retry {
		t.Error("another kind of failure was retried")
	}
	if got := after(overflow); !got.Retry || len(got.Edits) == 0 {
		t.Errorf("the first overflow gave %+v", got)
	}
	if got := after(overflow); got.Retry {
		t.Error("the second overflow was retried")
	}
}

func TestManualRepairsABlankCheckpoint(t *testing.T) {
	for name, answers := range map[string][]completeResult{"with a summary": nil, "without": {{Finish: "stop"}, {Finish: "stop"}}} {
		t.Run(name, func(t *testing.T) {
			b := newBundle(t, route{Window: 16000})
			b.answers = answers
			b.talk(2)
			checkpoint := message("user", "## Objective\n(none)")
			checkpoint["source"] = object{"kind": "plugin", "plugin": "compact"}
			got := ask[fitResult](b, "fit", object{"session": "s", "manual": true, "records": []object{
				{"type": "user/message", "seq": 30, "data": checkpoint, "surfaceOp": object{"op": "replace", "start": 0, "end": 13}},
			}})
			if len(got.Edits) != 1 || got.Edits[0].Start != 30 || got.Edits[0].End != 30 || !strings.Contains(got.Edits[0].Text, "Question 0") {
				t.Errorf("got %+v", got)
			}
		})
	}
}
