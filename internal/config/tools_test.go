package config

import (
	"strings"
	"testing"
)

func TestBadToolSettingsAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"tools: {shorten: yes}":   "tools.shorten",
		"tools: {drop: task}":     "tools.drop",
		`tools: {drop: ["mcp*"]}`: "not the name of a tool",
	} {
		if _, err := Parse("config.yaml", []byte(yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}
