// Package lookup says what part of the log is searched. It leaves out the history tools' own calls
// and results, or each search would find the searches before it.
package lookup

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
)

// The tools' names, which are those of DeepSeek Harness.
const (
	EventSearch   = "session_event_search"
	EventRead     = "session_event_read"
	SessionSearch = "session_search"
	EventTrace    = "session_event_trace"
	SessionTrace  = "session_trace"
)

// Is reports whether name is one of the tools, with or without the prefix
// that an MCP client gives it, as in mcp__handoff__session_search.
func Is(name string) bool {
	return slices.ContainsFunc([]string{EventSearch, EventRead, SessionSearch, EventTrace, SessionTrace}, func(tool string) bool {
		prefix, ok := strings.CutSuffix(name, tool)
		return ok && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], "_-./:"))
	})
}

// A View is an event's FullText as search sees it: without calls of the history
// tools, and with the JSON escapes in other calls undone, so that "\nfunc" is a
// new line and a word.
type View struct {
	Text  string
	full  string
	marks []mark
}

// A mark pairs a byte of the view with its byte in the full text. The two run
// in step until the next mark.
type mark struct{ view, full int }

// ViewOf returns the searchable text of a message.
func ViewOf(c conversation.Content) View {
	v := View{Text: c.Text, full: c.FullText()}
	if len(c.Calls) == 0 {
		return v
	}
	text, at := []byte(c.Text), len(c.Text)
	for _, call := range c.Calls {
		end := at + min(at, len("\n")) + len(call.Name) + len(" ") + len(call.Arguments)
		for !Is(call.Name) && at < end {
			v.marks = append(v.marks, mark{len(text), at})
			plain, _, _ := strings.Cut(v.full[at:end], `\`)
			char, width := unescape(v.full[at+len(plain) : end])
			text, at = append(append(text, plain...), char...), at+len(plain)+width
		}
		at = end
	}
	v.Text = string(text)
	return v
}

// unescape decodes the JSON escape that s starts with. A stray backslash stands for itself.
func unescape(s string) (char []byte, width int) {
	for _, width := range []int{len(`\n`), len(`\u00e9`), len(`\ud83d\ude00`)} {
		if width > len(s) {
			break
		}
		if char, err := jsontext.AppendUnquote(nil, `"`+s[:width]+`"`); err == nil {
			return char, width
		}
	}
	width = min(1, len(s))
	return []byte(s[:width]), width
}

// Offset returns how many characters of the full text precede a byte of the view.
func (v View) Offset(at int) int {
	n, _ := slices.BinarySearchFunc(v.marks, at+1, func(m mark, at int) int { return cmp.Compare(m.view, at) })
	if n > 0 {
		at += v.marks[n-1].full - v.marks[n-1].view
	}
	return utf8.RuneCountInString(v.full[:at])
}
