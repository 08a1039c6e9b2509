package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/shorten"
)

var valuesOnly = cmpopts.IgnoreUnexported(Config{})

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("config.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const everyKey = `# Every key, none at its default.
upstreams:
  default:
    url: "http://127.0.0.1:8080/v1"
    dialect: messages # a comment
    apiKeyEnv: KEY
    local: false
    models:
      qwen2.5:7b: {window: 32k}
      3.10:
        window: 8192
tools:
  shorten: always
  drop: [task]
clients:
  maxRequestMB: 128
history:
  tools: never
compaction:
  auto: false
  fitToWindow: false
  thresholdRatio: 1
  retainTokens: 0
  maxTokens: 2k
  compactionRetries: 3
  maxOverflowRetries: 0
  summarizationProvider: default
  summarizationModel: modèle
  summarize: always
  fallback: false
`

func TestEveryKeyHoweverSaved(t *testing.T) {
	want := &Config{
		Upstreams: map[string]Upstream{"default": {
			URL: "http://127.0.0.1:8080/v1", Dialect: DialectMessages, APIKeyEnv: "KEY", Local: new(false),
			Windows: map[string]int{"qwen2.5:7b": 32768, "3.10": 8192},
		}},
		History: History{Tools: ToolsNever},
		Clients: Clients{MaxRequestMB: 128},
		Tools:   shorten.Policy{Shorten: shorten.Always, Drop: []string{"task"}},
		Compaction: Compaction{Base: compact.Policy{
			ThresholdRatio: 1, MaxTokens: 2048, CompactionRetries: 3, AlwaysSummarize: true,
			SummarizationProvider: "default", SummarizationModel: "modèle",
		}},
		Relay: relay.DefaultPolicy(),
	}
	crlf := strings.ReplaceAll(everyKey, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            everyKey,
		"BOM":              "\uFEFF" + everyKey,
		"CRLF":             crlf,
		"UTF-16":           utf16,
		"blank lines":      "\n" + strings.ReplaceAll(everyKey, "\n", "\n  \n\n"),
		"trailing space":   strings.ReplaceAll(everyKey, "\n", " \t\n"),
		"no final newline": strings.TrimSpace(everyKey),
		"document marks":   "%YAML 1.2\n---\n" + everyKey + "...\n",
		"letter case":      strings.NewReplacer("messages", "Messages", "never", "NEVER", "false", "No", "2k", "2K").Replace(everyKey),
		"JSON": `{
	"upstreams":{"default":{"url":"http://127.0.0.1:8080/v1","dialect":"messages","apiKeyEnv":"KEY","local":false,
		"models":{"qwen2.5:7b":{"window":"32k"},"3.10":{"window":8192}}}},
	"clients": {"maxRequestMB": 128}, "history":{"tools":"never"}, "tools":{"shorten":"always","drop":["task"]},
	"compaction":{"auto":false,"fitToWindow":false,"thresholdRatio":1,"retainTokens":0,"retainRatio":null,
		"maxTokens":2048,"compactionRetries":3,"maxOverflowRetries":0,"modelPolicies":[],
		"summarizationProvider":"default","summarizationModel":"mod\u00e8le","summarize":"always","fallback":false}}`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustParse(t, text), valuesOnly); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestNothingSetGivesDefaults(t *testing.T) {
	for _, text := range []string{
		"", "\n\n", "\uFEFF", "# only a comment", "---\n", "{}", "null",
		"upstreams:\nhistory:\ncompaction:\n",
		"upstreams:\n  default:\n    models:\n      m:\ncompaction:\n  # maxTokens: 1\n  modelPolicies:\n  maxTokens:",
	} {
		if diff := cmp.Diff(Default().Settings(), mustParse(t, text).Settings()); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "config.yaml")

	c, err := Load(path, false)
	if err != nil || !cmp.Equal(Default(), c, valuesOnly) {
		t.Errorf("optional file missing: got %+v, %v; want the defaults", c, err)
	}
	if _, err := Load(path, true); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("required file missing: got %v", err)
	}
	if _, err := Load(dir, false); err == nil {
		t.Error("a folder was accepted")
	}
	if err := os.WriteFile(path, []byte(strings.Repeat("#\n", maxFileSize)), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, false); err == nil || err.Error() != path+": larger than 128 KB" {
		t.Errorf("large file: got %v", err)
	}
}

func TestExample(t *testing.T) {
	c, err := Load("../../examples/config.yaml", true)
	if err != nil {
		t.Fatal(err)
	}
	if err := c.CheckRoutes(); err != nil {
		t.Error(err)
	}
	if got := c.Policy(DefaultUpstream, "qwen3-4b").SummarizationModel; got != "qwen3-32b" {
		t.Errorf("summary model = %q, want qwen3-32b", got)
	}
}

func TestReferenceGivesEveryDefault(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range Default().Settings() {
		row := "| `" + s.Key[strings.LastIndex(s.Key, ".")+1:] + "` | `" + s.Value + "` |"
		if row = strings.Replace(row, "``", "none", 1); !strings.Contains(string(doc), row) {
			t.Errorf("no row %s", row)
		}
	}
}

func TestSettings(t *testing.T) {
	c, err := Parse("some/folder/config.yaml", []byte(`upstreams:
  default:
    url: http://127.0.0.1:1
    local: true
    models: {qwen2.5: {window: 8k}}
compaction:
  retainRatio: 0.25
  modelPolicies:
    - provider: default
      model: m
      maxTokens: 1k
`))
	if err != nil {
		t.Fatal(err)
	}
	c.SetUpstream("http://me:secret@127.0.0.1:2/v1?key=secret")
	c.SetUpstream("")
	want := []Setting{
		{"upstreams.default.url", "http://xxxxx@127.0.0.1:2/v1?xxxxx", "--upstream"},
		{"upstreams.default.dialect", "chat", "default"},
		{"upstreams.default.apiKeyEnv", "", "default"},
		{"upstreams.default.local", "true", "config.yaml:4"},
		{"upstreams.default.translate", "auto", "default"},
		{`upstreams.default.models."qwen2.5".window`, "8192", "config.yaml:5"},
		{"history.tools", "auto", "default"},
		{"tools.shorten", "auto", "default"},
		{"tools.drop", "[]", "default"},
		{"clients.injectedTags", "[]", "default"},
		{"clients.maxRequestMB", "64", "default"},
		{"compaction.auto", "true", "default"},
		{"compaction.fitToWindow", "true", "default"},
		{"compaction.thresholdRatio", "0.8", "default"},
		{"compaction.retainRatio", "0.25", "config.yaml:7"},
		{"compaction.maxTokens", "8192", "default"},
		{"compaction.compactionRetries", "1", "default"},
		{"compaction.maxOverflowRetries", "1", "default"},
		{"compaction.summarizationProvider", "", "default"},
		{"compaction.summarizationModel", "", "default"},
		{"compaction.summarize", "auto", "default"},
		{"compaction.fallback", "true", "default"},
		{"compaction.modelPolicies[0].provider", "default", "config.yaml:9"},
		{"compaction.modelPolicies[0].model", "m", "config.yaml:10"},
		{"compaction.modelPolicies[0].maxTokens", "1024", "config.yaml:11"},
		{"retention.maxAge", "", "default"},
	}
	got := slices.DeleteFunc(c.Settings(), func(s Setting) bool { return strings.HasPrefix(s.Key, "relay.") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
