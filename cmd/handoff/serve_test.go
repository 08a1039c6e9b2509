package main

import (
	"bufio"
	"io"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"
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
