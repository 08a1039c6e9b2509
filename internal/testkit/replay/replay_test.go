package replay

import (
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// shortMessage is the most bytes that a user's message has to count as short.
const shortMessage = 500

// writeCost is how many prefilled tokens take as long as one that is generated.
const writeCost = 20

// A tally adds up the replays at one window.
type tally struct {
	conversations, finished, overflows, handoffs int
	// short counts the user's short messages, and verbatim those of them that
	// the last request still held.
	short, verbatim              int
	summaryPrompt, summaryCached int
	prefilled, tokens            int
	continuity
	summaries int
	// work is the server's, and unlimited what it would be with no window.
	work, unlimited int
}

func BenchmarkReplay(b *testing.B) {
	for _, k := range []int{8, 16, 32} {
		b.Run(fmt.Sprint(k, "k"), func(b *testing.B) {
			var sum tally
			for b.Loop() {
				sum = replayFolder(b, k<<10)
			}
			b.ReportMetric(float64(sum.conversations), "conversations")
			b.ReportMetric(float64(sum.finished), "finished")
			b.ReportMetric(float64(sum.overflows), "overflows")
			b.ReportMetric(float64(sum.handoffs), "handoffs")
			ratio := func(part, whole int, unit string) {
				if whole > 0 {
					b.ReportMetric(float64(part)/float64(whole), unit)
				}
			}
			ratio(100*sum.verbatim, sum.short, "%short-messages-verbatim")
			ratio(100*sum.summaryCached, sum.summaryPrompt, "%summary-prompts-cached")
			for unit, r := range map[string]rate{"edits": sum.edits, "names": sum.names, "whole-steps": sum.steps, "plans": sum.plans, "answered": sum.answers} {
				ratio(100*r.kept, r.needed, "%"+unit)
			}
			b.ReportMetric(float64(sum.summaries), "summaries")
			ratio(sum.work, sum.unlimited, "work")
			ratio(sum.prefilled, sum.tokens, "prefilled/token")
		})
	}
}

func TestExampleFinishesInASmallWindow(t *testing.T) {
	t.Setenv("HANDOFF_REPLAY", "")
	sum := replayFolder(t, 8<<10)
	if sum.finished != sum.conversations || sum.overflows > 0 || sum.handoffs < 2 || sum.short == 0 || sum.verbatim != sum.short || sum.summaries >= sum.handoffs {
		t.Errorf("got %+v", sum)
	}
}

func replayFolder(tb testing.TB, window int) (sum tally) {
	for _, path := range paths(tb) {
		sum.conversations++
		if err := sum.replay(tb, read(tb, path), window); err != nil {
			tb.Logf("%s: %v", path, err)
		} else {
			sum.finished++
		}
	}
	return sum
}

// replay sends each request that the agent once sent. The model gives the recorded replies.
func (sum *tally) replay(tb testing.TB, c *importer.Conversation, window int) error {
	var recorded atomic.Pointer[conversation.Message]
	model := fakemodel.New(fakemodel.Options{Window: window, Summary: summaryOf, Turn: func(*fakemodel.Request) fakemodel.Reply { return replyOf(recorded.Load()) }})
	url, st, stop := serve(tb, model)
	defer stop()

	client := &fakemodel.Client{URL: url, Dialect: fakemodel.Dialect(c.Dialect.Name()), Stream: c.Request.Stream}
	var history, asked []*conversation.Message
	var last fakemodel.Call
	transcript := conversation.NewLog(c.Events).Transcript()
	needs := needsOf(transcript)
	for i, e := range transcript {
		size := fakemodel.Tokens(e.Reasoning + e.FullText())
		if e.Role == conversation.Assistant && len(history) > 0 && history[len(history)-1].Role != conversation.Assistant {
			recorded.Store(e.Message)
			_, err := client.Post(tb.Context(), c.Dialect.Encode(c.Request, wire.Outgoing{Messages: history}).String())
			if asked, last = history, sum.count(model.TakeCalls()); err != nil {
				return fmt.Errorf("message %d: %w", len(history), err)
			}
			sum.score(needs[i], last.Render())
			sum.work, sum.unlimited = sum.work+writeCost*size, sum.unlimited+writeCost*size
		}
		history = append(history, e.Message)
		sum.tokens, sum.unlimited = sum.tokens+size, sum.unlimited+size
	}
	for _, m := range asked {
		if m.Words != "" && len(m.Words) <= shortMessage {
			sum.short++
			if strings.Contains(letters(last.Render()), letters(m.Words)) {
				sum.verbatim++
			}
		}
	}
	handoffs, err := st.Handoffs(tb.Context())
	for _, n := range handoffs {
		sum.handoffs += n
	}
	return err
}

// count adds calls to the tally, and returns the last turn among them.
func (sum *tally) count(calls []fakemodel.Call) (turn fakemodel.Call) {
	for _, call := range calls {
		sum.prefilled, sum.work = sum.prefilled+call.Prompt-call.Cached, sum.work+call.Prompt-call.Cached
		if call.Overflow {
			sum.overflows++
		}
		if call.Summary {
			sum.summaries, sum.work = sum.summaries+1, sum.work+writeCost*fakemodel.Tokens(summaryOf(call.Request).Text)
			sum.summaryPrompt, sum.summaryCached = sum.summaryPrompt+call.Prompt, sum.summaryCached+call.Cached
		} else {
			turn = call
		}
	}
	return turn
}

// summaryOf returns a summary without facts that takes half of its output cap.
func summaryOf(r *fakemodel.Request) fakemodel.Reply {
	text := fakemodel.ValidSummary
	for n := 0; 2*fakemodel.Tokens(text) < r.Cap; n++ {
		text += fmt.Sprintf("- After that, take the step which follows step number %d of the work.\n", n)
	}
	return fakemodel.Reply{Text: text}
}

func replyOf(m *conversation.Message) fakemodel.Reply {
	reply := fakemodel.Reply{Text: m.Text, Thinking: m.Reasoning}
	for _, call := range m.Calls {
		reply.Calls = append(reply.Calls, fakemodel.ToolCall(call))
	}
	return reply
}

// serve puts a gateway with the default settings before a model.
func serve(tb testing.TB, model *fakemodel.Server) (url string, st *store.Store, stop func()) {
	upstream, cfg, log := httptest.NewServer(model), config.Default(), slog.New(slog.DiscardHandler)
	cfg.SetUpstream(upstream.URL)
	routes, err := route.NewTable(cfg, 0, log)
	check(tb, err)
	st, err = store.Open(tb.Context(), tb.TempDir(), dialects.Read)
	check(tb, err)
	g := gateway.New(gateway.Options{Config: func() *config.Config { return cfg }, Routes: routes, Store: st, Log: log})
	front := httptest.NewServer(g)
	return front.URL, st, func() {
		front.Close()
		g.Close()
		routes.Close()
		upstream.Close()
		check(tb, st.Close())
	}
}
