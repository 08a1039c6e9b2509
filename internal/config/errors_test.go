package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestErrors(t *testing.T) {
	const (
		section  = "# comment\ncompaction:\n  "
		upstream = "upstreams:\n  a:\n    "
		policy   = section + "modelPolicies:\n    - provider: p\n      model: m\n      "
	)
	tests := []struct{ name, text, want string }{
		{"misspelt key", section + "treshholdRatio: 1", `3: compaction.treshholdRatio: unknown key; did you mean "thresholdRatio"?`},
		{"snake case", section + "max_tokens: 1", `3: compaction.max_tokens: unknown key; did you mean "maxTokens"?`},
		{"letter case", "Compaction:", `1: Compaction: unknown key; letter case matters: write "compaction"`},
		{"default in another case", "upstreams:\n  Default:", `2: upstreams.Default: letter case matters: write "default"`},
		{"unrelated key", "maxTokens: 1", "1: maxTokens: unknown key; the keys here are upstreams, history, tools, clients, compaction"},
		{"duplicate key", section + "auto: true\n  auto: true", "4: compaction.auto: duplicate key, first given on line 3"},
		{"duplicate in JSON", `{"history":{},"history":{}}`, "1: history: duplicate key, first given on line 1"},

		{"boolean", section + "auto: maybe", `3: compaction.auto: want true or false, not "maybe"`},
		{"choice", "history: {tools: all}", `1: history.tools: want one of auto, always, never, not "all"`},
		{"ratio of 0", section + "retainRatio: 0", "3: compaction.retainRatio: want a number above 0"},
		{"percentage", section + "thresholdRatio: 80", "3: compaction.thresholdRatio: want a number above 0"},
		{"not a number", section + "thresholdRatio: NaN", "3: compaction.thresholdRatio: want a number above 0"},
		{"unknown choice", section + "summarize: never", "3: compaction.summarize: want one of auto, always"},
		{"negative count", section + "compactionRetries: -1", "3: compaction.compactionRetries: want a whole number"},
		{"no tokens", section + "maxTokens: 0", "3: compaction.maxTokens: must be at least 1"},
		{"separator", section + "retainTokens: 16.000", `3: compaction.retainTokens: "16.000": want a whole number of tokens`},
		{"window", upstream + "models:\n      m.1: {window: 0}", `4: upstreams.a.models."m.1".window: must be at least 1`},
		{"local", upstream + "local: near", "3: upstreams.a.local: want auto, true or false"},
		{"port", upstream + "url: http://127.0.0.1:80800", "3: upstreams.a.url: want an http or https URL"},
		{"URL", upstream + "url: me:secret@localhost:8080", "3: upstreams.a.url: want an http or https URL"},
		{"pasted key", upstream + "apiKeyEnv: sk-secret", "3: upstreams.a.apiKeyEnv: want the name of an environment variable"},
		{"value for a section", "history: never", `1: history: want "key: value" entries, not a single value`},
		{"list for a value", section + "auto: [true]", "3: compaction.auto: want a single value, not a list"},
		{"mapping for a list", section + "modelPolicies: {model: m}", "3: compaction.modelPolicies: want a list"},

		{"both retentions", section + "retainTokens: 1\n  retainRatio: 0.1", "4: compaction.retainRatio: cannot be used with retainTokens (line 3)"},
		{"tail at the trigger", section + "retainRatio: 0.8", "3: compaction.retainRatio: retainRatio (0.8) must be below thresholdRatio (0.8)"},
		{"trigger under an inherited tail", policy + "thresholdRatio: 0.2\n  retainRatio: 0.3", "6: compaction.modelPolicies[0].thresholdRatio: retainRatio (0.3) must be below"},
		{"half a route", section + "summarizationModel: m", "3: compaction.summarizationModel: give both"},
		{"half a route empty", section + "summarizationProvider: p\n  summarizationModel: ''", "3: compaction.summarizationProvider: give both"},
		{"half a route over a whole one", policy + "summarizationModel: n\n  summarizationProvider: p\n  summarizationModel: m", "6: compaction.modelPolicies[0].summarizationModel: give both"},
		{"auto for a model", policy + "auto: false", "6: compaction.modelPolicies[0].auto: cannot be set for one model"},
		{"policy without a model", section + "modelPolicies:\n    - provider: p", "4: compaction.modelPolicies[0]: needs both provider and model"},
		{"second policy", policy + "\n    - {provider: p, model: m}", `7: compaction.modelPolicies[1]: a second policy for provider "p" and model "m"; the first is on line 4`},

		{"tab", "compaction:\n\tauto: true", "2: indented with a tab"},
		{"tab after spaces", section + "auto: true\n  \tfallback: true", "4: indented with a tab"},
		{"tab after a value", section + "auto: true\n\tfallback: true", "4: indented with a tab"},
		{"no-break space", section + "auto:\u00a0true\n  fallback: true", "3: has a no-break space"},
		{"syntax", upstream + `apiKeyEnv: "secret`, "3: invalid YAML"},
		{"two documents", "history:\n---\ncompaction:", "3: a second YAML document"},
		{"tag", section + "maxTokens: !!js 1 + 1", "3: compaction.maxTokens: YAML tags such as !!js are not supported"},
		{"alias to itself", "history: &a {tools: *a}", "1: history.tools: no anchor &a"},
		{"merged value", "history: {<<: 1}", `1: history."<<"[0]: want "key: value" entries`},
		{"deep brackets", strings.Repeat("[", 1000), "1: nested more than 32 levels"},
		{"deep list", strings.Repeat("- ", 1000), "1: nested more than 32 levels"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			for _, newline := range []string{"\n", "\r\n"} {
				_, err := Parse("c.yaml", []byte(strings.ReplaceAll(tt.text, "\n", newline)))
				got := fmt.Sprint(err)
				if !strings.HasPrefix(got, "c.yaml:"+tt.want) || strings.Contains(got, "secret") {
					t.Errorf("with newline %q:\ngot  %s\nwant c.yaml:%s", newline, got, tt.want)
				}
			}
		})
	}
}

func TestAliasExpansionIsBounded(t *testing.T) {
	lines := []string{"a0: &a0 [x, x]"}
	for i := range 16 {
		lines = append(lines, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i))
	}
	_, err := Parse("c.yaml", []byte(strings.Join(lines, "\n")))
	if err == nil || !strings.Contains(err.Error(), "more than 10000 values") {
		t.Errorf("got %v, want the limit on values", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	f.Add("compaction:\n  modelPolicies:\n  - &a {provider: p, model: m}\n  - <<: [*a]\n    model: |\n      n\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("c.yaml", []byte(text))
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.File != "c.yaml" {
				t.Errorf("error does not name the file: %v", err)
			}
		} else if p := c.Policy("p", "m"); p.MaxTokens < 1 || p.RetainRatio >= p.ThresholdRatio {
			t.Errorf("accepted %+v", p)
		}
	})
}
