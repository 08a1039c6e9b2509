package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// ServeHTTP answers with the counts in Prometheus's text format.
func (c *Counters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	t := c.snapshot()
	requests, handoffs := map[string]any{}, map[string]any{}
	for kind, n := range t.requests {
		requests[fmt.Sprintf("{dialect=%q,outcome=%q}", kind.dialect, kind.outcome)] = n
	}
	for _, outcome := range []HandoffOutcome{Summarised, Trailed, Mechanical, Amended, Abandoned} {
		handoffs[fmt.Sprintf("{outcome=%q}", outcome)] = t.handoffs[outcome]
	}
	only := func(value any) map[string]any { return map[string]any{"": value} }

	var b strings.Builder
	for _, counter := range []struct {
		name, help string
		series     map[string]any // by labels
	}{
		{"requests", "Conversation requests from clients.", requests},
		{"handoffs", "Handoffs that were due or asked for.", handoffs},
		{"relays", "Tasks passed to a fresh agent.", only(t.Relays)},
		{"waits", "Requests held for a summary.", only(t.Waits)},
		{"wait_seconds", "Time that requests were held for a summary.", only(t.Waited.Seconds())},
		{"prompt_tokens", "Prompt tokens, cached ones included.", only(t.Prompt)},
		{"cached_tokens", "Prompt tokens that the server had in its cache.", only(t.Cached)},
		{"output_tokens", "Tokens that the model wrote.", only(t.Output)},
		{"saved_tokens", "Tokens that clients sent and the model was spared.", only(t.Saved)},
	} {
		name := "handoff_" + counter.name + "_total"
		fmt.Fprintf(&b, "# HELP %s %s\n# TYPE %[1]s counter\n", name, counter.help)
		for _, labels := range slices.Sorted(maps.Keys(counter.series)) {
			fmt.Fprintf(&b, "%s%s %v\n", name, labels, counter.series[labels])
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	fmt.Fprint(w, b.String())
}
