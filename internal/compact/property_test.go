package compact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// The host and its model check that each request fits, is well paired and,
// unless there was a handoff, extends the one before.
func TestRandomConversations(t *testing.T) {
	for seed := range uint64(30) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			h := randomHost(t, r)
			for range 60 {
				calls := len(h.model.called())
				checkPlan(h, h.request())
				// Each pass may replay, then fold in three chunks, each tried six times.
				if n := len(h.model.called()) - calls; n > (h.Policy.CompactionRetries+2)*4*6 {
					t.Fatalf("%d calls for one request", n)
				}
				if r.IntN(5) == 0 {
					if retry := h.request(); handedOff(retry) && handedOff(h.request()) {
						t.Fatal("the same request is compacted again and again")
					}
				}
				randomTurn(h, r)
			}
		})
	}
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func randomHost(t *testing.T, r *rand.Rand) *host {
	h := newHost(t, pick(r, 4096, 4096, 8192, 8192, 16384, 32768, 131072))
	h.Policy.ThresholdRatio = pick(r, 0.5, 0.8, 0.8, 1)
	h.Policy.FitToWindow = r.IntN(4) > 0
	h.Policy.RetainTokens = pick(r, 0, 1000, 16000)
	h.Policy.MaxTokens = pick(r, 300, 8192)
	h.Policy.CompactionRetries, h.Policy.AlwaysSummarize = r.IntN(3), r.IntN(4) == 0
	h.Thinking, h.Readable, h.Exclusive, h.anticipate = r.IntN(3) == 0, r.IntN(2) == 0, r.IntN(2) == 0, r.IntN(2) == 0
	h.OutputCap = pick(r, 0, 256, 32000)
	h.model.density, h.model.delay = pick(r, 75, 100, 130), pick(r, 0, time.Minute)
	h.Tools = 200 + r.IntN(h.Window/4)
	h.model.tools = h.Tools * h.model.density / 100
	h.model.route.Separate = r.IntN(5) == 0
	trouble := pick(r, 0, 30, 100)
	for range 400 {
		respond := pick(r, rambles, says(summary("All is well.")))
		if r.IntN(100) < trouble {
			respond = pick(r, misdeeds...).answer
		}
		h.model.script = append(h.model.script, respond)
	}
	return h
}

func randomText(r *rand.Rand, window int) string {
	n := 1 + r.IntN(window/pick(r, 200, 200, 200, 40, 40, 40, 40, 10, 10, 1))
	if r.IntN(5) == 0 {
		return strings.Repeat("导出任务丢失了一些行\n", n/9+1)
	}
	return prose(n)
}

func randomTurn(h *host, r *rand.Rand) {
	reply := saying(prose(1 + r.IntN(60)))
	if r.IntN(4) == 0 {
		reply.Reasoning = randomText(r, h.Window/2)
	}
	for i := range pick(r, 0, 0, 1, 1, 1, 1, 2, 5) {
		arguments, _ := json.Marshal(map[string]any{"path": fmt.Sprintf("export/f%d.go", r.IntN(300)), "lines": []string{randomText(r, h.Window/2)}})
		reply.Calls = append(reply.Calls, conversation.Call{ID: fmt.Sprint(h.log.Head(), "_", i), Name: "write", Arguments: string(arguments)})
	}
	h.reply(reply)
	<-time.After(pick(r, time.Second, time.Hour))
	interrupted := r.IntN(15) == 0
	for _, call := range reply.Calls {
		if !interrupted {
			h.add(result(call.ID, randomText(r, h.Window)))
		}
	}
	if len(reply.Calls) == 0 || interrupted {
		c := user(randomText(r, h.Window))
		c.Images = pick(r, 0, 0, 0, 0, 0, 1)
		h.add(c)
	}
}

func checkPlan(h *host, plan compact.Plan) {
	h.t.Helper()
	h.wantSent(firstPrompt)
	for _, e := range plan.Edits {
		for _, call := range e.Calls {
			if !json.Valid([]byte(call.Arguments)) {
				h.t.Fatalf("excerpted arguments are not JSON: %s", call.Arguments)
			}
		}
	}
	if !handedOff(plan) {
		return
	}
	if plan.After >= plan.Before {
		h.t.Fatalf("a handoff turned %d tokens into %d", plan.Before, plan.After)
	}
	// The user's unanswered words may take more, and no excerpt is shorter than its note.
	surface, exempt := h.log.Snapshot().Surface, 0
	for i, e := range surface[1:] {
		if e.Role == conversation.User && 1+i >= surface.Unanswered() {
			exempt += e.Tokens * plan.After / h.input().Estimate()
		} else if e.Kind == conversation.KindExcerpt {
			exempt += 60 * max(1, len(e.Calls))
		}
	}
	b := plan.Budget
	if got := plan.After - b.Fixed - exempt; b.Fixed+got >= b.Trigger {
		h.t.Fatalf("after a handoff of %d the surface takes %d tokens: %v", plan.Handoff().Tokens, got, b)
	}
}
