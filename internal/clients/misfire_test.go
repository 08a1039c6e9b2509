package clients

import "testing"

func TestMisfired(t *testing.T) {
	read, run := Call{ID: "1", Name: "read", Arguments: `{"path":"a.go"}`}, Call{ID: "1", Name: "Bash", Arguments: `{"command":"go test"}`}
	for _, c := range []struct {
		call         Call
		text         string
		failed, want bool
	}{
		{read, "package a", false, false},
		{read, "// Validation failed for tool x", false, false},
		{read, "File not found: a.go", false, true},
		{read, `Validation failed for tool "read":`, false, true},
		{run, "params must have required property 'command'", false, true},
		{run, "<tool_use_error>InputValidationError: Bash failed</tool_use_error>", true, true},
		{run, "Exit code 1\nFAIL", true, false},
		{run, "The user doesn't want to proceed with this tool use. The tool use was rejected", true, false},
	} {
		if got := Misfired(c.call, c.text, c.failed); got != c.want {
			t.Errorf("Misfired(%s, %q) = %t", c.call.Name, c.text, got)
		}
	}
}
