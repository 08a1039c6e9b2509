// Package internal_test holds the rules on which package may depend on which.
package internal_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/handoff/handoff/"

var engine = []string{"internal/clients", "internal/conversation", "internal/tokens", "internal/document", "internal/compact", "internal/relay"}

// Each name stands for a package and those below it. Indirect imports count; those of tests do not.
var rules = []struct {
	packages, forbidden []string
	reason              string
}{
	{engine, []string{"net/http", "internal/upstream"}, "hosts make the engine's model calls"},
	{engine, []string{"database/sql", "internal/store"}, "the engine returns edits, and hosts commit them"},
	{engine, []string{"internal/wire"}, "each policy is written once, for all dialects"},
	{engine, []string{"internal/config"}, "the engine is given its policy, wherever that was set"},
	{[]string{"internal/store"}, []string{"internal/history"}, "the history tools are built on the store"},
	{[]string{"cmd/handoff"}, []string{"internal/testkit", "testing"}, "test aids stay out of the binary"},
	{[]string{"internal/testkit/fakemodel"}, []string{"internal"}, "the fake must not share a mistake with what it tests"},
}

func TestForbiddenImports(t *testing.T) {
	dependencies := listDependencies(t)
	for _, rule := range rules {
		for _, name := range slices.Concat(rule.packages, rule.forbidden) {
			if len(matching(dependencies, name)) == 0 {
				t.Errorf("a rule names %s, which does not exist", name)
			}
		}
		for _, pkg := range matching(dependencies, rule.packages...) {
			for _, forbidden := range matching(dependencies, rule.forbidden...) {
				if slices.Contains(dependencies[pkg], forbidden) {
					t.Errorf("%s depends on %s, but %s", pkg, forbidden, rule.reason)
				}
			}
		}
	}
}

// listDependencies maps each package in use to all that it depends on.
func listDependencies(t *testing.T) map[string][]string {
	// Go's test cache does not see what a child process reads, so show it the source.
	for _, dir := range []string{".", "../cmd"} {
		if err := filepath.WalkDir(dir, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...", "../cmd/...")
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	dependencies := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		names := strings.Fields(line)
		if strings.HasPrefix(names[0], "internal/") {
			continue // the standard library's own
		}
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "internal/") })
		for i, name := range names {
			names[i] = strings.TrimPrefix(name, module)
		}
		dependencies[names[0]] = names[1:]
	}
	return dependencies
}

// matching returns the packages at or below any of roots.
func matching(dependencies map[string][]string, roots ...string) (found []string) {
	for pkg := range dependencies {
		if slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(pkg+"/", root+"/") }) {
			found = append(found, pkg)
		}
	}
	slices.Sort(found)
	return found
}
