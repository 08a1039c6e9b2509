package main

import (
	"path/filepath"
	"regexp"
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
