package route

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire/chat"
)

func TestARoutedConversationsSummariserGetsItsOwnUpstreamsKey(t *testing.T) {
	t.Setenv("HANDOFF_TEST_OTHER_KEY", "others")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	cfg := must(config.Parse("config.yaml", []byte(`
upstreams:
  default: {url: '`+server.URL+`'}
  other: {url: '`+server.URL+`/other', apiKeyEnv: HANDOFF_TEST_OTHER_KEY, models: {routed: }}
  keyless: {url: '`+server.URL+`/keyless'}`)))
	table := must(NewTable(cfg, 0, slog.New(slog.DiscardHandler)))
	defer table.Close()
	d := chat.Dialect{}
	r := httptest.NewRequest(http.MethodPost, d.Path(), nil)
	r.Header.Set("Authorization", "Bearer clients")
	target := table.For(r, d, d.Blank("routed"))
	for provider, want := range map[string]string{"default": "Bearer clients", "other": "Bearer others", "keyless": ""} {
		if got := must(target.separate(provider, "small")).Header.Get("Authorization"); got != want {
			t.Errorf("%s gets %q, want %q", provider, got, want)
		}
	}
}
