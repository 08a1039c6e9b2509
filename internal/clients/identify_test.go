package clients

import (
	"strings"
	"testing"
)

func TestIdentify(t *testing.T) {
	for _, c := range []struct {
		texts []string
		want  string
	}{
		{[]string{"x-anthropic-billing-header: cc_version=2.1", "You are Claude Code, Anthropic's official CLI for Claude."}, "claude"},
		{[]string{"Write a title for this conversation.", "opencode/1.19.5 ai-sdk/provider-utils/4.0"}, "opencode"},
		{[]string{"You are Qwen Code, a CLI agent.", "claude-cli/0.24.4 (external, cli)"}, "qwen"},
		{[]string{"Be brief. " + strings.Repeat("Follow the notes. ", 20) + "You are Cline, says one of them.", "OpenAI/Python 2.1"}, ""},
	} {
		if got := Identify(c.texts...); got != c.want {
			t.Errorf("Identify(%q) = %q, want %q", c.texts, got, c.want)
		}
	}
}
