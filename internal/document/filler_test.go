package document

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseDropsFillerAndKeepsSubstance(t *testing.T) {
	const loop = "The user needs to write a report."
	for text, want := range map[string][]string{
		"The user has given the following constraints:\n1. Use tabs.":   {"Use tabs."},
		"The user has provided the following constraints. Use tabs.":    {"Use tabs."},
		"The user has not provided any constraints.":                    nil,
		"No constraints so far":                                         nil,
		"No constraints. > Allow it.":                                   {"Allow it."},
		loop + " Use tabs. " + loop + " " + loop:                        {loop + " Use tabs."},
		"The user has not provided any API key.":                        {"The user has not provided any API key."},
		"No constraints on the users table.":                            {"No constraints on the users table."},
		"No files.":                                                     {"No files."},
		"Never touch the following files:\n- go.mod":                    {"Never touch the following files:", "go.mod"},
		"Run go vet . && go test . && go test . && git add . && make .": {"Run go vet . && go test . && go test . && git add . && make ."},
	} {
		got, err := Parse(plain + "## Constraints\n" + text)
		if diff := cmp.Diff(want, got[Constraints]); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestFillerIsNoWorkingState(t *testing.T) {
	reply := "## Objective\nNo objective yet.\n## State\n(none)\n## Files\n- a.go\n" +
		"## Pending Work\nThere is no pending work.\n## Next Step\nThe user has not provided any next steps."
	if _, err := Parse(reply); !errors.Is(err, ErrNoState) {
		t.Errorf("got %v, want %v", err, ErrNoState)
	}
}
