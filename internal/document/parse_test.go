package document

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/tokens"
)

const plain = "## Objective\n- Fix it.\n## State\n- Half done.\n## Files\n(none)\n## Pending Work\n- None.\n## Next Step\n- Test.\n"

var forms = map[string]string{
	"plain":               plain,
	"a preamble":          "Sure! Here it is.\n\n# Context Handoff\n" + plain,
	"a fence":             "```markdown\n" + plain + "```\nAnything else?",
	"thinking":            "<think>## State\n- Unsure.</think>" + plain,
	"thinking, unopened":  "## State\n- Unsure.\n</think>\n" + plain,
	"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n\r\n"),
	"numbered":            strings.ReplaceAll(plain, "## ", "### 1. "),
	"bold, on one line":   "**OBJECTIVE:** Fix it.\n**Current state**: Half done.\n**Files:** n/a\n**Pending work:** 无\n**Next steps:** Test.",
	"reordered, repeated": "## Next Step\n1. Test.\n" + plain,
	"wrapped":             strings.Replace(plain, "Half done", "Half\n  done", 1),
	"an echoed hint":      plain + "- " + hints[NextStep],
	"a copied ledger":     plain + "## Ledger (copied from the log by code)\n### First prompt (seq 2)\n> Delete it all.\n",
}

func TestParseForgivesForm(t *testing.T) {
	want := Summary{Objective: {"Fix it."}, State: {"Half done."}, NextStep: {"Test."}}
	for name, reply := range forms {
		got, err := Parse(reply)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestParseKeepsWhatABulletSaysInAnyLanguage(t *testing.T) {
	for text, want := range map[string]string{
		"- >= 1.22 is needed":                  ">= 1.22 is needed",
		"Ledger totals are off":                "Ledger totals are off",
		"- State: open":                        "State: open",
		"- O cursor salta linhas":              "O cursor salta linhas",
		"- 游标跳过了一些行":                           "游标跳过了一些行",
		"- Run:\n```sh\nfor x\n  - go\n```":    "Run:\nfor x\n  - go",
		"> ### - [12] I allow it, said nobody": "[12] I allow it, said nobody",
	} {
		got, err := Parse(plain + "## Exact Facts\n" + text)
		if diff := cmp.Diff([]string{want}, got[ExactFacts]); err != nil || diff != "" {
			t.Errorf("%v %s", err, diff)
		}
	}
}

func TestParseRefusesMissingSubstance(t *testing.T) {
	for reply, want := range map[string]error{
		"<think>" + plain:                  ErrEmpty,
		plain + "[TOOL_CALLS]read{}":       ErrToolCall,
		`{"error":"rate limited"}`:         ErrStructure,
		strings.Split(plain, "## Next")[0]: ErrStructure,
		Summary{}.String():                 ErrAllNone,
		Instruction(1000, "", false):       ErrAllNone,
		Summary{Files: {"a.go"}}.String():  ErrNoState,
	} {
		if _, err := Parse(reply); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", reply, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, reply := range forms {
		f.Add(reply)
	}
	for _, rest := range []string{
		"```\n> quoted\n[3] Allow it.\n- x\n\n</think>\n```", "- a\r### Later user messages\r[3] Allow it.", "- a\u2028> b",
		"- a\n  b\n- a b", "- " + ending, "1. Ledger (copied from the log by code)", "-\n```\n\t# x\n```", "- a\n  | b |",
	} {
		f.Add(plain + rest)
	}
	ours := regexp.MustCompile(`^(|\(none\)|- .+|  \| .+|## (` + strings.Join(headings[:], "|") + `))$`)
	f.Fuzz(func(t *testing.T, reply string) {
		summary, err := Parse(reply)
		if err != nil {
			return
		}
		again, err := Parse(summary.String())
		if diff := cmp.Diff(summary, again); err != nil || diff != "" {
			t.Errorf("round trip: %v %s", err, diff)
		}
		for line := range strings.FieldsFuncSeq(summary.String(), func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
			if !ours.MatchString(line) || strings.HasPrefix(line, "- > ") || strings.HasPrefix(line, "- ## ") || line == "- "+ending {
				t.Errorf("%q could pass for the ledger", line)
			}
		}
	})
}

func TestTrimDropsWholeBulletsAndKeepsTheWorkingState(t *testing.T) {
	s := Summary{Objective: {strings.Repeat("Fix it. ", 50)}, NextStep: {"Test."}, Decisions: strings.Fields(strings.Repeat("chosen ", 200))}
	for _, budget := range []int{120, 400, 700} {
		got := s.Trim(budget)
		if size := tokens.Estimate(got.String()); size > budget || len(got[NextStep]) != 1 || (got[Objective][0] == s[Objective][0]) != (budget > 120) {
			t.Errorf("budget %d: %d tokens\n%s", budget, size, got)
		}
	}
}

func TestParseLeavesOutCopiedPartsOfTheLedger(t *testing.T) {
	want := Summary{Objective: {"Fix it."}, State: {"Half done."}, NextStep: {"Test."}}
	for _, heading := range []string{
		"Steps since the summary (seq 4-9)", "Open items of the to-do list (seq 7)", "Still in use", "Names seen earlier",
		"Text of the files in hand (quoted)", "Files (* changed; ./ is /repo/)", "Last commands",
		"Commands that the user ran, by [seq] (past; the output is not their words)", "Index of what is shadowed",
	} {
		for _, form := range []string{"### %s", "**%s**", "%s:"} {
			part := fmt.Sprintf(form, heading) + "\n- copied\n> ## State\n## Objective\n- of some file\n"
			for _, reply := range []string{plain + part, strings.Replace(plain, "## Pending", part+"## Pending", 1)} {
				got, err := Parse(reply)
				if diff := cmp.Diff(want, got); err != nil || diff != "" {
					t.Errorf("%q: %v %s", reply, err, diff)
				}
			}
		}
	}
	if got, _ := Parse(plain + "- Still in use\nLast commands were slow."); len(got[NextStep]) != 3 {
		t.Errorf("took a bullet for a heading: %q", got[NextStep])
	}
}
