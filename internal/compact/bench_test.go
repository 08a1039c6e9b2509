package compact_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// work adds the nth exchange of a generated session, of about size tokens.
func (h *host) work(n, size int) {
	id, file := fmt.Sprint("c", n), fmt.Sprintf("/repo/pkg%d/file%d.go", n%40, n%300)
	call := conversation.Call{ID: id, Name: "bash", Arguments: fmt.Sprintf(`{"command":"go vet %s"}`, file)}
	if n%2 == 0 {
		call.Name, call.Arguments = "edit", fmt.Sprintf(`{"path":%q,"text":%q}`, file, prose(size/2))
		size /= 2
	}
	h.add(conversation.Content{Role: conversation.Assistant, Text: "Next, " + file, Calls: []conversation.Call{call}}, result(id, prose(size)))
	if n%8 == 0 {
		h.add(saying("Done."), user(fmt.Sprintf("Good. Now look at table %d. %s", n, prose(n%60))))
	}
}

// coldPlans plans a handoff with a new Compactor each time.
func coldPlans(b *testing.B, h *host) {
	in := h.input()
	for b.Loop() {
		c := compact.New(b.Context(), func(compact.Attempt) {})
		if plan, err := c.Fit(b.Context(), in); err != nil || len(plan.Edits) == 0 {
			b.Fatalf("nothing planned: %v", err)
		}
		c.Close()
	}
	b.ReportMetric(float64(in.Estimate()), "tokens")
}

// An instantModel costs nothing, so that only the engine is measured.
type instantModel struct{}

func (instantModel) Route(context.Context) compact.Route { return compact.Route{} }

func (instantModel) Complete(_ context.Context, call compact.Call) (compact.Reply, error) {
	return says(summary("Under way.") + "## Files\n- /repo/pkg1/file1.go: vetted\n## Constraints\n- Find why the nightly export drops rows.\n")(call)
}

func BenchmarkColdHandoff(b *testing.B) {
	for _, window := range []int{8192, 131072} {
		for _, model := range []compact.Model{nil, instantModel{}} {
			b.Run(fmt.Sprintf("window=%d/model=%t", window, model != nil), func(b *testing.B) {
				h := newHost(b, window)
				h.Model = model
				for n := range 356 {
					h.work(n, 1340)
				}
				coldPlans(b, h)
			})
		}
	}
}

// BenchmarkTurn times a turn with its share of the handoffs, in rounds of a
// hundred turns that each start from the same point of a session.
func BenchmarkTurn(b *testing.B) {
	for _, handoffs := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint("handoffs=", handoffs), func(b *testing.B) {
			h := newHost(b, 8192)
			h.Model = instantModel{}
			in, n := h.input(), 0
			standing := in.Standing
			turn := func() {
				n++
				h.work(n, 400)
				in.Snapshot = h.log.Snapshot()
				in.Standing = standing
				plan, err := h.compactor.Fit(b.Context(), in)
				if err != nil {
					b.Fatal(err)
				}
				if h.commit(plan.Edits...); handedOff(plan) {
					h.handoffs++
				}
			}
			for h.handoffs < handoffs {
				turn()
			}
			events, first := h.log.Events(), n
			for b.Loop() {
				if turn(); n > first+100 {
					b.StopTimer()
					h.log, n = *conversation.NewLog(events), first
					for reached := h.handoffs; h.handoffs == reached; { // the ledger is read anew
						turn()
					}
					b.StartTimer()
				}
			}
		})
	}
}

// BenchmarkHandoff times the requests that hand off, at 32k, in a session that
// reads and edits files.
func BenchmarkHandoff(b *testing.B) {
	for _, handoffs := range []int{10, 1000} {
		b.Run(fmt.Sprint("handoffs=", handoffs), func(b *testing.B) {
			h, f := newHost(b, 32768), newFile(99)
			in := compact.Input{Policy: h.Policy, Window: h.Window, Model: instantModel{}}
			var took time.Duration
			next := func() {
				for n := int(h.log.Head()); ; n++ {
					id, path := fmt.Sprint("r", h.log.Head()), fmt.Sprintf("/repo/file%d.go", n%30)
					f.change(n%len(f), fmt.Sprint("someName", n))
					read := conversation.Call{ID: id, Name: "Read", Arguments: fmt.Sprintf(`{"file_path":%q}`, path)}
					old, now := f.listing(0, len(f)), fmt.Sprintf(`{"file_path":%q,"old_string":%q,"new_string":"x"}`, path, f[7])
					h.add(conversation.Content{Role: conversation.Assistant, Calls: []conversation.Call{read, {ID: id + "e", Name: "Edit", Arguments: now}}},
						result(id, old), result(id+"e", "ok"))
					h.work(n, 400)
					in.Snapshot = h.log.Snapshot()
					began := time.Now()
					plan, err := h.compactor.Fit(b.Context(), in)
					if err != nil {
						b.Fatal(err)
					}
					if h.commit(plan.Edits...); handedOff(plan) {
						took += time.Since(began)
						return
					}
				}
			}
			for range handoffs {
				next()
			}
			took = 0
			for b.Loop() {
				next()
			}
			b.ReportMetric(float64(took.Nanoseconds())/float64(b.N), "ns/op")
		})
	}
}

func BenchmarkExtremes(b *testing.B) {
	unclosed := strings.Repeat("<system-reminder>\n", 60<<20/18)
	b.Run("read unclosed tags", func(b *testing.B) {
		for b.Loop() {
			conversation.Plain(user(unclosed))
		}
	})
	many := func(contents func(text string) []conversation.Content) func(*host) {
		return func(h *host) {
			for i := range 50_000 {
				h.add(contents(fmt.Sprint("Look at table ", i))...)
			}
			h.add(user("Go on."))
		}
	}
	for _, tt := range []struct {
		name string
		fill func(*host)
	}{
		{"unclosed tags", func(h *host) { h.add(user(unclosed), saying("Yes."), user("Go on.")) }},
		{"user messages", many(func(s string) []conversation.Content { return []conversation.Content{user(s), saying("Yes.")} })},
		{"unanswered user messages", many(func(s string) []conversation.Content { return []conversation.Content{user(s)} })},
		{"reminders", many(func(s string) []conversation.Content {
			return []conversation.Content{user("<system-reminder>" + s + "</system-reminder>")}
		})},
		{"parallel calls", func(h *host) { h.parallel(10_000, 100) }},
		{"a result full of ids", func(h *host) {
			var ids strings.Builder
			for i := 0; ids.Len() < 4<<20; i++ {
				fmt.Fprintf(&ids, "row_%d\n", i)
			}
			h.add(calling("ids"), result("ids", ids.String()))
			h.load(40_000)
		}},
	} {
		b.Run(tt.name, func(b *testing.B) {
			h := newHost(b, 32768)
			h.Model = instantModel{}
			tt.fill(h)
			coldPlans(b, h)
		})
	}
}
