package gateway

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/metrics"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestCountingAnswersForTheCompactedRequest(t *testing.T) {
	t.Parallel()
	for d, path := range map[fake.Dialect]string{fake.Messages: "/count_tokens", fake.Responses: "/input_tokens"} {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		count := func() int {
			request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+d.Path()+path, strings.NewReader(c.Body())))
			request.Header.Set("Authorization", "Bearer "+apiKey)
			resp, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			var answer struct {
				InputTokens int `json:"input_tokens"`
			}
			if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
				t.Fatal(err)
			}
			return answer.InputTokens
		}
		if size := count(); size == 0 || r.sessionCount() > 0 {
			t.Errorf("%s: counted %d, and made %d sessions", d, size, r.sessionCount())
		}
		c.workUntilHandoff()
		c.workUntilHandoff()
		c.Answer("A short result.")
		head, size := c.info().Head, count()
		equal(t, "the head after counting", c.info().Head, head)
		if sent := c.send().Prompt; size < sent*9/10 || size > sent*11/10 {
			t.Errorf("%s: counted %d, and then sent %d", d, size, sent)
		}
	}
}

func TestMetricsFollowTheConversation(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.workUntilHandoff()
	got, prompt := r.gateway.Metrics.Totals(), 0
	for _, call := range r.model.Calls() {
		prompt += call.Prompt
	}
	equal(t, "totals", metrics.Totals{Handoffs: got.Handoffs, Prompt: got.Prompt}, metrics.Totals{Handoffs: 1, Prompt: prompt})
	if got.Requests == 0 || got.Saved < 2000 || got.Cached < prompt/2 {
		t.Errorf("got %+v", got)
	}
}

func TestAHiddenRoundSavesNoTokens(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.workUntilHandoff()
	saving := func(replies ...fake.Reply) int {
		before := r.gateway.Metrics.Totals().Saved
		r.script(replies...)
		c.Answer("A short result.")
		c.send()
		return r.gateway.Metrics.Totals().Saved - before
	}
	if plain, searching := saving(), saving(fake.Reply{Calls: []fake.ToolCall{search}}); plain == 0 || searching > plain*11/10 {
		t.Errorf("a turn saved %d tokens, and one with a lookup %d", plain, searching)
	}
}
