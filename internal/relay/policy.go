// Package relay passes a long task to a fresh agent. It judges when, and writes
// the continuation prompt; a host starts the agent and stores the State.
package relay

import (
	"fmt"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// What a threshold is compared with.
const (
	// MetricTotal is the tokens billed so far, cache reads and writes included.
	MetricTotal = "total"
	// MetricContext is the size of the latest request.
	MetricContext = "context"
)

// Who hears that the new agent has finished.
const (
	DeliveryParent = "parent"
	DeliveryCaller = "caller"
)

// Spawn is the provider that starts an agent with an empty context.
const Spawn = "spawn"

// LeastThreshold is the lowest threshold that may be set.
const LeastThreshold = 1000

// Policy is the `relay:` settings.
type Policy struct {
	ThresholdTokens           int
	Metric                    string
	OnlyCompletedTurns        bool
	SummarizeSubagentSessions bool
	// MaxConsecutiveFailures gives a crossing up; 0 never does.
	MaxConsecutiveFailures int
	// DryRun has a host log each crossing, and do nothing else.
	DryRun  bool
	Summary SummaryPolicy
	Handoff HandoffPolicy
	// InjectedTags is `clients.injectedTags`, for the ledger.
	InjectedTags clients.Tags
}

// SummaryPolicy bounds the call that writes the brief.
type SummaryPolicy struct {
	// Provider and Model are both empty for the session's latest route.
	Provider, Model                           string
	MaxInputChars, MaxOutputTokens, TimeoutMs int
}

func (p SummaryPolicy) timeout() time.Duration { return time.Duration(p.TimeoutMs) * time.Millisecond }

// HandoffPolicy says how the new agent is started.
type HandoffPolicy struct {
	Provider, Delivery, LabelPrefix string
	// PromptTemplate is empty for the built-in one.
	PromptTemplate string
}

// DefaultPolicy returns the settings that apply when none are given. Its
// threshold almost never fires.
func DefaultPolicy() Policy {
	return Policy{
		ThresholdTokens:        100_000_000,
		Metric:                 MetricTotal,
		OnlyCompletedTurns:     true,
		MaxConsecutiveFailures: 3,
		Summary:                SummaryPolicy{MaxInputChars: 48000, MaxOutputTokens: 4096, TimeoutMs: 120_000},
		Handoff:                HandoffPolicy{Provider: Spawn, Delivery: DeliveryParent, LabelPrefix: "handoff"},
	}
}

// Label names the new agent's session.
func (p Policy) Label(title string) string {
	if p.Handoff.LabelPrefix == "" || title == "" {
		return p.Handoff.LabelPrefix + title
	}
	return p.Handoff.LabelPrefix + ": " + title
}

// NthLabel is like Label, for a host in which a task's successors stand side by side.
func (p Policy) NthLabel(title string, nth int) string {
	if nth > 1 {
		p.Handoff.LabelPrefix = strings.TrimSpace(fmt.Sprint(p.Handoff.LabelPrefix, " ", nth))
	}
	return p.Label(title)
}

// State is what a session's relay must remember across restarts.
type State struct {
	// Billed counts every token of the session's model calls.
	Billed int
	// Base is the usage at which the threshold was last armed.
	Base int
	// Failures counts the failed passes at the present crossing.
	Failures int
	// Due, if not 0, is the reply after which a new agent is to take over.
	Due conversation.Seq
}

// A Stop is what a host knows when a turn ends.
type Stop struct {
	// Completed is unset if the turn was cut off or failed.
	Completed bool
	Subagent  bool
	// Echo is set if the turn only answered an agent that a relay of this session
	// started. Judging it would let one relay set off the next.
	Echo bool
	// Context is the size of the turn's last request.
	Context int
}

// A Crossing is usage that has passed the threshold.
type Crossing struct {
	Metric           string
	Usage, Threshold int
}

// String gives the reason for a relay, as {{reason}} shows it.
func (c Crossing) String() string {
	return fmt.Sprintf("%s tokens reached %d, past the threshold of %d", c.Metric, c.Usage, c.Threshold)
}

// Measure compares a session's usage with its threshold.
func (p Policy) Measure(s State, context int) Crossing {
	c := Crossing{Metric: p.Metric, Usage: s.Billed, Threshold: s.Base + p.ThresholdTokens}
	if p.Metric == MetricContext {
		c.Usage = context
	}
	return c
}

// Judge reports whether a turn's end calls for a relay.
func (p Policy) Judge(s State, end Stop) (Crossing, bool) {
	c := p.Measure(s, end.Context)
	skipped := end.Echo || p.OnlyCompletedTurns && !end.Completed || end.Subagent && !p.SummarizeSubagentSessions
	return c, !skipped && c.Usage >= c.Threshold
}

// Rearmed returns the state once a crossing is settled.
func (s State) Rearmed(c Crossing) State { return State{Billed: s.Billed, Base: c.Usage} }

// Failed returns the state after a failed pass, and whether the crossing is
// given up. If it is not, the next turn's end tries again.
func (p Policy) Failed(s State, c Crossing) (next State, givenUp bool) {
	if s.Failures++; p.MaxConsecutiveFailures > 0 && s.Failures >= p.MaxConsecutiveFailures {
		return s.Rearmed(c), true
	}
	s.Due = 0
	return s, false
}
