package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// asProgram makes the test binary run as handoff, so that tests see what a user
// does: two streams, an exit status, and the answer to a signal.
const asProgram = "HANDOFF_TEST_AS_PROGRAM"

// asAgent makes it run as an agent that sends one request.
const asAgent = "HANDOFF_TEST_AS_AGENT"

// serversVariable lists the addresses that stand in for the usual ones, so that
// no test can reach a server that it did not start.
const serversVariable = "HANDOFF_TEST_SERVERS"

func TestMain(m *testing.M) {
	usualServers = strings.Fields(os.Getenv(serversVariable))
	switch {
	case os.Getenv(asAgent) != "":
		if err := postAsAgent(); err != nil {
			log.Fatal(err)
		}
	case os.Getenv(asProgram) != "":
		main()
	default:
		m.Run()
	}
}

// postAsAgent sends its input to the gateway that its variables name.
func postAsAgent() error {
	r, err := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", os.Stdin)
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	r.Header.Set("X-Api-Key", os.Getenv("OPENAI_API_KEY"))
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(os.Stdout, resp.Body)
	return err
}

// A shell runs handoff with a home of its own, which is also its directory.
type shell struct {
	*testing.T
	home string
	env  []string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	return &shell{T: t, home: t.TempDir()}
}

func (sh *shell) check(err error) {
	sh.Helper()
	if err != nil {
		sh.Fatal(err)
	}
}

func (sh *shell) command(args ...string) *exec.Cmd {
	program, err := os.Executable()
	sh.check(err)
	cmd := exec.CommandContext(sh.Context(), program, args...)
	cmd.Dir, cmd.Env = sh.home, append([]string{asProgram + "=1", "HOME=" + sh.home, "USERPROFILE=" + sh.home}, sh.env...)
	return cmd
}

// exits runs handoff, which must end with the given status.
func (sh *shell) exits(status int, args ...string) (stdout, stderr string) {
	sh.Helper()
	var out, diagnostics bytes.Buffer
	cmd := sh.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		sh.check(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		sh.Fatalf("handoff %q: exit status %d, want %d\n%s", args, got, status, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

func (sh *shell) write(name, text string) {
	path := filepath.Join(sh.home, name)
	sh.check(os.MkdirAll(filepath.Dir(path), 0o700))
	sh.check(os.WriteFile(path, []byte(text), 0o600))
}

func (sh *shell) contains(text string, wants ...string) {
	sh.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			sh.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestMistypedSubcommandFails(t *testing.T) {
	sh := newShell(t)
	_, stderr := sh.exits(1, "dsh", "instal")
	sh.contains(stderr, `unknown command "instal"`)
}

func TestVersion(t *testing.T) {
	stdout, _ := newShell(t).exits(0, "--version")
	if words := strings.Fields(stdout); len(words) != 3 || words[0] != "handoff" {
		t.Errorf("printed %q", stdout)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", `[{"role":"user","content":"hi"}]`)
	sh.write("system.json", `[{"role":"system","content":"hi"}]`)
	sh.write("typo.yaml", "compaction:\n  maxTokns: 5\n")
	for args, want := range map[string]string{
		"frobnicate":                       "unknown command",
		"compact":                          "give either a FILE or --session ID",
		"compact chat.json --session x":    "give either a FILE or --session ID",
		"compact absent.json":              "absent.json",
		"compact .":                        "not a regular file",
		"compact system.json":              "holds no messages",
		"compact chat.json --window wide":  "--window",
		"compact chat.json --model m":      "--model needs a server",
		"compact --session x":              "no such session",
		"export x":                         "`handoff sessions` lists them",
		"export":                           "usage: handoff export ID",
		"serve http://127.0.0.1:1":         "usage: handoff serve [--upstream URL]",
		"delete x":                         "`handoff sessions` lists them",
		"sessions --data chat.json":        "create the data folder",
		"config --config absent.yaml":      "absent.yaml",
		"config --config typo.yaml":        "maxTokns",
		"serve --token-env UNSET":          "that one is not set",
		"serve --upstream ftp://127.0.0.1": "must start with http://",
		"serve --config typo.yaml":         "maxTokns",
	} {
		stdout, stderr := sh.exits(1, strings.Fields(args)...)
		if stdout != "" || !strings.HasPrefix(stderr, "handoff: ") || !strings.Contains(stderr, want) {
			t.Errorf("handoff %s: stdout %q, stderr %q, want %q", args, stdout, stderr, want)
		}
	}
}

func (sh *shell) decode(v any, args ...string) {
	stdout, _ := sh.exits(0, append(args, "--json")...)
	sh.check(json.Unmarshal([]byte(stdout), v))
}
