package main

import (
	"bufio"
	"io"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/route"
)

func TestServeOnATakenAddress(t *testing.T) {
	url := modelServer(t, http.NotFound)
	sh := newShell(t)
	_, stderr := sh.exits(1, "serve", "--upstream", url, "--listen", strings.TrimPrefix(url, "http://"))
	sh.contains(stderr, "choose another address with --listen")
}

func TestServeFinishesRepliesAfterSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	release := make(chan struct{})
	url := modelServer(t, func(w http.ResponseWriter, _ *http.Request) {
		streamText(w, "first half", "null")
		select {
		case <-release:
			streamText(w, ", second half", `"stop"`)
		case <-t.Context().Done():
		}
	})
	sh := newShell(t)
	gateway := sh.command("serve", "--upstream", url, "--listen", "127.0.0.1:0", "--window", "32k")
	stderr, err := gateway.StderrPipe()
	sh.check(err)
	sh.check(gateway.Start())
	lines := bufio.NewScanner(stderr)
	awaitLine := func(text string) (rest string) {
		for lines.Scan() {
			if _, rest, found := strings.Cut(lines.Text(), text); found {
				return rest
			}
		}
		t.Fatalf("the gateway ended without printing %q", text)
		return ""
	}

	resp, err := http.Post(awaitLine("base URL: ")+"/chat/completions", "application/json",
		strings.NewReader(`{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`))
	sh.check(err)
	defer resp.Body.Close()
	sh.check(gateway.Process.Signal(syscall.SIGTERM))
	awaitLine("finishing the replies in progress")
	close(release)

	reply, err := io.ReadAll(resp.Body)
	sh.check(err)
	sh.contains(string(reply), "first half", "second half", "[DONE]")
	sh.check(gateway.Wait())
	exported, _ := sh.exits(0, "export", resp.Header.Get("X-Handoff-Session"))
	sh.contains(exported, "first half, second half")
}

func TestServeShowsTheSettingsBeforeItKnowsAWindow(t *testing.T) {
	for settings, want := range map[string]string{
		"":                               "a tail of up to 16000.",
		"compaction: {retainRatio: 0.1}": "a tail of up to 10% of the window.",
		"compaction: {auto: false}":      "only when you ask",
	} {
		cfg, err := config.Parse("config.yaml", []byte(settings))
		if err != nil {
			t.Fatal(err)
		}
		cfg.SetUpstream(modelServer(t, http.NotFound))
		routes, err := route.NewTable(cfg, 0, newLogger(io.Discard))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(routes.Close)
		var shown strings.Builder
		if showBudgets(t.Context(), &shown, cfg, routes.Default(), 0, nil); !strings.Contains(shown.String(), want) {
			t.Errorf("%s: want %q in %q", settings, want, &shown)
		}
	}
}
