package replay

import (
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// BenchmarkPlan times a first handoff over the whole of the largest
// conversation: the cut, the ledger and the rendering, with no model.
func BenchmarkPlan(b *testing.B) {
	var largest compact.Input
	for _, path := range paths(b) {
		c := read(b, path)
		log := conversation.NewLog(c.Events)
		in := compact.Input{Snapshot: log.Snapshot(), Policy: compact.DefaultPolicy()}
		if in.Standing = conversation.StandingIn(log.Transcript()); in.Estimate() > largest.Estimate() {
			largest = in
		}
	}
	largest.Window, largest.Manual = 32<<10, true
	for b.Loop() {
		compactor := compact.New(b.Context(), func(compact.Attempt) {})
		plan, err := compactor.Fit(b.Context(), largest)
		compactor.Close()
		if err != nil || plan.Handoff() == nil {
			b.Fatalf("no handoff was planned: %v", err)
		}
	}
	b.ReportMetric(float64(largest.Estimate()), "tokens")
}
