package wire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A client resends its whole history with every request. The splitters find
// where values end without checking what is inside them, several times faster
// than a parser, so that only what a Memo has not seen needs to be parsed.

var (
	errShape   = errors.New("malformed JSON")
	errTooDeep = fmt.Errorf("JSON nested more than %d levels deep", MaxDepth)
)

// A cutter cuts s after the JSON that it starts with.
type cutter func(s string) (value, rest string, err error)

// SplitObject returns the members of a JSON object. Their values are unchecked.
func SplitObject(raw string) (Object, error) {
	return splitObject(raw, func(string) cutter { return cutValue })
}

func splitObject(raw string, cutterFor func(name string) cutter) (Object, error) {
	o, after, err := cutObject(raw, cutterFor)
	if err != nil || trimSpace(after) != "" {
		return nil, cmp.Or(err, errShape)
	}
	return o, nil
}

// cutObject splits the object that raw starts with, and returns what follows it.
func cutObject(raw string, cutterFor func(name string) cutter) (o Object, after string, err error) {
	const usualMembers = 6
	after, err = cutItems(raw, '{', '}', func(rest string) (string, error) {
		quoted, rest, err := cutValue(rest)
		if err != nil {
			return "", err
		}
		rest, colon := strings.CutPrefix(trimSpace(rest), ":")
		if !colon || !IsString(quoted) || strings.ContainsFunc(quoted, isEscapeOrControl) && Check(quoted) != nil {
			return "", errShape
		}
		name := Unquote(quoted)
		value, rest, err := cutterFor(name)(trimSpace(rest))
		if o == nil {
			o = make(Object, 0, usualMembers)
		}
		o = append(o, Member{name, value})
		return rest, err
	})
	return o, after, err
}

func isEscapeOrControl(r rune) bool { return r == '\\' || r < ' ' }

// SplitArray returns the elements of a JSON array, unchecked.
func SplitArray(raw string) ([]string, error) {
	var elements []string
	after, err := cutItems(raw, '[', ']', func(rest string) (string, error) {
		value, rest, err := cutValue(rest)
		elements = append(elements, value)
		return rest, err
	})
	if err != nil || trimSpace(after) != "" {
		return nil, cmp.Or(err, errShape)
	}
	return elements, nil
}

// cutItems has item consume each item of the object or array that s starts
// with, and returns what follows that.
func cutItems(s string, open, closing byte, item func(rest string) (string, error)) (after string, err error) {
	rest := trimSpace(s)
	if rest == "" || rest[0] != open {
		return "", errShape
	}
	rest = trimSpace(rest[1:])
	for more := rest != "" && rest[0] != closing; more; rest = trimSpace(rest) {
		if rest, err = item(rest); err != nil {
			return "", err
		}
		rest, more = strings.CutPrefix(trimSpace(rest), ",")
	}
	if rest == "" || rest[0] != closing {
		return "", errShape
	}
	return rest[1:], nil
}

func cutValue(s string) (value, rest string, err error) { return cutNested(s, 1) }

// cutNested cuts s after a value that lies within so many levels.
func cutNested(s string, levels int) (value, rest string, err error) {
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
			if depth++; levels+depth > MaxDepth {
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
