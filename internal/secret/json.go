package secret

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON masks the secrets in the strings and numbers of a JSON text, and changes nothing
// else. The words of a protocol stay, so that no secret can make a message unreadable.
func (s Set) JSON(raw string) string {
	if s == nil {
		return raw
	}
	var (
		masked []byte
		done   int
		name   string // of the member that is being read
	)
	d := jsontext.NewDecoder(strings.NewReader(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for start := 0; ; start = int(d.InputOffset()) {
		token, err := d.ReadToken()
		if err != nil { // at the end; or what is left is not JSON
			if rest := s.Text(raw[start:]); masked != nil || rest != raw[start:] {
				return string(masked) + raw[done:start] + rest
			}
			return raw
		}
		if kind := token.Kind(); kind != '"' && kind != '0' {
			continue
		}
		text := token.String()
		within, n := d.StackIndex(d.StackDepth())
		isName := within == '{' && n%2 == 1
		if isName {
			name = text
		}
		hidden := s.Text(text)
		if hidden == text || within == '{' && (isName || name == "type" || name == "role" || name == "name") && protocolWord.MatchString(text) {
			continue
		}
		start = len(raw) - len(strings.TrimLeft(raw[start:], ",: \t\r\n"))
		masked, _ = jsontext.AppendQuote(append(masked, raw[done:start]...), hidden) // it mends invalid UTF-8
		done = int(d.InputOffset())
	}
}

var protocolWord = regexp.MustCompile(`^[A-Za-z_]+$`)
