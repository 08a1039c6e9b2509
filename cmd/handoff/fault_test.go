//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// A stage is a fake model, and gateway processes that come and go in front of it.
type stage struct {
	*shell
	model    *fake.Server
	upstream string
}

func newStage(t *testing.T) *stage {
	model := fake.New(fake.Options{Turn: func(r *fake.Request) fake.Reply {
		if r.Last().Role == fake.User && len(r.Tools) > 0 {
			return fake.Reply{Calls: []fake.ToolCall{{Name: "read", Arguments: `{"path":"gazebo/plan.md"}`}}}
		}
		return fake.Reply{Text: fmt.Sprint("Checked ", len(r.Body), " planks.")}
	}})
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return &stage{newShell(t), model, server.URL}
}

func (s *stage) gateway() *exec.Cmd {
	return s.command("serve", "--upstream", s.upstream, "--listen", "127.0.0.1:0")
}

// startGateway runs `handoff serve`, and returns its URL once it listens.
func startGateway(gateway *exec.Cmd) (string, error) {
	stderr, err := gateway.StderrPipe()
	if err == nil {
		err = gateway.Start()
	}
	if err != nil {
		return "", err
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, found := strings.Cut(lines.Text(), "base URL: "); found {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return strings.TrimSuffix(url, "/v1"), nil
		}
	}
	return "", errors.Join(errors.New("the gateway did not start"), gateway.Wait())
}

// start runs a gateway, and returns its URL and a function that kills it.
func (s *stage) start(gateway *exec.Cmd) (url string, kill func()) {
	url, err := startGateway(gateway)
	s.check(err)
	kill = sync.OnceFunc(func() {
		_ = gateway.Process.Kill()
		_ = gateway.Wait() // it was killed
	})
	s.Cleanup(kill)
	return url, kill
}

// A loggedGateway is a running gateway whose log a test reads.
type loggedGateway struct {
	url   string
	stage *stage
	lines *bufio.Scanner
	seen  string
}

// startLogged is like start, for a gateway that logs less than a pipe holds. It is killed after a
// minute, so that no test waits for ever.
func (s *stage) startLogged(gateway *exec.Cmd) *loggedGateway {
	stderr, err := gateway.StderrPipe()
	s.check(err)
	s.check(gateway.Start())
	limit := time.AfterFunc(time.Minute, func() { _ = gateway.Process.Kill() })
	s.Cleanup(func() {
		limit.Reset(0)
		_ = gateway.Wait() // it was killed
	})
	g := &loggedGateway{stage: s, lines: bufio.NewScanner(stderr)}
	g.await("base URL: ")
	_, url, _ := strings.Cut(g.lines.Text(), "base URL: ")
	g.url = strings.TrimSuffix(url, "/v1")
	return g
}

func (g *loggedGateway) await(text string) {
	g.stage.Helper()
	for !strings.Contains(g.seen, text) {
		if !g.lines.Scan() {
			g.stage.Fatalf("the gateway never logged %q:\n%s", text, g.seen)
		}
		g.seen += g.lines.Text() + "\n"
	}
}

// An agent notes the sessions that it has been answered in.
type agent struct {
	*fake.Client
	stage    *stage
	sessions []string
}

func (s *stage) agent(dialect fake.Dialect, prompt string) *agent {
	a := &agent{stage: s, Client: &fake.Client{Dialect: dialect, Key: "dummy", Stream: true, Tools: []string{"read"}}}
	a.Say(prompt)
	return a
}

// step sends the next request, or again the one that failed.
func (a *agent) step() (fake.Response, error) {
	text := fmt.Sprint("Plank ", len(a.History), ". ")
	if !a.Answer(text+strings.Repeat("The plank is sound. ", 120)) && a.History[len(a.History)-1].Role == fake.Assistant {
		a.Say(text + "Go on.")
	}
	reply, err := a.Send(a.stage.Context())
	if id := reply.Header.Get("X-Handoff-Session"); err == nil && (a.sessions == nil || a.session() != id) {
		a.sessions = append(a.sessions, id)
	}
	return reply, err
}

func (a *agent) steps(n int) {
	for range n {
		if _, err := a.step(); err != nil {
			a.stage.Errorf("message %d: %v", len(a.History), err)
			return
		}
	}
}

func (a *agent) session() string { return a.sessions[len(a.sessions)-1] }

// checkExport ends a fault test: all that was sent is stored, in that many sessions.
func (a *agent) checkExport(sessions int) {
	s := a.stage
	s.Helper()
	outline := func(body string) (lines []string) {
		r, err := a.Dialect.Parse([]byte(body))
		s.check(err)
		for _, m := range r.Messages {
			lines = append(lines, m.String())
		}
		return lines
	}
	exported, _ := s.exits(0, "export", a.session())
	if diff := cmp.Diff(outline(a.Body()), outline(exported)); diff != "" || len(a.sessions) != sessions {
		s.Errorf("%d sessions, want %d; (-sent +export):\n%s", len(a.sessions), sessions, diff)
	}
	for _, call := range s.model.Calls() {
		if call.Overflow || call.Violation != "" && len(call.Messages) > 0 {
			s.Fatalf("the model refused a request: overflow %t %s", call.Overflow, call.Violation)
		}
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	s, random := newStage(t), rand.New(rand.NewPCG(1, 2))
	const kills, perAgent = 200, 25
	for n := range kills / perAgent {
		a := s.agent(fake.Dialects()[n%len(fake.Dialects())], fmt.Sprint(firstPrompt, n))
		for range perAgent {
			url, kill := s.start(s.gateway())
			a.URL = url
			a.steps(1)
			time.AfterFunc(time.Duration(random.Int64N(int64(8*time.Millisecond))), kill)
			for err := error(nil); err == nil; {
				_, err = a.step()
			}
			kill()
		}
		url, kill := s.start(s.gateway())
		a.URL = url
		a.steps(2)
		kill()
		a.checkExport(1)
	}
}

func TestThreeCrossingsWithKillsGiveThreeRelays(t *testing.T) {
	s := newStage(t)
	s.write(".handoff/config.yaml", "relay: {metric: context, thresholdTokens: 1000}")
	a := s.agent(fake.Chat, firstPrompt)
	a.Tools = nil
	for turn := range 4 {
		url, kill := s.start(s.gateway())
		a.URL = url
		if a.steps(1); turn < 3 {
			a.Say(fmt.Sprint("Crossing ", turn, ". ", strings.Repeat("The plank is sound. ", 300)))
			a.steps(1)
		}
		kill()
	}
	a.checkExport(4)
	listed, _ := s.exits(0, "sessions")
	if got := strings.Count(listed, "(relay of "); got != 3 {
		t.Errorf("%d relays:\n%s", got, listed)
	}
	prompt, _ := s.exits(0, "brief", a.session())
	s.contains(prompt, "Original first user prompt\n\n"+firstPrompt, "The scripted model has read")
}

func TestAFullDisk(t *testing.T) {
	s := newStage(t)
	// A limit on the size of files fails writes as a full disk does, and needs no mount.
	limited := s.gateway()
	limited.Path, limited.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 1024 && exec "$@"`, "sh"}, limited.Args...)
	url, kill := s.start(limited)
	a := s.agent(fake.Chat, firstPrompt)
	a.URL, a.Stream = url, false
	var reply fake.Response
	for err := error(nil); err == nil && len(a.History) < 2000; {
		reply, err = a.step()
	}
	if reply.Status != http.StatusInternalServerError || !strings.Contains(reply.Body, "could not be stored") {
		t.Fatalf("HTTP %d: %s", reply.Status, reply.Body)
	}
	kill()
	a.URL, _ = s.start(s.gateway())
	a.steps(20)
	a.checkExport(1)
}

func TestADamagedIndexUnderARunningGateway(t *testing.T) {
	s := newStage(t)
	a := s.agent(fake.Chat, firstPrompt)
	a.URL, _ = s.start(s.gateway())
	for range 2 {
		a.steps(10)
		found, _ := s.exits(0, "search", "roses")
		s.contains(found, "never touch the roses")
		s.check(os.WriteFile(filepath.Join(s.home, ".handoff", "index.db"), []byte(strings.Repeat("damage", 5000)), 0o600))
	}
	a.checkExport(1)
}

func TestTwoGatewaysAndAnImportOnOneFolder(t *testing.T) {
	s := newStage(t)
	first, _ := s.start(s.gateway())
	second, _ := s.start(s.gateway())
	for n := range 20 {
		s.write(fmt.Sprintf("saved/%d.json", n), strings.Replace(longChat(), "gazebo", fmt.Sprint("gazebo ", n), 1))
	}
	var agents []*agent
	var running sync.WaitGroup
	for n, dialect := range fake.Dialects() {
		a := s.agent(dialect, fmt.Sprint(firstPrompt, n))
		agents = append(agents, a)
		running.Go(func() {
			for turn := range 30 {
				a.URL = []string{first, second}[turn%2]
				a.steps(1)
			}
		})
	}
	imported, _ := s.exits(0, "import", "saved")
	running.Wait()
	if got := strings.Count(imported, "\n"); got != 20 {
		t.Errorf("%d sessions imported, want 20", got)
	}
	for _, a := range agents {
		a.checkExport(1)
	}
}
