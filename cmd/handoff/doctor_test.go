//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/doctor"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const secretKey = "sk-never-shown"

// A watchedServer is the scripted model, with a record of what it was sent.
type watchedServer struct {
	*httptest.Server
	mu   sync.Mutex
	sent strings.Builder
}

// watch serves the model. If refuse returns a status, that is the answer instead.
func watch(t *testing.T, o fakemodel.Options, refuse func(*http.Request) int) *watchedServer {
	s, model := new(watchedServer), fakemodel.New(o)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		fmt.Fprintln(&s.sent, r.Method, r.URL, r.Header)
		s.mu.Unlock()
		if refuse != nil && refuse(r) != 0 {
			http.Error(w, fmt.Sprint("refused: ", r.Header), refuse(r))
			return
		}
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *watchedServer) saw(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.sent.String(), text)
}

// hangUp returns the URL of a server that drops every connection.
func hangUp(t *testing.T) string {
	return watch(t, fakemodel.Options{}, func(*http.Request) int { panic(http.ErrAbortHandler) }).URL
}

func (sh *shell) script(name, text string) {
	sh.write(name, "#!/bin/sh\n"+text)
	sh.check(os.Chmod(filepath.Join(sh.home, name), 0o700))
}

// agent installs a program that posts these bodies to its gateway with its key, and then runs a command.
func (sh *shell) agent(name, then string, bodies ...string) {
	program, err := os.Executable()
	sh.check(err)
	var text strings.Builder
	for i, body := range bodies {
		file := fmt.Sprintf("%s-%d.json", name, i)
		sh.write(file, body)
		fmt.Fprintf(&text, "%s=1 '%s' <%s\n", asAgent, program, file)
	}
	sh.script(name, text.String()+then)
}

// turnOf returns a request with a tool, and a system text of about so many tokens.
func turnOf(tokens int) string {
	return fmt.Sprintf(`{"model":"fake","tools":[{"type":"function","function":{"name":"look","parameters":{"type":"object"}}}],
		"messages":[{"role":"system","content":%q},{"role":"user","content":"Hello"}]}`, strings.Repeat(" rose", tokens))
}

func TestDoctorKnowsEachServer(t *testing.T) {
	for flavour, remedy := range map[fakemodel.Flavour]string{
		fakemodel.LlamaCpp: "larger -c", fakemodel.Ollama: "larger OLLAMA_CONTEXT_LENGTH",
		fakemodel.VLLM: "larger --max-model-len", fakemodel.SGLang: "larger --context-length", fakemodel.LMStudio: "lms load",
	} {
		t.Run(flavour.String(), func(t *testing.T) {
			sh := newShell(t)
			url := watch(t, fakemodel.Options{Flavour: flavour, Window: 32768}, nil).URL
			report, _ := sh.exits(0, "doctor", "--upstream", url)
			sh.contains(report, flavour.String()+" at "+url, "32768 tokens, from "+flavour.String(), "chat, messages, responses", "ok    cache", "none yet")
			if left, _ := os.ReadDir(sh.home); len(left) > 0 {
				t.Errorf("doctor left %v", left)
			}

			report, _ = sh.exits(1, "doctor", "--upstream", watch(t, fakemodel.Options{Flavour: flavour, Window: 4096}, nil).URL)
			sh.contains(report, "fail  window", "4096 tokens", remedy)
		})
	}
}

func TestDoctorNamesTranslatedDialects(t *testing.T) {
	sh := newShell(t)
	sh.script("codex", "exit 3")
	url := watch(t, fakemodel.Options{Window: 32768, ChatOnly: true}, nil).URL
	report, _ := sh.exits(0, "doctor", "--upstream", url, "--window", "32k", "--", "./codex")
	sh.contains(report, "responses (translated), ollama (translated), chat, messages (translated)")
}

func TestDoctorMeasuresShortenedTools(t *testing.T) {
	sh := newShell(t)
	praise := strings.Repeat("It is a fine tool. ", 1500)
	sh.agent("wordy", "", strings.Replace(turnOf(100), `"name":"look"`, `"name":"look","description":"Looks. `+praise+`"`, 1))
	url := watch(t, fakemodel.Options{Window: 8192}, nil).URL
	sh.exits(0, "doctor", "--upstream", url, "--", "./wordy")

	sh.write("whole.yaml", "tools:\n  shorten: never\n")
	report, _ := sh.exits(1, "doctor", "--upstream", url, "--config", "whole.yaml", "--", "./wordy")
	sh.contains(report, "too little to work in")
}

func TestDoctorNamesWhatWillFail(t *testing.T) {
	sh := newShell(t)
	sh.env = []string{"OPENAI_API_KEY=" + secretKey}
	sh.script("codex", "exit 3")
	sh.script("cline", "echo >started")
	sh.write("typo.yaml", "compaction:\n  maxTokns: 5\n")
	sh.write("broken/handoff.db", strings.Repeat("no database ", 500))
	refusing := func(paths string, status int) string {
		return watch(t, fakemodel.Options{Window: 32768}, func(r *http.Request) int {
			if regexp.MustCompile(paths).MatchString(r.URL.Path) {
				return status
			}
			return 0
		}).URL
	}
	sound := watch(t, fakemodel.Options{Flavour: fakemodel.VLLM, Window: 32768}, nil).URL
	for args, want := range map[string]string{
		hangUp(t):                      "server: cannot reach",
		refusing("/", 401):             "server: the server refused the key in $OPENAI_API_KEY",
		refusing("/", 503):             "is not ready",
		sound + " --model other":       "model: other is not listed; the server lists fake",
		sound + " --window 4k":         "Raise the --window",
		sound + " --config typo.yaml":  "config: typo.yaml:2",
		sound + " --data broken":       "store: broken",
		sound + " --data typo.yaml":    "store: cannot write",
		sound + " -- absent":           "agent: exec:",
		sound + " --window 6k ./cline": "cline needs at least",

		refusing("/responses", 400) + " -- ./codex": "agent: codex speaks the responses dialect",
		refusing("s|/api/chat", 404) + " --model m": "dialects: the model answered no request",
	} {
		stdout, stderr := sh.exits(1, strings.Fields("doctor --json --upstream "+args)...)
		var d diagnosis
		sh.check(json.Unmarshal([]byte(stdout), &d))
		var failures strings.Builder
		for _, f := range d.Checks {
			if f.Status == doctor.Fail {
				fmt.Fprintf(&failures, "%s: %s. %s\n", f.Check, f.Detail, f.Remedy)
			}
		}
		sh.contains(failures.String(), want)
		if d.OK || strings.Contains(stdout+stderr, secretKey) {
			t.Errorf("%s: printed %s%s", args, stdout, stderr)
		}
	}
	if _, err := os.Stat(filepath.Join(sh.home, "started")); err == nil {
		t.Error("doctor started an agent that would save a session")
	}
}

func TestDoctorOnlyWarnsOfWhatMayWork(t *testing.T) {
	model := fakemodel.New(fakemodel.Options{Flavour: fakemodel.Opaque})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		model.Reload(func(*fakemodel.Options) {}) // empties the cache
		model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	sh := newShell(t)
	report, _ := sh.exits(0, "doctor", "--upstream", server.URL, "--model", "m")
	sh.contains(report, "will not list its models", "warn  window", "warn  cache     the server reports 0 of")
}

func TestDoctorReportsTheStoreAndDSH(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", longChat())
	sh.exits(0, "import", "chat.json")
	sh.write(".dsh/profiles/web/package.json", `{"dependencies":{"handoff-dsh":"x"},"dsh":{"profile":{"bundles":["handoff-dsh"]}}}`)
	sh.write(".dsh/profiles/half/package.json", `{"dependencies":{"handoff-dsh":"x"}}`)
	report, _ := sh.exits(0, "doctor", "--upstream", scriptedUpstream(t))
	sh.contains(report, "is sound", "sessions 1,", "active in these profiles: web", "handoff dsh install --profile half")
	if strings.Contains(report, "gazebo") {
		t.Errorf("the report quotes a conversation:\n%s", report)
	}
}

// After an upgrade, the binary in a profile may refuse the store.
func TestAProfileWithAnotherBuildIsNamed(t *testing.T) {
	sh := newShell(t)
	sh.write(".dsh/profiles/web/package.json", `{"dependencies":{"handoff-dsh":"x"},"dsh":{"profile":{"bundles":["handoff-dsh"]}}}`)
	self, err := os.Executable()
	sh.check(err)
	same, err := os.ReadFile(self)
	sh.check(err)
	for binary, other := range map[string]bool{string(same): false, "an older build": true} {
		for _, platform := range []string{"linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"} {
			sh.write(".dsh/profiles/web/node_modules/handoff-dsh/bin/"+platform+"/handoff", binary)
		}
		report, _ := sh.exits(0, "doctor", "--upstream", scriptedUpstream(t))
		stdout, stderr := sh.exits(0, "dsh", "status", "--profile", "web")
		for _, text := range []string{report, stdout + stderr} {
			if strings.Contains(text, "another build") != other || strings.Contains(text, "dsh install --profile web") != other {
				t.Errorf("another build is installed: %v, and Handoff says:\n%s", other, text)
			}
		}
	}
}

func TestDoctorMeasuresTheAgent(t *testing.T) {
	sh := newShell(t)
	const title = `{"model":"fake","messages":[{"role":"user","content":"A title, please."}]}`
	const linger = "exec /bin/sleep 600" // as an agent that waits for its user
	sh.agent("small", linger, title, turnOf(2700))
	sh.agent("large", linger, title, turnOf(9000))
	url := watch(t, fakemodel.Options{Density: 1.5}, nil).URL // only the server can know the size

	report, _ := sh.exits(0, "doctor", "--upstream", url, "--", "./small")
	var fixed, room int
	_, line, _ := strings.Cut(report, "small sent a fixed prompt of about ")
	_, err := fmt.Sscanf(line, "%d tokens, with 1 tools, which leaves %d of 8192", &fixed, &room)
	if err != nil || fixed < 2700*1.5 || fixed > 5000 || fixed+room != 8192 {
		t.Errorf("%v in:\n%s", err, report)
	}

	report, _ = sh.exits(1, "doctor", "--upstream", url, "--", "./large")
	sh.contains(report, "leaves 0 of 8192: too little", "larger -c")
}

func TestDoctorFindsItsKeyAsRunDoes(t *testing.T) {
	sh := newShell(t)
	sh.env = []string{"OPENAI_API_KEY=openai-key", "ANTHROPIC_AUTH_TOKEN=anthropic-key", "OWN=own-key"}
	sh.script("claude", "")
	sh.write("own.yaml", "upstreams: {default: {apiKeyEnv: OWN}}")
	for args, want := range map[string]string{"": "openai-key", "./claude": "anthropic-key", "--config own.yaml ./claude": "own-key"} {
		server := watch(t, fakemodel.Options{Window: 32768}, nil)
		sh.exits(0, strings.Fields("doctor --upstream "+server.URL+" "+args)...)
		for _, key := range []string{"openai-key", "anthropic-key", "own-key"} {
			if server.saw(key) != (key == want) {
				t.Errorf("doctor %s: sent %s: %t", args, key, server.saw(key))
			}
		}
	}
}

func TestRunWarnsAndGoesOn(t *testing.T) {
	sh := newShell(t)
	sh.script("opencode", "echo started >&2")
	ollama := watch(t, fakemodel.Options{Flavour: fakemodel.Ollama, Window: 4096}, nil)
	for args, want := range map[string]string{
		hangUp(t) + " --model m":      "cannot reach",
		ollama.URL + " --model other": "other is not listed",
		ollama.URL:                    "Ollama has not loaded fake",
		watch(t, fakemodel.Options{Window: 4096}, nil).URL:            "opencode needs at least",
		watch(t, fakemodel.Options{Window: 1 << 16}, nil).URL + " --": "",
	} {
		_, stderr := sh.exits(0, strings.Fields("run --upstream "+args+" ./opencode")...)
		before, _, started := strings.Cut(stderr, "started\n")
		if !started || !strings.Contains(before, want) || (want == "") != (before == "") {
			t.Errorf("%s: want %q before the agent starts, got %q", args, want, stderr)
		}
	}
	if ollama.saw("POST /api/generate") || ollama.saw("POST /api/chat") || ollama.saw("POST /v1") {
		t.Error("the checks made Ollama load a model")
	}
}

func TestServeWarnsAndGoesOn(t *testing.T) {
	sh := newShell(t)
	gateway := sh.command("serve", "--upstream", hangUp(t), "--listen", "127.0.0.1:0")
	stderr, err := gateway.StderrPipe()
	sh.check(err)
	sh.check(gateway.Start())
	var printed strings.Builder
	for !strings.Contains(printed.String(), "The window is looked up") {
		_, err := io.CopyN(&printed, stderr, 1)
		sh.check(err)
	}
	sh.contains(printed.String(), "handoff: warning: cannot reach")
	sh.check(gateway.Process.Signal(os.Interrupt))
	sh.check(gateway.Wait())
}

func TestAFoundServerGetsNoKey(t *testing.T) {
	sh := newShell(t)
	server := watch(t, fakemodel.Options{Window: 32768}, nil)
	stranger := watch(t, fakemodel.Options{Flavour: fakemodel.Opaque}, nil)
	sh.env = []string{"OPENAI_API_KEY=" + secretKey, "OWN=" + secretKey, serversVariable + "=" + hangUp(t) + " " + stranger.URL + " " + server.URL}
	sh.write(".handoff/config.yaml", "upstreams: {default: {apiKeyEnv: OWN}}")
	sh.agent("agent", "", turnOf(10))

	_, stderr := sh.exits(0, "run", "--", "./agent")
	sh.contains(stderr, "using llama.cpp at "+server.URL, "turns 1,")
	report, _ := sh.exits(0, "doctor", "--", "./agent")
	sh.contains(report, "llama.cpp at "+server.URL+", found")
	if server.saw(secretKey) || stranger.saw(secretKey) {
		t.Error("a server that nobody named was sent the key")
	}

	sh.exits(0, "run", "--upstream", server.URL, "--", "./agent")
	if !server.saw(secretKey) {
		t.Error("a named server was not sent the key")
	}
}

func TestSeveralServersAreListed(t *testing.T) {
	sh := newShell(t)
	llama, ollama := watch(t, fakemodel.Options{}, nil), watch(t, fakemodel.Options{Flavour: fakemodel.Ollama}, nil)
	sh.env = []string{serversVariable + "=" + llama.URL + " " + ollama.URL}
	sh.exits(0, "run", "--upstream", scriptedUpstream(t), "--", "/bin/sh", "-c", "")
	if llama.saw("GET") {
		t.Error("there was a search, although a server was named")
	}

	_, stderr := sh.exits(1, "run", "--", "/bin/sh")
	report, _ := sh.exits(1, "doctor")
	for _, text := range []string{stderr, report} {
		sh.contains(text, "llama.cpp at "+llama.URL, "Ollama at "+ollama.URL, "--upstream")
	}
}
