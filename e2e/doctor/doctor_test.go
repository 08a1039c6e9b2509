//go:build linux

// Package doctor runs `handoff doctor`, and the commands that the manual gives a new user, on the real default ports, with the real
// llama-server and real agents, in a loopback-only network namespace. It needs
// what the tests in e2e and in e2e/agents need.
package doctor

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

var handoff harness.Handoff

func TestMain(m *testing.M) { harness.RunIsolated(m, "../..", &handoff) }

// A user has a new home and a project.
type user struct {
	*testing.T
	home, project string
	env           []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir(), project: t.TempDir()}
	u.env = []string{"HOME=" + u.home, "TMPDIR=" + t.TempDir(), "OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy"}
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// run runs handoff, which must end with this status and print these texts.
func (u *user) run(status int, args []string, wants ...string) {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), string(handoff), args...)
	cmd.Dir, cmd.Env = u.project, u.env
	out, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		u.check(err)
	}
	u.Logf("%v\n%s", args, out)
	if got := cmd.ProcessState.ExitCode(); got != status {
		u.Errorf("exit status %d, want %d", got, status)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			u.Errorf("want %q", want)
		}
	}
}

// serveOn serves h on a port of the namespace. Nothing may send it the user's key.
func (u *user) serveOn(port string, h http.Handler) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	u.check(err)
	keyless := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "dummy") {
			u.Errorf("%s was sent the key", r.URL)
		}
		h.ServeHTTP(w, r)
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: keyless}}
	server.Start()
	u.Cleanup(server.Close)
}

func TestTheUsualPorts(t *testing.T) {
	u := newUser(t)
	u.run(1, []string{"doctor"}, "no model server")
	u.run(0, []string{"run", "--upstream", "http://127.0.0.1:8080", "--", "/bin/true"}, "warning: cannot reach")

	llama, err := url.Parse(harness.Llama(t).URL)
	u.check(err)
	u.serveOn("8080", httputil.NewSingleHostReverseProxy(llama))
	u.run(0, []string{"doctor"}, "llama.cpp at http://127.0.0.1:8080", "8192 tokens, from llama.cpp /props", "chat, messages, responses", "ok    cache")
	u.run(1, []string{"doctor", "--window", "4k"}, "larger -c")
	u.run(0, []string{"run", "--model", "other", "--", "/bin/true"}, "using llama.cpp", "other is not listed")

	for port, flavour := range map[string]fakemodel.Flavour{"11434": fakemodel.Ollama, "1234": fakemodel.LMStudio, "8000": fakemodel.VLLM} {
		u.serveOn(port, fakemodel.New(fakemodel.Options{Flavour: flavour}))
	}
	u.run(1, []string{"run", "--", "/bin/true"},
		"Ollama at http://127.0.0.1:11434", "llama.cpp at http://127.0.0.1:8080", "LM Studio at http://127.0.0.1:1234", "vLLM at http://127.0.0.1:8000")
}
