package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/relay"
)

func TestEveryRelayKey(t *testing.T) {
	got := mustParse(t, `relay:
  thresholdTokens: 1000
  metric: Context
  onlyCompletedTurns: false
  summarizeSubagentSessions: true
  maxConsecutiveFailures: 0
  dryRun: true
  summary: {provider: p, model: m, maxInputChars: 10, maxOutputTokens: 1k, timeoutMs: 5}
  handoff: {provider: fork, delivery: caller, labelPrefix: next, promptTemplate: "{{ turn }}: {{summary}}"}
`).Relay
	want := relay.Policy{
		ThresholdTokens: 1000, Metric: relay.MetricContext, SummarizeSubagentSessions: true, DryRun: true,
		Summary: relay.SummaryPolicy{Provider: "p", Model: "m", MaxInputChars: 10, MaxOutputTokens: 1024, TimeoutMs: 5},
		Handoff: relay.HandoffPolicy{Provider: "fork", Delivery: relay.DeliveryCaller, LabelPrefix: "next", PromptTemplate: "{{ turn }}: {{summary}}"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRelayFaultsNameTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"thresholdTokens: 999":                  "config.yaml:2: relay.thresholdTokens: must be at least 1000",
		"metric: words":                         "config.yaml:2: relay.metric: want one of total, context",
		"summary: {model: m}":                   "config.yaml:2: relay.summary.model: give both",
		"summary: {timeoutMs: 0}":               "config.yaml:2: relay.summary.timeoutMs: want a whole number, 1 or more",
		"handoff: {delivery: post}":             "config.yaml:2: relay.handoff.delivery: want one of parent, caller",
		`handoff: {promptTemplate: "{{task}}"}`: "config.yaml:2: relay.handoff.promptTemplate: unknown placeholder {{task}}",
	} {
		if _, err := Parse("config.yaml", []byte("relay:\n  "+text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
