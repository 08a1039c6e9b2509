package secret

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// unicodeEscape is of one character, which may take a surrogate pair.
var unicodeEscape = regexp.MustCompile(`^\\u(?i:d[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|[0-9a-f]{4})`)

// cutRun cuts off the start of a text: one escape, or what comes before the next. It
// returns what that stands for. A secret is one line, so \n is left as it is.
func cutRun(text string) (plain, rest string) {
	switch at := strings.IndexByte(text, '\\'); {
	case at < 0 || len(text) == 1:
		return text, ""
	case at > 0:
		return text[:at], text[at:]
	case strings.IndexByte(`"\/`, text[1]) >= 0:
		return text[1:2], text[2:]
	case text[1] == 't':
		return "\t", text[2:]
	case text[1] == 'u':
		if escape := unicodeEscape.FindString(text[:min(len(text), len(`\uD800\uDC00`))]); escape != "" {
			char, _ := jsontext.AppendUnquote(nil, `"`+escape+`"`) // it mends a lone surrogate
			return string(char), text[len(escape):]
		}
	}
	return text[:1], text[1:]
}

// unescaped takes one layer of escapes off a text.
func unescaped(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		var plain string
		plain, text = cutRun(text)
		b.WriteString(plain)
	}
	return b.String()
}

// A cursor finds where a text spells the positions of its unescaped form.
type cursor struct {
	text         string
	spelt, plain int
}

// seek takes positions that do not fall, and lie between characters.
func (c *cursor) seek(plain int) int {
	for c.plain < plain {
		ahead := c.text[c.spelt:]
		if ahead[0] != '\\' {
			ahead = ahead[:min(len(ahead), plain-c.plain)]
		}
		run, rest := cutRun(ahead)
		c.spelt, c.plain = c.spelt+len(ahead)-len(rest), c.plain+len(run)
	}
	return c.spelt
}
