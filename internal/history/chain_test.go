package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/search/lookup"
)

// chain stores n sessions, each a fork of the one before, and returns the last.
// Each answers a call that it inherited, and makes an edit and a call of its own.
func (f *fixture) chain(n int) (last string) {
	f.start("0", user("The role is ocelot."), reply("", call("c0", "bash", "{}")))
	for i := 1; i < n; i++ {
		at := seq(3*i - 1)
		f.fork(fmt.Sprint(i), fmt.Sprint(i-1), at,
			result(fmt.Sprint("c", i-1), "The tile is sound."),
			edit(conversation.KindRetraction, at+1, at+1, ""),
			reply("", call(fmt.Sprint("c", i), "bash", "{}")))
	}
	return fmt.Sprint(n - 1)
}

// retries stores n sessions, each a fork of the one before, that answer the same call.
func (f *fixture) retries(n int) (last string) {
	f.start("0", user("The role is ocelot."), reply("", call("c", "bash", "{}")))
	for i := 1; i < n; i++ {
		f.fork(fmt.Sprint(i), fmt.Sprint(i-1), 2, result("c", "The tile is sound."))
	}
	return fmt.Sprint(n - 1)
}

// chainWork returns, by name, what must not be quadratic in the length of a chain.
func (f *fixture) chainWork(last string) map[string]func() {
	tool := func(session, name, arguments string) func() {
		return func() { f.run(session, name, arguments) }
	}
	check := func(_ any, err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	return map[string]func(){
		"index": func() {
			check(nil, f.store.Rest())
			check(nil, os.RemoveAll(filepath.Join(f.dir, "index.db")))
			check(nil, f.store.CatchUp(f.Context()))
		},
		"search":              tool(last, lookup.EventSearch, `{"query":"ocelot tile"}`),
		"search-by-surface":   tool(last, lookup.EventSearch, `{"query":"tile","surfaces":["shadowed"]}`),
		"sessions":            tool("", lookup.SessionSearch, `{"query":"ocelot tile"}`),
		"sessions-by-surface": tool("", lookup.SessionSearch, `{"query":"tile","event_surfaces":["shadowed"]}`),
		"read":                tool(last, lookup.EventRead, `{"seq":1,"after":5}`),
		"trace":               tool(last, lookup.EventTrace, `{"seq":2}`),
		"family":              tool(last, lookup.SessionTrace, `{}`),
		"log":                 func() { check(f.store.Events(f.Context(), last)) },
		"surface":             func() { check(f.store.SurfacePage(f.Context(), last, 1, 100_000)) },
	}
}

var chains = map[string]func(*fixture, int) string{"steps": (*fixture).chain, "retries": (*fixture).retries}

// Every query allocates, so allocations count the work without a clock.
func TestWorkIsLinearInAChainOfForks(t *testing.T) {
	for shape, build := range chains {
		short, long := newFixture(t), newFixture(t)
		onShort, onLong := short.chainWork(build(short, 40)), long.chainWork(build(long, 160))
		for name := range onShort {
			if few, many := testing.AllocsPerRun(1, onShort[name]), testing.AllocsPerRun(1, onLong[name]); many > 5*few {
				t.Errorf("%s, %s: %.0f allocations, and %.0f with four times the forks", shape, name, few, many)
			}
		}
	}
}

func TestAnInheritedEventIsFoundInAForkThatHasIt(t *testing.T) {
	f := newFixture(t)
	f.start("root", users("heron", "ocelot", "walrus")...)
	f.fork("middle", "root", 2, edit(conversation.KindHandoff, 1, 2, "summary"))
	f.fork("late", "middle", 3)
	f.fork("early", "middle", 1)
	s := history.Search{Query: "ocelot walrus"}
	s.Sessions = []string{"early", "late"}
	hits, err := f.Search(t.Context(), s)
	if err != nil || len(hits) != 1 || hits[0].Session != "late" || hits[0].Visibility != conversation.Shadowed {
		t.Errorf("found %v, %v; want seq 2, shadowed, in late", hits, err)
	}
}

func BenchmarkChain(b *testing.B) {
	for _, forks := range []int{500, 2000} {
		f := newFixture(b)
		for name, work := range f.chainWork(f.chain(forks)) {
			b.Run(fmt.Sprintf("%s/forks=%d", name, forks), func(b *testing.B) {
				work() // brings the index up to date
				for b.Loop() {
					work()
				}
			})
		}
	}
}
