package gateway

import (
	"net/http"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func inEachFlavour(t *testing.T, test func(*testing.T, fake.Dialect, fake.Flavour)) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for f := range fake.Opaque + 1 {
			t.Run(f.String(), func(t *testing.T) { test(t, d, f) })
		}
	})
}

// A setting, or a famous name, must not raise the window that is served.
func TestServedWindowIsFoundOrLearnt(t *testing.T) {
	inEachFlavour(t, func(t *testing.T, d fake.Dialect, f fake.Flavour) {
		settings, overflows := "upstreams: {default: {models: {gpt-4.1: {window: 1000000}}}}", 0
		if f == fake.Opaque {
			settings, overflows = "", 1
		}
		r := newRig(t, d, fake.Options{Flavour: f, Model: "gpt-4.1"}, settings)
		c := r.client()
		c.Model = "gpt-4.1"
		c.work(20)
		r.checkCalls(overflows)
		c.checkExport()
	})
}

// Each flavour shows the overflow in its own way: with an exact count, a lower
// bound, an error in the stream, silent truncation or an empty reply.
func TestWindowShrinksOnReload(t *testing.T) {
	inEachFlavour(t, func(t *testing.T, d fake.Dialect, f fake.Flavour) {
		r := newRig(t, d, fake.Options{Flavour: f, Window: 32 << 10}, "")
		c := r.client()
		c.Stream = f != fake.Ollama // a truncated prompt shows only once its reply has been streamed
		c.work(14)
		r.model.Reload(func(o *fake.Options) { o.Window = 8 << 10 })
		if c.work(1); r.lastTurn().Overflow || c.History[len(c.History)-1].Text == "" {
			t.Errorf("the client got the answer to a prompt that overflowed\n%s", &r.log)
		}
		c.work(6)
		r.checkCalls(2)
		c.checkExport()
	})
}

func TestStreamedTruncationIsMendedAtTheNextTurn(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.Ollama, Window: 32 << 10}, "")
		c := r.client()
		c.work(14)
		r.model.Reload(func(o *fake.Options) { o.Window = 8 << 10 })
		c.work(8)
		r.checkCalls(1)
		c.checkExport()
	})
}

func TestPromptThatWasCutInHalfIsSentAgainSmaller(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.Ollama}, "")
		c := r.client()
		c.Stream = false
		for c.work(1); r.lastTurn().Prompt < 5000; {
			c.work(1)
		}
		r.model.Reload(func(o *fake.Options) { o.Density = 1.5 })
		c.work(1)
		equal(t, "the answered prompt overflowed", r.lastTurn().Overflow, false)
		r.checkCalls(1)
	})
}

func TestOverflowRetriesCanBeTurnedOff(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.Opaque}, "compaction: {maxOverflowRetries: 0}")
		c := r.client()
		c.send()
		c.grow(14)
		c.fails(http.StatusBadRequest, "exceeds the context window")
		equal(t, "turns", len(r.turns()), 2)
	})
}

func TestHistoryThatArrivesTooLongIsFolded(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Alternate: true}, "")
		c := r.client()
		c.grow(40)
		c.send()
		r.sees("The last result.", true)
		r.sees(firstPrompt, true)
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestInflatedUsageStartsNoHandoff(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(5)
		r.script(fake.Reply{Text: "Billed twice.", Prompt: r.lastTurn().Prompt * 2})
		c.Answer("short")
		c.send()
		c.URL = r.serve() // nor after a restart
		c.work(1)
		equal(t, "summaries", len(r.summaries()), 0)
	})
}

// One model can count two conversations very differently, by their language.
func TestOneSessionsCountsDoNotMisleadAnother(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 12 << 10}, "")
		sparse, dense := r.client(), r.client()
		dense.History[0].Text = "Another task."
		for range 11 {
			r.model.Reload(func(o *fake.Options) { o.Density = 0.8 })
			sparse.work(1)
			r.model.Reload(func(o *fake.Options) { o.Density = 1.7 })
			dense.work(1)
		}
		r.checkCalls(0)
		if strings.Contains(r.log.String(), "far fewer tokens") {
			t.Error("a truncation was suspected")
		}
	})
}

func TestFullSharedCacheIsNotTakenForAnOverflow(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(4)
		r.script(fake.Reply{Status: http.StatusInternalServerError, Text: "Context size has been exceeded."})
		c.work(2)
		equal(t, "summaries", len(r.summaries()), 0)
	})
}

func TestTheSameErrorTwiceNearTheWindowIsAnOverflow(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "compaction: {thresholdRatio: 1}")
		c := r.client()
		for c.send(); r.lastTurn().Prompt < 5800; {
			c.Say(prose(len(c.History), 150))
			c.send()
		}
		exceeded := fake.Reply{Status: http.StatusInternalServerError, Text: "Context size has been exceeded."}
		r.script(exceeded, exceeded)
		c.ask("Go on.")
		equal(t, "handoffs", len(c.handoffs()), 1)
		c.checkExport()
	})
}
