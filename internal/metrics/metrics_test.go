package metrics

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func count(c *Counters) {
	c.Request("messages", Refused)
	c.Request("chat", Answered)
	c.Request("chat", Answered)
	c.Handoff(Summarised)
	c.Handoff(Abandoned)
	c.Handoff(Amended)
	c.Relay()
	c.Wait(1500 * time.Millisecond)
	c.Usage(100, 80, 5)
	c.Usage(-1, -1, -1)
	c.Saved(900)
	c.Saved(-40)
}

func TestTotals(t *testing.T) {
	for c, want := range map[*Counters]Totals{
		nil: {},
		{}:  {Requests: 3, Handoffs: 2, Relays: 1, Waits: 1, Waited: 1500 * time.Millisecond, Prompt: 100, Cached: 80, Output: 5, Saved: 900},
	} {
		count(c)
		if diff := cmp.Diff(want, c.Totals()); diff != "" {
			t.Errorf("totals (-want +got):\n%s", diff)
		}
	}
}

func TestPrometheusFormat(t *testing.T) {
	var c Counters
	count(&c)
	w := httptest.NewRecorder()
	c.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	got := slices.DeleteFunc(slices.Collect(strings.Lines(w.Body.String())), func(line string) bool { return line[0] == '#' })
	const want = `handoff_requests_total{dialect="chat",outcome="answered"} 2
handoff_requests_total{dialect="messages",outcome="refused"} 1
handoff_handoffs_total{outcome="abandoned"} 1
handoff_handoffs_total{outcome="amended"} 1
handoff_handoffs_total{outcome="mechanical"} 0
handoff_handoffs_total{outcome="summarised"} 1
handoff_handoffs_total{outcome="trail"} 0
handoff_relays_total 1
handoff_waits_total 1
handoff_wait_seconds_total 1.5
handoff_prompt_tokens_total 100
handoff_cached_tokens_total 80
handoff_output_tokens_total 5
handoff_saved_tokens_total 900
`
	if diff := cmp.Diff(want, strings.Join(got, "")); diff != "" {
		t.Errorf("samples (-want +got):\n%s", diff)
	}
}
