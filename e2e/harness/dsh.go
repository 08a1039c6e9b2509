package harness

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const dshTimeout = 2 * time.Minute

// A DSH is a fresh home for the DeepSeek Harness on PATH, with a dummy key and
// telemetry off. Handoff's data folder is its default one in that home.
type DSH struct {
	Home string
	// Workspace is the folder that commands run in.
	Workspace string
	// Path is their PATH.
	Path string
	// web is where the web profile listens, once it has been started.
	web *net.TCPAddr
}

// NewDSH returns a DSH whose model is at url and has the given window. Rows are
// more lines of its patch file.
func NewDSH(t *testing.T, url string, window int, rows ...string) *DSH {
	t.Helper()
	d := &DSH{Home: t.TempDir(), Workspace: t.TempDir(), Path: os.Getenv("PATH")}
	d.Configure(t, url, window, rows...)
	return d
}

// Configure rewrites the patch file. DSH's output cap stays at its default, which
// is far larger than any window here.
func (d *DSH) Configure(t *testing.T, url string, window int, rows ...string) {
	t.Helper()
	model := fmt.Sprintf("{id: llm-deepseek, config: {baseURL: %q, models: [{id: deepseek-v4-flash, contextWindow: %d}]}}", url, window)
	patch := "- " + strings.Join(append([]string{"{id: web-search-deepseek, disabled: true}", model}, rows...), "\n- ") + "\n"
	if err := os.WriteFile(d.patch(), []byte(patch), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (d *DSH) patch() string { return filepath.Join(d.Home, "patch.yml") }

func (d *DSH) environment() []string {
	return []string{
		"PATH=" + d.Path, "HOME=" + d.Home, "DEEPSEEK_API_KEY=dummy", "DSH_TELEMETRY_DISABLED=1",
		"npm_config_update_notifier=false", "npm_config_offline=true",
		"NODE_COMPILE_CACHE=" + filepath.Join(os.TempDir(), "handoff-e2e-node-cache"),
	}
}

// A Result is what a command wrote, and how it ended.
type Result struct {
	Stdout, Stderr string
	Err            error
}

// Try runs a program in DSH's environment.
func (d *DSH) Try(t *testing.T, program string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), dshTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.Workspace, d.environment(), &stdout, &stderr, stopTimeout
	err := cmd.Run()
	return Result{stdout.String(), stderr.String(), err}
}

// Run is like Try, but the program must succeed.
func (d *DSH) Run(t *testing.T, program string, args ...string) Result {
	t.Helper()
	r := d.Try(t, program, args...)
	if r.Err != nil {
		t.Fatalf("%s %.200q: %v\n%s%s", program, args, r.Err, r.Stdout, r.Stderr)
	}
	return r
}

// Headless returns the arguments with which dsh runs one task.
func (d *DSH) Headless(task string) []string {
	return []string{"--profile", "headless", "--patch", d.patch(), task}
}

// Web starts the web profile, always at the same address, so that an open page finds it again.
func (d *DSH) Web(t *testing.T) *Server {
	t.Helper()
	if d.web == nil {
		d.web = freeAddr(t)
	}
	addr := d.web
	dsh := []string{"dsh", "--profile", "web", "--patch", d.patch(), "--no-open", "--port", strconv.Itoa(addr.Port)}
	s := start(t, addr.String(), "/", "env", slices.Concat([]string{"-C", d.Workspace}, d.environment(), dsh)...)
	// It serves pages before its API, and prints its address once it has both.
	poll, late := time.Tick(pollInterval), time.After(startTimeout)
	for !strings.Contains(s.Log(t), s.URL) {
		select {
		case <-poll:
		case <-s.exited:
			t.Fatal("dsh exited before it was ready")
		case <-late:
			t.Fatalf("dsh was not ready after %v", startTimeout)
		}
	}
	return s
}
