//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestDSHInstallAndRemove(t *testing.T) {
	t.Parallel()
	const profile = "my 配置"
	rig := newDSHRig(t, fakemodel.Options{Window: 16 << 10})
	status := func() string { return rig.Try(t, string(handoff), "dsh", "status", "--profile", profile).Stdout }
	rows := func() string { return rig.Run(t, "dsh", "--profile", profile, "--dump-config").Stdout }

	wantText(t, "the status", status(), "Not installed")
	rig.install(t, profile)
	wantText(t, "the status", status(), "Installed in profile "+profile)
	wantText(t, "the plugin list", rig.Run(t, "dsh", "plugin", "--profile", profile, "list", "--depth", "0").Stdout, "handoff-dsh")
	wantText(t, "the rows", rows(), "id: handoff-compaction", "retainTokens: 16000", "fitToWindow: true",
		"dsh-compaction-basic'\n  disabled: true", "id: command-compact", "id: auto-summary", "thresholdTokens: 100000000", "delivery: parent")

	rig.Run(t, string(handoff), "dsh", "remove", "--profile", profile)
	wantText(t, "the status", status(), "Not installed")
	if after := rows(); strings.Contains(after, "handoff") || strings.Contains(after, "dsh-compaction-basic'\n  disabled: true") {
		t.Errorf("the rows after removal:\n%s", after)
	}
}

// TestDSHPlainSources installs with DSH's own command, from sources that have no binary.
func TestDSHPlainSources(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10})
	repository := t.TempDir()
	if err := os.CopyFS(filepath.Join(repository, "dsh"), os.DirFS("../dsh")); err != nil {
		t.Fatal(err)
	}
	manifest, err := filepath.Abs("../package.json")
	if err != nil {
		t.Fatal(err)
	}
	rig.Run(t, "cp", manifest, repository)
	git := func(args ...string) string {
		options := []string{"-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"}
		return strings.TrimSpace(rig.Run(t, "git", append(options, args...)...).Stdout)
	}
	git("init")
	git("add", ".")
	git("commit", "-m", "Add the bundle")
	add := func(source string) { rig.Run(t, "dsh", "plugin", "--profile", "headless", "add", source) }

	// Without a binary the bundle says so, and DSH compacts as it did before.
	add(filepath.Join(repository, "dsh"))
	rig.Configure(t, rig.url, 16<<10)
	rig.script(rig.reads(t, 8, englishLine)...)
	wantText(t, "stderr", rig.run(t, dshTask).Stderr, "cannot start the handoff binary", "put handoff on PATH")
	if _, summaries := rig.accepted(t); len(summaries) == 0 {
		t.Error("DSH's own compactor did not run")
	}

	rig.Path = filepath.Dir(string(handoff)) + string(os.PathListSeparator) + rig.Path
	url := "git+file://" + repository
	for _, source := range []string{filepath.Join(repository, "dsh"), url, url + "#" + git("rev-parse", "HEAD")} {
		add(source)
		rig.run(t, dshTask)
		if turns, _ := rig.accepted(t); !slices.Contains(turns[0].Tools, "session_event_read") {
			t.Errorf("%s: the bundle is not active", source)
		}
	}

	for row, want := range map[string][]string{
		"{id: handoff-compaction, config: {maxToken: 100}}":  {"row handoff-compaction: compaction.maxToken", "maxTokens"},
		"{id: auto-summary, config: {thresholdTokens: 999}}": {"row auto-summary: relay.thresholdTokens", "1000"},
	} {
		rig.Configure(t, rig.url, 16<<10, row)
		bad := rig.Try(t, "dsh", rig.Headless(dshTask)...)
		if bad.Err == nil {
			t.Errorf("DSH started with %s", row)
		}
		wantText(t, "stderr", bad.Stderr, want...)
	}
}
