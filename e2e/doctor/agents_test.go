//go:build linux

package doctor

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// These turn off every agent's telemetry and updates.
var (
	quietEnv = []string{
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true", "PI_OFFLINE=1", "PI_TELEMETRY=0",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
	}
	quietSettings = map[string]string{
		".codex/config.toml": `check_for_update_on_startup = false
			analytics.enabled = false
			feedback.enabled = false
			otel.metrics_exporter = "none"
			features = {plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false}`,
		".qwen/settings.json": `{"$version": 4, "general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
			"privacy": {"usageStatisticsEnabled": false}}`,
	}
)

func TestAgentsAreMeasured(t *testing.T) {
	for _, name := range []string{"opencode", "pi", "codex", "claude", "qwen"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			program := u.install(name)
			model := fakemodel.New(fakemodel.Options{Window: 32 << 10})
			u.serveOn("8080", model)

			u.run(0, []string{"doctor", "--", program}, name+" sent a fixed prompt")
			u.run(1, []string{"doctor", "--window", "3k", "--", program}, "too little to work in")

			for _, call := range model.Calls() {
				if len(call.Tools) > 0 {
					t.Error("the agent's request reached the model")
				}
			}
			if left, _ := os.ReadDir(u.project); len(left) > 0 {
				t.Errorf("the agent left %v in the project", left)
			}
			u.checkNoSession()
		})
	}
}

// install gives the user an agent, and returns its path.
func (u *user) install(name string) string {
	node, err := exec.LookPath("node")
	u.check(err)
	u.env = append(append(u.env, "PATH="+filepath.Dir(node)+":/usr/bin:/bin"), quietEnv...)
	for file, text := range quietSettings {
		path := filepath.Join(u.home, file)
		u.check(os.MkdirAll(filepath.Dir(path), 0o700))
		u.check(os.WriteFile(path, []byte(text), 0o600))
	}
	program, err := filepath.Abs(filepath.Join(cmp.Or(os.Getenv("HANDOFF_E2E_AGENTS"), "../agents"), "node_modules/.bin", name))
	u.check(err)
	return program
}

// checkNoSession wants the prompt in no file of the home, or the user's next
// --continue might resume it.
func (u *user) checkNoSession() {
	u.check(filepath.WalkDir(u.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte("Hello from handoff doctor")) {
			u.Errorf("the prompt was saved in %s", path)
		}
		return err
	}))
}
