package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
)

func TestConfigShowsWhatIsInForce(t *testing.T) {
	sh := newShell(t)
	sh.write(".handoff/config.yaml", "\ufeffcompaction:\r\n  maxTokens: 1234\r\n")
	stdout, _ := sh.exits(0, "config", "--window", "8k")
	sh.contains(stdout, "Data folder: "+filepath.Join(sh.home, ".handoff"), "window 8192")
	for _, row := range []string{`compaction.maxTokens +1234 +.*config.yaml`, `compaction.auto +true +default`} {
		if !regexp.MustCompile(row).MatchString(stdout) {
			t.Errorf("no row %q in:\n%s", row, stdout)
		}
	}
	stdout, _ = sh.exits(0, "config", "--json")
	sh.check(wire.Unmarshal(stdout, new([]map[string]any)))
	sh.contains(stdout, "1234")
}

func TestDataFlagOverridesTheEnvironment(t *testing.T) {
	sh := newShell(t)
	sh.env = []string{"HANDOFF_HOME=from-env"}
	stdout, _ := sh.exits(0, "config")
	sh.contains(stdout, "Data folder: from-env\n")
	stdout, _ = sh.exits(0, "config", "--data", "from-flag")
	sh.contains(stdout, "Data folder: from-flag\n")
}

func TestConfigWarnsOfAnUnusableUpstream(t *testing.T) {
	sh := newShell(t)
	_, stderr := sh.exits(0, "config", "--upstream", "ftp://127.0.0.1")
	sh.contains(stderr, "would refuse", "must start with http://")
}

func TestConfigWarnsOfProvidersThatAreNoUpstreams(t *testing.T) {
	sh := newShell(t)
	sh.write(".handoff/config.yaml", `compaction:
  modelPolicies:
    - {provider: default, model: m, maxTokens: 1k}
    - {provider: ollama, model: m, maxTokens: 1k}
relay: {summary: {provider: far, model: m}}
`)
	_, stderr := sh.exits(0, "config", "--upstream", "http://127.0.0.1:1")
	sh.contains(stderr, "config.yaml:4: compaction.modelPolicies[1].provider", "config.yaml:5: relay.summary.provider")
	if strings.Contains(stderr, "modelPolicies[0]") {
		t.Errorf("a policy that applies is doubted:\n%s", stderr)
	}
}

// An MCP client's settings, or --data=~/x, pass through no shell that would expand it.
func TestATildeIsTheHomeFolder(t *testing.T) {
	sh := newShell(t)
	sh.write("mine.yaml", "compaction: {maxTokens: 1234}")
	stdout, _ := sh.exits(0, "config", "--data=~/kept", "--config=~/mine.yaml")
	sh.contains(stdout, "Data folder: "+filepath.Join(sh.home, "kept")+"\n", "1234")
}
