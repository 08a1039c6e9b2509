package conversation

import (
	"strings"
	"testing"
)

func TestUserMessagesAreSeparatedByAuthor(t *testing.T) {
	const project = "<system-reminder>\n# claudeMd\nUse tabs.\n</system-reminder>"
	unclosed := strings.Repeat("<skill>\n", 200_000) + "Why?"
	for _, tt := range []struct {
		name, text, words, standing string
		origin                      Origin
		volatile                    bool
	}{
		{"plain", " Fix it.\r\n", "Fix it.", "", FromHuman, false},
		{"a reminder", "<system-reminder>Be brief.</system-reminder>", "", "", FromClient, true},
		{"project instructions", project + "\nFix it.", "Fix it.", project, FromHuman, false},
		{"editor state", "Fix it.\n<ide_selection>x := 1</ide_selection>", "Fix it.", "", FromHuman, false},
		{"a huge block", "<bash-stdout>" + strings.Repeat("y\n", 200_000) + "</bash-stdout>", "", "", FromClient, false},
		{"a tag in a sentence", "What is <skill>x</skill>?", "What is <skill>x</skill>?", "", FromHuman, false},
		{"unclosed tags", unclosed, unclosed, "", FromHuman, false},
		{"another compactor's summary", "This session is being continued from a previous conversation.\nNotes", "", "", FromClient, false},
	} {
		m := Plain(Content{Role: User, Text: tt.text})
		var standing strings.Builder
		for _, state := range m.States {
			standing.WriteString(state.Text)
		}
		if m.Words != tt.words || standing.String() != tt.standing || m.Origin() != tt.origin || m.Volatile != tt.volatile {
			t.Errorf("%s: words %.40q, standing %q, origin %s, volatile %t", tt.name, m.Words, standing.String(), m.Origin(), m.Volatile)
		}
	}
}

func TestSameIgnoresSpellingButNotSubstance(t *testing.T) {
	call := func(arguments string) Content {
		return Content{Role: Assistant, Calls: []Call{{ID: "a", Name: "read", Arguments: arguments}}}
	}
	result := func(id, text string) Content { return Content{Role: Tool, CallID: id, Text: text} }
	for _, tt := range []struct {
		name      string
		then, now Content
		want      bool
	}{
		{"key order", call(`{"a":1,"b":2}`), call(`{ "b": 2, "a": 1 }`), true},
		{"no arguments", call(""), call("{}"), true},
		{"other arguments", call(`{"a":1}`), call(`{"a":2}`), false},
		{"broken arguments", call(`{"a":1`), call(`{"a":2`), false},
		{"dropped reasoning", Content{Role: Assistant, Text: "Hi", Reasoning: "hm"}, Content{Role: Assistant, Text: "Hi\n"}, true},
		{"stripped thinking", Content{Role: Assistant, Text: "<think>hm</think>\n\nHi"}, Content{Role: Assistant, Text: "Hi"}, true},
		{"another answer", Content{Role: Assistant, Text: "<think>hm</think>Hi"}, Content{Role: Assistant, Text: "<think>hm</think>Ho"}, false},
		{"an added reminder", result("a", "ok"), result("a", "ok\n<system-reminder>x</system-reminder>"), true},
		{"a blanked result", result("a", "ok"), result("a", "[Old tool result content cleared]"), true},
		{"another call's", result("a", "ok"), result("b", "[Old tool result content cleared]"), false},
		{"a changed result", result("a", "ok"), result("a", "failed"), false},
	} {
		if got := Plain(tt.then).Same(Plain(tt.now)); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}
