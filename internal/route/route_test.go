package route

import (
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// summariser returns what writes handoffs for a fake model, under the given settings.
func summariser(t *testing.T, o fake.Options, yaml func(url string) string) (_ compact.Model, exclusive bool) {
	t.Helper()
	server := httptest.NewServer(fake.New(o))
	t.Cleanup(server.Close)
	cfg, err := config.Parse("config.yaml", []byte(yaml(server.URL)))
	if err != nil {
		t.Fatal(err)
	}
	cfg.SetUpstream(server.URL)
	table, err := NewTable(cfg, 0, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(table.Close)
	model, exclusive, err := table.Default().Target("fake").Summariser(cfg.Compaction.Base, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return model, exclusive
}

func TestATurnWaitsOnlyForASummaryOnItsOwnLocalServer(t *testing.T) {
	const small = "compaction: {summarizationModel: small, summarizationProvider: "
	for _, tt := range []struct {
		name string
		yaml func(url string) string
		want bool
	}{
		{"its own model", func(string) string { return "" }, true},
		{"another model there", func(string) string { return small + "default}" }, true},
		{"a server that is not local", func(string) string { return "upstreams: {default: {local: false}}" }, false},
		{"another upstream", func(url string) string { return small + "cheap}\nupstreams: {cheap: {url: '" + url + "'}}" }, false},
	} {
		if _, got := summariser(t, fake.Options{}, tt.yaml); got != tt.want {
			t.Errorf("%s: exclusive is %t", tt.name, got)
		}
	}
}

func TestAReplyThatUsesTheWholeCapIsTakenForCutShort(t *testing.T) {
	model, _ := summariser(t, fake.Options{}, func(string) string { return "" })
	call := compact.Call{Instruction: "Summarise.", MaxTokens: 1000}
	whole, err := model.Complete(t.Context(), call)
	if err != nil || whole.Capped {
		t.Fatalf("capped %t, %v", whole.Capped, err)
	}
	call.MaxTokens = whole.Usage.Output // the server still says that the model stopped by itself
	if exact, err := model.Complete(t.Context(), call); err != nil || !exact.Capped {
		t.Errorf("capped %t, %v", exact.Capped, err)
	}
}

func TestAnUpstreamChosenByNameIsTheDefault(t *testing.T) {
	const yaml = "upstreams: {default: {url: 'http://127.0.0.1:1'}, big: {url: 'http://127.0.0.1:2', dialect: messages}}"
	cfg := must(config.Parse("config.yaml", []byte(yaml)))
	cfg.SetUpstream("big")
	table := must(NewTable(cfg, 0, slog.New(slog.DiscardHandler)))
	defer table.Close()
	if u := table.Default(); u != table["big"] || u.Name() != "big" || u.Dialect.Name() != "messages" {
		t.Errorf("the default is %s at %s", u.Name(), u)
	}

	cfg = must(config.Parse("config.yaml", []byte(yaml)))
	cfg.SetUpstream("bog")
	if _, err := NewTable(cfg, 0, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "name an upstream") {
		t.Errorf("an unknown name gives %v", err)
	}
}
