package config

import (
	"fmt"
	"strings"
)

// hint says what to write in place of the unknown key name.
func hint(name string, fields []field) string {
	var known []string
	// Any word is a few edits from a short key, so the allowance grows with length.
	nearest, least := "", len(name)/4+2
	for _, f := range fields {
		d := editDistance(strings.ToLower(name), strings.ToLower(f.name))
		if d == 0 {
			return fmt.Sprintf("letter case matters: write %q", f.name)
		}
		if d < least {
			nearest, least = f.name, d
		}
		known = append(known, f.name)
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		replace := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				replace++
			}
			row[j+1], replace = min(replace, row[j]+1, row[j+1]+1), row[j+1]
		}
	}
	return row[len(b)]
}
