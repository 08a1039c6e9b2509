// Package tokens estimates how many tokens text costs, and corrects that
// estimate by what a server reports.
package tokens

import (
	"unicode"
	"unicode/utf8"
)

// Costs that do not depend on the text.
const (
	PerMessage = 5    // role markers in a chat template
	PerCall    = 10   // the wrapping of a tool call
	PerImage   = 1200 // whatever its size in bytes
)

// Costs are summed in tenths of a token.
const whole = 10

// Estimate returns about as many tokens as a byte-pair tokenizer would make of
// s. It prices runs of one character class, since dividing the length by four
// undercounts code by a fifth and Chinese by half.
func Estimate(s string) int {
	total := 0
	for i := 0; i < len(s); {
		width, cost := piece(s, i)
		i, total = i+width, total+cost
	}
	return (total + whole - 1) / whole
}

// Head returns the longest prefix of s that costs at most n tokens.
func Head(s string, n int) string {
	left := n * whole
	for i := 0; i < len(s); {
		width, cost := piece(s, i)
		if left -= cost; left < 0 {
			return s[:i]
		}
		i += width
	}
	return s
}

// Tail returns a suffix of s that costs at most n tokens, and nearly that.
func Tail(s string, n int) string {
	// Pieces are found forwards, so start from a suffix that is surely too long.
	start := max(0, len(s)-max(n, 0)*maxRun)
	for end := min(len(s), start+utf8.UTFMax-1); 0 < start && start < end && !utf8.RuneStart(s[start]); {
		start++
	}
	s = s[start:]
	for excess := Estimate(s) - n; excess > 0 && s != ""; excess = Estimate(s) - n {
		width, _ := piece(s, 0)
		s = s[max(width, len(Head(s, excess))):]
	}
	return s
}

// maxRun bounds the bytes of one piece, so that text can be cut anywhere.
const maxRun = 16

// piece returns the width and cost of the token-like run that starts at s[i].
func piece(s string, i int) (width, cost int) {
	c := s[i]
	switch {
	case c >= utf8.RuneSelf:
		r, width := utf8.DecodeRuneInString(s[i:])
		return width, runeCost(r, width)
	case isLetter(c):
		return word(s, i)
	case isDigit(c):
		return 1, whole
	}
	if next := i + 1; next < len(s) && isLetter(s[next]) && c != '\n' {
		// One space or mark joins the word after it: nearly always if it is a space.
		width, cost = word(s, next)
		switch c {
		case ' ':
		case '_', '.', '/', '-', '(', '\t':
			cost += 2
		default:
			cost += 7
		}
		return width + 1, cost
	}
	if isSpace(c) && (c != ' ' || i+1 == len(s) || !isMark(s[i+1])) {
		return run(s, i, maxRun, isSpace), whole
	}
	width = 1 + run(s, i+1, 1, isMark)
	if c == ' ' {
		width = 1 + run(s, i+1, 2, isMark)
	} else if rule := run(s, i, 8, func(b byte) bool { return b == c }); rule > width {
		width = rule
	}
	if i+width < len(s) && s[i+width] == '\n' {
		width++
	}
	return width, whole
}

// word prices capitals followed by small letters.
func word(s string, i int) (width, cost int) {
	upper := run(s, i, 4, isUpper)
	if upper > 1 {
		return upper, whole + 2*(upper-1)
	}
	width = upper + run(s, i+upper, maxRun-upper, isLower)
	cost = whole + 2*max(0, width-7)
	// Letters without vowels are hashes and keys, which no vocabulary knows.
	if width > 2 {
		vowels := 0
		for _, c := range []byte(s[i : i+width]) {
			const aeiouy = 1<<1 | 1<<5 | 1<<9 | 1<<15 | 1<<21 | 1<<25
			vowels += aeiouy >> (c & 31) & 1
		}
		if vowels*6 < width {
			cost = max(cost, 4*width)
		}
	}
	return width, cost
}

func runeCost(r rune, width int) int {
	switch {
	case width == 1: // not UTF-8
		return whole
	case width == 2:
		return 6
	case width == 4:
		return 2 * whole
	case unicode.Is(unicode.Han, r):
		return 8
	default:
		return whole
	}
}

func run(s string, i, limit int, in func(byte) bool) int {
	n := 0
	for n < limit && i+n < len(s) && in(s[i+n]) {
		n++
	}
	return n
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isSpace(c byte) bool  { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
func isMark(c byte) bool   { return '!' <= c && c <= '~' && !isLetter(c) && !isDigit(c) }

// Tool estimates a tool's definition, with what a template wraps it in.
func Tool(name, description, parameters string) int {
	const wrapping = 20
	return wrapping + Estimate(name) + Estimate(description) + Estimate(parameters)
}
