package wire

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A client resends its whole history with every request. The splitters find
// where values end without checking what is inside them, several times faster
// than a parser, so that only what a Memo has not seen needs to be parsed.

var (
	errShape   = errors.New("malformed JSON")
	errTooDeep = fmt.Errorf("JSON nested more than %d levels deep", MaxDepth)
)

// SplitObject returns the members of a JSON object. Their values are unchecked.
func SplitObject(raw string) (Object, error) {
	var o Object
	err := split(raw, '{', '}', func(rest string) (string, error) {
		quoted, rest, err := cutValue(rest)
		if err != nil {
			return "", err
		}
		name, err := jsontext.AppendUnquote(nil, quoted)
		rest, colon := strings.CutPrefix(trimSpace(rest), ":")
		if err != nil && Unmarshal(quoted, new(string)) != nil || !colon || quoted[0] != '"' {
			return "", errShape
		}
		value, rest, err := cutValue(trimSpace(rest))
		o = append(o, Member{string(name), value})
		return rest, err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

// SplitArray returns the elements of a JSON array, unchecked.
func SplitArray(raw string) ([]string, error) {
	var elements []string
	err := split(raw, '[', ']', func(rest string) (string, error) {
		value, rest, err := cutValue(rest)
		elements = append(elements, value)
		return rest, err
	})
	if err != nil {
		return nil, err
	}
	return elements, nil
}

func split(raw string, open, closing byte, item func(rest string) (string, error)) error {
	rest := trimSpace(raw)
	if rest == "" || rest[0] != open {
		return errShape
	}
	rest = trimSpace(rest[1:])
	for more := rest != "" && rest[0] != closing; more; rest = trimSpace(rest) {
		var err error
		if rest, err = item(rest); err != nil {
			return err
		}
		rest, more = strings.CutPrefix(trimSpace(rest), ",")
	}
	if rest == "" || rest[0] != closing || trimSpace(rest[1:]) != "" {
		return errShape
	}
	return nil
}

// cutValue cuts s after the value that it starts with.
func cutValue(s string) (value, rest string, err error) {
	if s != "" && !strings.ContainsRune(`"{[`, rune(s[0])) {
		if end := strings.IndexAny(s, ",]} \t\r\n"); end > 0 {
			return s[:end], s[end:], nil
		}
		return "", "", errShape
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			if i = closingQuote(s, i); i < 0 {
				return "", "", errShape
			}
		case '{', '[':
			if depth++; depth >= MaxDepth {
				return "", "", errTooDeep
			}
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return s[:i+1], s[i+1:], nil
		}
	}
	return "", "", errShape
}

func closingQuote(s string, open int) int {
	for i := open; ; {
		n := strings.IndexByte(s[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += n + 1
		escapes := 0
		for s[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func trimSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\n' || s[0] == '\t' || s[0] == '\r') {
		s = s[1:]
	}
	return s
}
