package document

import (
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

func wantGrounded(t *testing.T, witness func() *Witness, section Section, bullets map[string]bool) {
	t.Helper()
	for bullet, want := range bullets {
		var s Summary
		s[section] = []string{bullet}
		if _, dropped := witness().Ground(s); (dropped == 0) != want {
			t.Errorf("%s, %q: want kept to be %t", headings[section], bullet, want)
		}
	}
}

func (s session) witness() *Witness { return NewWitness(s, "", Summary{}, 0) }

func TestAPathIsGroundedAsAWhole(t *testing.T) {
	s := session{}.user("<environment_context><cwd>/repo</cwd></environment_context>").user("See main.go.").
		edit("/repo/export/job.go").edit("store/cursor.go").edit(`C:\\app\\web\\page.tsx`).
		shell("ls docs/guide", "intro.md\nsetup.md").shell("git status", `{"output":"changed:\nlib/util.py"}`)
	wantGrounded(t, s.witness, Files, map[string]bool{
		"/repo/export/job.go": true, "./export/job.go": true, "job.go:12": true, "web/page.tsx": true, "lib/util.py": true,
		"/repo/store/cursor.go": true, "/repo/main.go": true, "docs/guide/setup.md": true,
		"export/cursor.go": false, "store/job.go": false, "/repo/job.go": false, "/repo/export/main.go": false,
		"docs/setup.md": false, "port/job.go": false, "web/page.ts": false, "repo/store/export": false,
	})
}

func TestFailuresAndChecksMustHaveHappened(t *testing.T) {
	quiet := session{}.user("Speed up the export.").tool("read", `{"path":"job.go"}`, "--- FAIL: quoted in a file").edit("job.go")
	for _, section := range []Section{FailedAttempts, Verification} {
		wantGrounded(t, quiet.witness, section, map[string]bool{"Ran the tests on job.go": false, "Several approaches were tried": false})
	}
	passed := quiet.shell("go test ./...", "ok  \texport\t0.1s")
	wantGrounded(t, passed.witness, FailedAttempts, map[string]bool{"go test failed": false})
	wantGrounded(t, passed.witness, Verification, map[string]bool{
		"All tests pass": true, "執行 go test，全部通過": true, "Checked manually in a browser": false, "go test passes in made/up.go": false,
	})
	failed := quiet.shell("pytest", "E   TimeoutError: no rows\n1 failed in 3s").shell("./deploy", "bash: kubectl: command not found").
		reply("I raised the batch size.").user("It hangs just the same.")
	wantGrounded(t, failed.witness, FailedAttempts, map[string]bool{
		"pytest 逾時": true, "Deploying needs kubectl": true, "A raised batch size still hangs": true, "Caching the queries gave wrong totals": false,
	})
}

func TestAnEarlierSummaryStandsForTheCallsThatItCovers(t *testing.T) {
	s := session{}.user("Go.").shell("make", "Exit code 2").shell("cargo build", "Exit code 1")
	earlier := Summary{FailedAttempts: {"Caching the queries gave wrong totals"}}
	beforeLastResult := conversation.Seq(len(s) - 1)
	wantGrounded(t, func() *Witness { return NewWitness(s, "", earlier, beforeLastResult) }, FailedAttempts, map[string]bool{
		"Caching the queries gave wrong totals": true, "Totals were wrong with caching": true, "cargo build broke": true, "make broke": false,
	})
}
