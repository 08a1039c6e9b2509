package compact_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheEngineKnowsNothingOfItsHosts(t *testing.T) {
	const internal = "github.com/handoff/handoff/internal/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../conversation", "../document", "../relay", "../tokens").Output()
	if err != nil || !strings.Contains(string(out), internal+"tokens") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	forbidden := []string{"net/http", "database/sql", internal + "wire", internal + "store", internal + "upstream", internal + "config"}
	for pkg := range strings.FieldsSeq(string(out)) {
		for _, prefix := range forbidden {
			if strings.HasPrefix(pkg, prefix) {
				t.Errorf("the engine depends on %s", pkg)
			}
		}
	}
}
