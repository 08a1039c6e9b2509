package console

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/store"
)

// form returns valid fields, with one changed.
func (f fixture) form(name, value string) string {
	values := url.Values{"version": {f.Settings.State().Version}, "maxTokens": {"2K"}, "retainTokens": {" 3000 "}, "threshold": {"57%"}}
	values.Set(name, value)
	return values.Encode()
}

func (f fixture) wantFile(want string) {
	f.Helper()
	got, err := os.ReadFile(f.Settings.Path())
	f.check(err)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		f.Errorf("config file (-want +got):\n%s", diff)
	}
}

func TestSave(t *testing.T) {
	f := newFixture(t, "compaction:\n  retainRatio: 0.25 # mine\n")
	f.contains(f.get("/console/budget"), `name="retainTokens" value="8192"`, "retainRatio: 0.25")
	stale := f.form("maxTokens", "1")
	f.do(303, "POST /console/budget", f.form("fitToWindow", "on"))
	f.contains(f.do(409, "POST /console/budget", stale), `id="conflict"`, `name="maxTokens" value="1"`)
	f.wantFile("compaction:\n  maxTokens: 2048\n  thresholdRatio: 0.57\n  fitToWindow: true\n  retainTokens: 3000 # mine\n")
	f.contains(f.get("/console/budget"), `name="threshold" value="57"`)
}

func TestSavingTwiceIsNoConflict(t *testing.T) {
	f := newFixture(t, "compaction: {auto: false}\n")
	form := strings.Replace(f.form("maxTokens", "8,192"), "+3000+", "0", 1)
	for range 2 {
		f.do(303, "POST /console/budget", form)
	}
	f.contains(f.get("/console/budget"), `name="maxTokens" value="8192"`, `name="retainTokens" value="0"`, "automatic handoffs off")
}

func TestBadNumbersGetAMessageAtTheirField(t *testing.T) {
	f := newFixture(t, "# mine\n")
	counts := []string{"0", "-5", "1.5", "many", "81,92", "", "1e3", "99999999999"}
	for name, values := range map[string][]string{"maxTokens": counts, "retainTokens": counts[1:], "threshold": {"0", "-5", "0.8", "101", "NaN", "Inf", ""}} {
		for _, value := range values {
			page := f.do(422, "POST /console/budget", f.form(name, value))
			if got := all(page, `id="(\w+)-note"[^>]*><small class="problem"`); !cmp.Equal(got, []string{name}) {
				t.Errorf("%s=%q: messages at %v", name, value, got)
			}
		}
	}
	f.wantFile("# mine\n")
}

func TestBrokenFile(t *testing.T) {
	const broken = "compaction: {maxTokns: 5}"
	f := newFixture(t, "compaction: {maxTokens: 777}")
	f.check(os.WriteFile(f.Settings.Path(), []byte(broken), 0o600))
	f.contains(f.get("/console/budget"), "last good settings", "config.yaml:1: compaction.maxTokns", `value="777"`)
	f.do(422, "POST /console/budget", f.form("fitToWindow", "on"))
	f.wantFile(broken)
}

func TestTheBarIsTheEngines(t *testing.T) {
	f := newFixture(t, "compaction: {modelPolicies: [{provider: default, model: small, maxTokens: 300}]}")
	f.converse(store.Session{ID: "s"}, 1, numbered)
	f.AddModel("default", "large", 128<<10)
	typed := compact.Policy{MaxTokens: 2048, RetainTokens: 3000, ThresholdRatio: 0.57}
	overridden := typed
	overridden.MaxTokens = 300
	for query, b := range map[string]compact.Budget{
		"model=default/small":         compact.NewBudget(overridden, compact.Limits{Window: 8192}),
		"model=default/large":         compact.NewBudget(typed, compact.Limits{Window: 128 << 10}),
		"model=&window=8k&fixed=1500": compact.NewBudget(typed, compact.Limits{Window: 8192, Fixed: 1500}),
	} {
		page := f.get("/console/budget?" + query + "&" + f.form("version", ""))
		ledger := b.Words + b.Files
		want := []string{number(b.Fixed), number(b.Summary), number(ledger), number(b.Tail), number(b.Room - b.Summary - ledger - b.Tail)}
		if diff := cmp.Diff(want, all(page, `-tokens" class="count">([^<]+)`)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
		f.contains(page, append(b.Reasons, "due at "+number(b.Trigger))...)
		if got := strings.Contains(page, `id="override"`); got != (query == "model=default/small") {
			t.Errorf("%s: override shown: %v", query, got)
		}
	}
}
