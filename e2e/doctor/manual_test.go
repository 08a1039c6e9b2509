//go:build linux

package doctor

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/handoff/handoff/e2e/tinymodel"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// A step says what a command of the manual must do. One with a url is a server, which must show the text there.
type step struct{ command, url, shows string }

func TestTheREADME(t *testing.T) {
	newReader(t).follow("README.md",
		step{command: "go run", shows: "# Context Handoff"},
		step{command: "go test"},
		step{command: "go install"},
		step{command: "handoff run", shows: "turns 1"},
		step{command: "handoff dsh install", shows: "handoff-dsh"},
		step{"handoff serve", "http://127.0.0.1:8787/v1/models", "fake"},
	)
}

func TestGettingStarted(t *testing.T) {
	r := newReader(t)
	r.check(os.WriteFile(filepath.Join(r.project, "model.gguf"), tinymodel.GGUF(), 0o600))
	r.check(os.MkdirAll(filepath.Join(r.home, "go/bin"), 0o700))
	r.check(os.Symlink(string(handoff), filepath.Join(r.home, "go/bin/handoff")))
	r.follow("docs/getting-started.md",
		step{"llama-server", "http://127.0.0.1:8080/props", `"n_ctx":8192`},
		step{"ollama", "http://127.0.0.1:11434/api/version", "version"},
		step{command: "handoff doctor", shows: "pi sent a fixed prompt"},
		step{command: "handoff run", shows: "turns 4, handoffs [1-9]"},
		step{command: "handoff show", shows: "(?s)^# Context Handoff.*The scripted model has read.*Then sum them up"},
		step{command: "handoff why", shows: "The model sees it"},
		step{command: "handoff pin"},
		step{command: "handoff run", shows: "It is pinned"},
		step{"handoff serve", "http://127.0.0.1:8787/", "Read docs/gateway.md"},
	)
}

// A reader is a new user in a clone, who has Go, pi and DSH.
type reader struct {
	*user
	serving bool
}

func newReader(t *testing.T) *reader {
	u := newUser(t)
	root, err := filepath.Abs("../..")
	u.check(err)
	files, err := os.ReadDir(root)
	u.check(err)
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), ".") {
			u.check(os.Symlink(filepath.Join(root, file.Name()), filepath.Join(u.project, file.Name())))
		}
	}
	caches, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE").Output()
	u.check(err)
	build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	path := strings.Join([]string{filepath.Join(u.home, "go/bin"), filepath.Dir(u.install("pi")), os.Getenv("PATH")}, ":")
	u.env = append(u.env, "PATH="+path, "GOCACHE="+build, "GOMODCACHE="+modules, "GOTOOLCHAIN=local", "CGO_ENABLED=0",
		"DSH_TELEMETRY_DISABLED=1", "npm_config_update_notifier=false", "OLLAMA_NO_CLOUD=1")
	return &reader{user: u}
}

// follow runs each line of a page's shell blocks, which must be those of the steps.
func (r *reader) follow(page string, steps ...step) {
	text, err := os.ReadFile(filepath.Join(r.project, page))
	r.check(err)
	var lines []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllSubmatch(text, -1) {
		lines = append(lines, strings.Split(string(block[1]), "\n")...)
	}
	if len(lines) != len(steps) {
		r.Fatalf("%s has %d commands, and the test %d", page, len(lines), len(steps))
	}
	for i, s := range steps {
		line := lines[i]
		if !strings.HasPrefix(line, s.command) {
			r.Fatalf("%s has %q where the test has %q", page, line, s.command)
		}
		if s.command == "go test" { // it is too slow to run twice
			if ci, err := os.ReadFile("../../.ci/run"); err != nil || !bytes.Contains(ci, []byte(" "+line+"\n")) {
				r.Errorf(".ci/run does not run %q (%v)", line, err)
			}
			continue
		}
		if strings.HasPrefix(line, "handoff") && !r.serving { // the real servers have no model that can work
			r.serving = true
			r.serveOn("8080", fakemodel.New(fakemodel.Options{Window: 8 << 10, Turn: readsThePages()}))
		}
		if shown := r.do(line, s.url); !regexp.MustCompile(s.shows).MatchString(shown) {
			r.Fatalf("%s: want %q in:\n%s", line, s.shows, shown)
		}
	}
}

// readsThePages is a model that reads the files which its prompt names.
func readsThePages() fakemodel.Script {
	read := 0
	return func(r *fakemodel.Request) fakemodel.Reply {
		if pages := regexp.MustCompile(`Read (docs/\S+), (\S+) and (\S+),`).FindStringSubmatch(r.Render()); read+1 < len(pages) {
			read++
			return fakemodel.Reply{Calls: []fakemodel.ToolCall{{Name: "read", Arguments: fmt.Sprintf(`{"path":%q}`, pages[read])}}}
		}
		if strings.Contains(r.Render(), "Pinned by the user") {
			return fakemodel.Reply{Text: "It is pinned."}
		}
		return fakemodel.Reply{Text: "That is all."}
	}
}

// do returns what a command prints or, if it is a server, what it shows at a url.
func (r *reader) do(line, url string) string {
	var out bytes.Buffer
	cmd := exec.CommandContext(r.Context(), "sh", "-c", "exec "+line)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.project, r.env, strings.NewReader(""), &out, &out
	if strings.HasPrefix(line, "handoff run -- pi ") {
		cmd.Stdin = strings.NewReader("Hello.") // as the user would type
	}
	r.check(cmd.Start())
	var page []byte
	if url != "" {
		for deadline := time.Now().Add(time.Minute); page == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			page = r.get(url)
		}
		r.check(cmd.Process.Signal(syscall.SIGINT))
	}
	if err := cmd.Wait(); err != nil || url != "" && page == nil {
		r.Fatalf("%s: %v\n%s", line, err, &out)
	}
	r.Logf("$ %s\n%.2000s", line, &out)
	if url != "" {
		return string(page)
	}
	return out.String()
}

// get returns nil unless the answer is 200.
func (r *reader) get(url string) []byte {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, url, nil)
	r.check(err)
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if r.check(err); resp.StatusCode != http.StatusOK {
		return nil
	}
	return page
}
