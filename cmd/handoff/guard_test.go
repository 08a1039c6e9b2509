package main

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

// serving starts `handoff serve`, and returns its address and what it has printed so far.
func (sh *shell) serving(args ...string) (url, printed string) {
	sh.Helper()
	cmd := sh.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	stderr, err := cmd.StderrPipe()
	sh.check(err)
	sh.check(cmd.Start())
	sh.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		printed += lines.Text() + "\n"
		if rest, ok := strings.CutPrefix(lines.Text(), "The console is at "); ok {
			url = strings.TrimSuffix(rest, "/")
		}
		if strings.Contains(printed, "base URL") || strings.Contains(printed, "no gateway") {
			return url, printed
		}
	}
	sh.Fatalf("serve ended:\n%s", printed)
	return "", ""
}

func (sh *shell) answers(status int, url, origin string) string {
	sh.Helper()
	r, err := http.NewRequestWithContext(sh.Context(), http.MethodGet, url, nil)
	sh.check(err)
	r.Header.Set("Origin", origin)
	resp, err := http.DefaultClient.Do(r)
	sh.check(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	sh.check(err)
	if resp.StatusCode != status {
		sh.Errorf("%s from %q: status %d, want %d", url, origin, resp.StatusCode, status)
	}
	return string(body)
}

func TestServeTheConsoleAlone(t *testing.T) {
	sh := newShell(t)
	url, _ := sh.serving()
	sh.contains(sh.answers(200, url, ""), "No sessions yet")
	for _, path := range []string{"/", "/healthz", "/metrics", "/v1/models"} {
		sh.answers(403, url+path, "https://other.example")
	}
}

func TestServeWithAToken(t *testing.T) {
	const token = "0123456789abcdef"
	sh := newShell(t)
	_, stderr := sh.exits(1, "serve", "--listen", "0.0.0.0:0")
	sh.contains(stderr, "needs a token", "HANDOFF_TOKEN")

	sh.env = []string{"DOOR=" + token}
	upstream := modelServer(t, http.NotFound)
	url, printed := sh.serving("--token-env", "DOOR", "--upstream", upstream)
	sh.contains(printed, url+"/t/$DOOR/v1")
	for _, path := range []string{"/", "/metrics", "/v1/models"} {
		sh.answers(401, url+path, "")
	}
	sh.answers(200, url+"/healthz", "")
	page := sh.answers(200, url+"/t/"+token+"/", "")
	if sh.contains(page, "/t/TOKEN/v1"); strings.Contains(page+printed, token) {
		t.Error("the token was shown")
	}
}
