package config_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/config"
)

var saved = config.Budget{MaxTokens: 2048, RetainTokens: 4000, ThresholdRatio: 0.7, FitToWindow: true}

func overwrite(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
}

// follow starts from a file with that text, or from none if it is empty.
func follow(t testing.TB, text string) *config.Live {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if text != "" {
		overwrite(t, path, text)
	}
	first, err := config.Load(path, false)
	if err != nil {
		t.Fatal(err)
	}
	first.SetUpstream("http://127.0.0.1:1")
	return config.Follow(path, first, slog.New(slog.DiscardHandler))
}

func TestSaveKeepsTheRestOfTheFile(t *testing.T) {
	const (
		block = "  maxTokens: 2048\n  retainTokens: 4000\n  thresholdRatio: 0.7\n  fitToWindow: true\n"
		flow  = `"maxTokens": 2048, "retainTokens": 4000, "thresholdRatio": 0.7, "fitToWindow": true`
	)
	for name, c := range map[string]struct{ before, after string }{
		"no file":       {"", "compaction:\n" + block},
		"only comments": {"# mine", "# mine\ncompaction:\n" + block},
		"no section":    {"---\nhistory:\n  tools: never\n", "---\nhistory:\n  tools: never\ncompaction:\n" + block},
		"empty section": {"compaction: # soon\n\nhistory:\n", "compaction: # soon\n" + block + "\nhistory:\n"},
		"null section":  {"compaction: ~", "compaction:\n" + block},
		"comments and a ratio": {
			"# 设置\ncompaction:\n\n    # the tail\n    retainRatio: 0.1  # a tenth\n    maxTokens: 2k\n    'thresholdRatio': \"0.9\"\n    modelPolicies:\n      - {provider: p, model: m, maxTokens: 1k}\n",
			"# 设置\ncompaction:\n    fitToWindow: true\n\n    # the tail\n    retainTokens: 4000  # a tenth\n    maxTokens: 2k\n    'thresholdRatio': 0.7\n    modelPolicies:\n      - {provider: p, model: m, maxTokens: 1k}\n",
		},
		"empty keys": {
			"compaction:\n  retainRatio: 0.1\n  retainTokens: # unset\n  maxTokens:\n  thresholdRatio: &t 0.5\n  fitToWindow: off",
			"compaction:\n  retainRatio: null\n  retainTokens: 4000 # unset\n  maxTokens: 2048\n  thresholdRatio: &t 0.7\n  fitToWindow: true",
		},
		"BOM and CRLF":        {"\ufeff# mine\r\ncompaction:\r\n", "\ufeff# mine\r\ncompaction:\r\n" + strings.ReplaceAll(block, "\n", "\r\n")},
		"another encoding":    {"# \xc9\xe8\xd6\xc3\n", "# \xc9\xe8\xd6\xc3\ncompaction:\n" + block},
		"empty braces":        {"compaction: {} # none\n", "compaction: {" + flow + "} # none\n"},
		"JSON, empty section": {`{"compaction":null}`, `{"compaction": {` + flow + `}}`},
		"JSON, no section":    {`{"history":{}}`, `{"compaction": {` + flow + `}, "history":{}}`},
		"JSON": {
			`{"compaction":{"modelPolicies":[{"provider":"p","model":"千问","maxTokens":9}],"maxTokens":7,"retainRatio":0.2}}`,
			`{"compaction":{"thresholdRatio": 0.7, "fitToWindow": true, "modelPolicies":[{"provider":"p","model":"千问","maxTokens":9}],"maxTokens": 2048,"retainTokens": 4000}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := follow(t, c.before)
			if err := live.Save(live.State().Version, saved); err != nil {
				t.Fatal(err)
			}
			after, _ := os.ReadFile(live.Path())
			if diff := cmp.Diff(c.after, string(after)); diff != "" {
				t.Errorf("file (-want +got):\n%s", diff)
			}
			if got := config.BudgetOf(live.Config().Compaction.Base); got != saved {
				t.Errorf("in force: %+v", got)
			}
		})
	}
}

func TestSaveRefuses(t *testing.T) {
	for _, c := range []struct{ text, version, want string }{
		{"# mine\n", "stale", config.ErrConflict.Error()},
		{"compaction:\n  maxTokens: >-\n    8k\n", "", config.ErrLayout.Error()},
		{"compaction:\n  modelPolicies: [{provider: p, model: m, retainRatio: 0.75}]\n", "", "must be below thresholdRatio"},
	} {
		live := follow(t, c.text)
		err := live.Save(live.State().Version+c.version, saved)
		if after, _ := os.ReadFile(live.Path()); err == nil || !strings.Contains(err.Error(), c.want) || string(after) != c.text {
			t.Errorf("%q: error %v, file %q; want %q", c.text, err, after, c.want)
		}
	}
}

func TestSaveKeepsALinkAndItsMode(t *testing.T) {
	live, target := follow(t, ""), filepath.Join(t.TempDir(), "dotfile")
	overwrite(t, target, "# mine\n")
	if err := os.Symlink(target, live.Path()); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(target)
	if err := live.Save(live.State().Version, saved); err != nil {
		t.Fatal(err)
	}
	if after, _ := os.Stat(target); after.Mode() != before.Mode() || after.Size() <= before.Size() {
		t.Errorf("the target has mode %v and %d bytes", after.Mode(), after.Size())
	}
	if err := errors.Join(os.Chmod(target, 0o400), live.Save(live.State().Version, saved)); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("saving a read-only file: %v", err)
	}
}

func TestLiveFollowsEdits(t *testing.T) {
	live := follow(t, "compaction: {maxTokens: 100}")
	for _, step := range []struct {
		text            string
		maxTokens       int
		broken, restart bool
	}{
		{text: "compaction: {maxTokens: 200}", maxTokens: 200},
		{text: "compaction: {maxTokens: -3}", maxTokens: 200, broken: true},
		{text: "compaction: {summarizationProvider: p, summarizationModel: m}", maxTokens: 200, broken: true},
		{text: "compaction: {maxTokens: 300}\nupstreams: {p: {url: 'http://127.0.0.1:2'}}", maxTokens: 300, restart: true},
		{text: "compaction: {maxTokens: 400}", maxTokens: 400},
	} {
		overwrite(t, live.Path(), step.text)
		s := live.State()
		if s.Config.Compaction.Base.MaxTokens != step.maxTokens || (s.Fault != nil) != step.broken || s.NeedsRestart != step.restart || len(s.Config.Upstreams) != 1 {
			t.Errorf("after %q: %+v with %+v", step.text, s, s.Config)
		}
		if step.broken && live.Save(s.Version, saved) == nil {
			t.Errorf("%q was overwritten", step.text)
		}
	}
}

func BenchmarkLiveConfig(b *testing.B) {
	live := follow(b, "compaction: {maxTokens: 100}")
	for b.Loop() {
		live.Config()
	}
}
