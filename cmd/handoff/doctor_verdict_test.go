//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestAKeyPastedAsItsVariableIsNotPrinted(t *testing.T) {
	const pasted = "gsk_0123456789abcdef"
	sh := newShell(t)
	sh.script("agent", "")
	sh.write(".handoff/config.yaml", "upstreams: {default: {apiKeyEnv: "+pasted+"}}")
	server := watch(t, fakemodel.Options{}, func(*http.Request) int { return http.StatusUnauthorized })
	_, stderr := sh.exits(0, "run", "--upstream", server.URL, "--", "./agent")
	sh.contains(stderr, "the server wants a key", "apiKeyEnv")
	if strings.Contains(stderr, pasted) {
		t.Errorf("printed %s", stderr)
	}
}

func TestATinyWindowFailsForAnAgentThatWasNotMeasured(t *testing.T) {
	sh := newShell(t)
	sh.script("agent", "")
	report, _ := sh.exits(1, "doctor", "--upstream", watch(t, fakemodel.Options{Window: 4096}, nil).URL, "--", "./agent")
	sh.contains(report, "fail  window", "agent was not measured")
}

func TestAServerWithNoModelFails(t *testing.T) {
	ollama := fakemodel.New(fakemodel.Options{Flavour: fakemodel.Ollama})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			_, _ = io.WriteString(w, `{"object":"list","data":null}`)
			return
		}
		ollama.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	sh := newShell(t)
	report, _ := sh.exits(1, "doctor", "--upstream", server.URL)
	sh.contains(report, "fail  model     Ollama has no model")

	sh.script("agent", "")
	_, stderr := sh.exits(0, "run", "--upstream", server.URL, "--", "./agent")
	sh.contains(stderr, "warning: Ollama has no model")
}
