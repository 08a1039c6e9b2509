package relay

import "testing"

func TestJudge(t *testing.T) {
	done := Stop{Completed: true, Context: 400}
	for name, c := range map[string]struct {
		change func(*Policy)
		state  State
		end    Stop
		want   bool
	}{
		"under":                 {state: State{Billed: 999}, end: done},
		"at the threshold":      {state: State{Billed: 1000}, end: done, want: true},
		"re-armed":              {state: State{Billed: 2100, Base: 1200}, end: done},
		"past the next":         {state: State{Billed: 2200, Base: 1200}, end: done, want: true},
		"cut off":               {state: State{Billed: 5000}},
		"cut off, yet allowed":  {change: func(p *Policy) { p.OnlyCompletedTurns = false }, state: State{Billed: 5000}, want: true},
		"subagent":              {state: State{Billed: 5000}, end: Stop{Completed: true, Subagent: true}},
		"subagent, yet allowed": {change: func(p *Policy) { p.SummarizeSubagentSessions = true }, state: State{Billed: 5000}, end: Stop{Completed: true, Subagent: true}, want: true},
		"an echo":               {state: State{Billed: 5000}, end: Stop{Completed: true, Echo: true}},
		"context ignores total": {change: func(p *Policy) { p.Metric = MetricContext }, state: State{Billed: 5000}, end: done},
		"context":               {change: func(p *Policy) { p.Metric = MetricContext }, end: Stop{Completed: true, Context: 1000}, want: true},
	} {
		p := DefaultPolicy()
		p.ThresholdTokens = 1000
		if c.change != nil {
			c.change(&p)
		}
		if _, got := p.Judge(c.state, c.end); got != c.want {
			t.Errorf("%s: due = %v, want %v", name, got, c.want)
		}
	}
}

func TestFailuresAreRetriedThenGivenUp(t *testing.T) {
	for limit, want := range map[int]int{1: 1, 3: 3, 0: 50} {
		p := DefaultPolicy()
		p.ThresholdTokens, p.MaxConsecutiveFailures = 1000, limit
		state, passes := State{Billed: 1500}, 0
		for range 50 {
			if crossing, due := p.Judge(state, Stop{Completed: true}); due {
				state, _ = p.Failed(state, crossing)
				passes++
			}
		}
		if passes != want {
			t.Errorf("maxConsecutiveFailures %d: %d passes, want %d", limit, passes, want)
		}
		state.Billed = 2500
		if _, due := p.Judge(state, Stop{Completed: true}); !due {
			t.Errorf("maxConsecutiveFailures %d: the next crossing does not fire", limit)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	p := DefaultPolicy()
	for b.Loop() {
		p.Judge(State{Billed: 50_000_000}, Stop{Completed: true, Context: 30_000})
	}
}
