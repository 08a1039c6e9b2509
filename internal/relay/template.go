package relay

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

//go:embed continuation.md
var builtIn string

var (
	placeholder  = regexp.MustCompile(`\{\{\s*([\w.-]+)\s*\}\}`)
	placeholders = []string{"firstPrompt", "summary", "sessionId", "turn", "reason"}
)

// CheckTemplate reports a placeholder that does not exist.
func CheckTemplate(template string) error {
	for _, m := range placeholder.FindAllStringSubmatch(template, -1) {
		if !slices.Contains(placeholders, m[1]) {
			return fmt.Errorf("unknown placeholder %s; use {{%s}}", m[0], strings.Join(placeholders, "}}, {{"))
		}
	}
	return nil
}

// fill makes one pass, so that braces in the values stay text. It appends the
// first prompt and the summary if the template has no place for them.
func fill(template string, values map[string]string) string {
	used := map[string]bool{}
	prompt := placeholder.ReplaceAllStringFunc(strings.TrimSpace(cmp.Or(template, builtIn)), func(match string) string {
		name := placeholder.FindStringSubmatch(match)[1]
		used[name] = true
		return values[name]
	})
	if !used["firstPrompt"] {
		prompt += "\n\n# Original first user prompt\n\n" + values["firstPrompt"]
	}
	if !used["summary"] {
		prompt += "\n\n" + values["summary"]
	}
	return prompt
}
