package config

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
)

func TestPolicy(t *testing.T) {
	const route = "summarizationProvider: s, summarizationModel: big"
	tests := []struct {
		name, section string
		change        func(*compact.Policy) // from the defaults, for provider p and model m
	}{
		{
			"only an exact match applies",
			"modelPolicies: [{provider: q, model: m, maxTokens: 1}, {provider: p, model: M, maxTokens: 2}, {provider: p, model: '*', maxTokens: 3}]",
			func(*compact.Policy) {},
		},
		{
			"inherits keys written after it",
			"modelPolicies: [{provider: p, model: m, maxTokens: 100}], maxTokens: 200, auto: false, " + route,
			func(p *compact.Policy) {
				p.MaxTokens, p.Auto, p.SummarizationProvider, p.SummarizationModel = 100, false, "s", "big"
			},
		},
		{
			"a ratio replaces inherited tokens",
			"retainTokens: 500, modelPolicies: [{provider: p, model: m, retainRatio: 0.2}]",
			func(p *compact.Policy) { p.RetainTokens, p.RetainRatio = 0, 0.2 },
		},
		{
			"tokens replace an inherited ratio",
			"retainRatio: 0.5, modelPolicies: [{provider: p, model: m, retainTokens: 0, thresholdRatio: 0.4}]",
			func(p *compact.Policy) { p.RetainTokens, p.ThresholdRatio = 0, 0.4 },
		},
		{
			"an empty pair clears the route",
			route + `, modelPolicies: [{provider: p, model: m, summarizationProvider: "", summarizationModel: ""}]`,
			func(*compact.Policy) {},
		},
		{
			"a model goes back to trails",
			"summarize: always, modelPolicies: [{provider: p, model: m, summarize: auto}]",
			func(*compact.Policy) {},
		},
		{
			"a model writes every handoff",
			"modelPolicies: [{provider: p, model: m, summarize: always}]",
			func(p *compact.Policy) { p.AlwaysSummarize = true },
		},
		{
			"own keys win over merged ones",
			"modelPolicies: [&a {provider: p, model: other, maxTokens: &n 7}, {model: m, <<: *a, compactionRetries: *n}]",
			func(p *compact.Policy) { p.MaxTokens, p.CompactionRetries = 7, 7 },
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			want := compact.DefaultPolicy()
			tt.change(&want)
			got := mustParse(t, "compaction: {"+tt.section+"}").Policy("p", "m")
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestCheckRoutes(t *testing.T) {
	const file = `compaction:
  summarizationProvider: default
  summarizationModel: m
  modelPolicies:
    - {provider: p, model: a}
    - {provider: p, model: b, summarizationProvider: %s, summarizationModel: m}
`
	tests := []struct{ provider, flag, want string }{
		{"default", "http://127.0.0.1:1", "<nil>"},
		{"default", "", `config.yaml:2: compaction.summarizationProvider: "default" is not an upstream with a URL; set upstreams.default.url`},
		{"big", "http://127.0.0.1:1", `config.yaml:6: compaction.modelPolicies[1].summarizationProvider: "big" is not an upstream with a URL; set upstreams.big.url`},
	}
	for _, tt := range tests {
		c := mustParse(t, fmt.Sprintf(file, tt.provider))
		c.SetUpstream(tt.flag)
		if got := fmt.Sprint(c.CheckRoutes()); got != tt.want {
			t.Errorf("got  %s\nwant %s", got, tt.want)
		}
	}
}
