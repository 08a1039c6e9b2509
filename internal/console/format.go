package console

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/conversation"
)

func templateFuncs(words catalogue) template.FuncMap {
	return template.FuncMap{
		"t":        words.translate,
		"number":   number,
		"percent":  percent,
		"markdown": renderMarkdown,
		"session":  sessionPath,
		"event":    eventPath,
		"add":      func(a, b int) int { return a + b },
		"list":     func(items ...any) []any { return items },
		"when":     func(t time.Time) string { return t.Format("2006-01-02 15:04 MST") },
	}
}

func sprint(value any) string { return fmt.Sprint(value) }

func sessionPath(id, page string) string {
	return "/console/sessions/" + url.PathEscape(id) + "/" + page
}

func eventPath(id string, seq conversation.Seq) string { return sessionPath(id, eventLink(seq)) }

// eventLink is relative to any of a session's pages.
func eventLink(seq any) string { return fmt.Sprintf("transcript?seq=%v#seq-%[1]v", seq) }

// number groups the digits of a count.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

func percent(part, whole int) string { return fmt.Sprintf("%.0f%%", shareOf(part, whole)) }

// A share is a length or position in a drawing, in percent. Drawings are SVG in
// percentages: they fill any width, and need no inline style.
type share float64

func shareOf(part, whole int) share { return share(100 * float64(part) / float64(max(whole, 1))) }

func (s share) String() string { return fmt.Sprintf("%.3f%%", float64(s)) }
