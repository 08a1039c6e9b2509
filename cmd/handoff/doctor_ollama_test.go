//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// smallOllama returns the URL of an Ollama whose own window is 4,096.
func smallOllama(t *testing.T, trained int) string {
	routes := http.NewServeMux()
	routes.Handle("/", fakemodel.New(fakemodel.Options{Flavour: fakemodel.Ollama, Window: 4096}))
	routes.HandleFunc("/api/show", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"model_info":{"general.architecture":"a","a.context_length":%d}}`, trained)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

func TestDoctorJudgesTheWindowThatOllamaWillBeGiven(t *testing.T) {
	sh := newShell(t)
	sh.script("aider", "echo started >&2")
	url := smallOllama(t, 128<<10)
	for _, args := range []string{"", "--window 32k"} { // before the model is loaded
		if _, stderr := sh.exits(0, strings.Fields("run --upstream "+url+" "+args+" -- ./aider")...); !strings.HasPrefix(stderr, "started") {
			t.Errorf("run %s warned: %s", args, stderr)
		}
	}
	report, _ := sh.exits(0, "doctor", "--upstream", url)
	sh.contains(report, "4096 tokens", "Handoff raises it")
	report, _ = sh.exits(0, "doctor", "--upstream", url, "--", "./aider")
	sh.contains(report, "which leaves 12384")

	report, _ = sh.exits(1, "doctor", "--upstream", smallOllama(t, 4096))
	sh.contains(report, "trained for")
}
