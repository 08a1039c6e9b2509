package tokens

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEstimatePricesEachKindOfText(t *testing.T) {
	for _, tt := range []struct {
		name, text  string
		least, most int
	}{
		{"nothing", "", 0, 0},
		{"a token a word", "the job reads every row and writes it", 8, 9},
		{"a token a digit", "1234567890", 10, 10},
		{"code", "if err != nil {\n\treturn fmt.Errorf(\"open: %w\", err)\n}\n", 15, 22},
		{"Chinese", strings.Repeat("导出任务丢失了一些行", 10), 60, 110},
		{"a key", "xkcdqwrtzpbn", 4, 8},
		{"indentation", strings.Repeat(" ", 64), 1, 4},
		{"not UTF-8", "\xff\xfe\xfd", 3, 3},
	} {
		if got := Estimate(tt.text); got < tt.least || got > tt.most {
			t.Errorf("%s: got %d, want %d to %d", tt.name, got, tt.least, tt.most)
		}
	}
}

func FuzzHeadAndTail(f *testing.F) {
	for _, text := range []string{"", "the job reads every row", "导出任务🙂 naïve", "a  {{--==\n\n\tHTTPServer_x9", strings.Repeat("\x80", 99), strings.Repeat("z", 500)} {
		for _, n := range []int16{-1, 0, 1, 3, 40, 1000} {
			f.Add(text, n)
		}
	}
	f.Fuzz(func(t *testing.T, text string, budget int16) {
		n := int(budget)
		head, tail := Head(text, n), Tail(text, n)
		if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
			t.Fatalf("%q and %q are not the ends of the text", head, tail)
		}
		for _, part := range []string{head, tail} {
			if utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Errorf("%q splits a character", part)
			}
			if got := Estimate(part); got > max(n, 0) || got < min(n, Estimate(text))*9/10-8 {
				t.Errorf("%q costs %d, for a budget of %d", part, got, n)
			}
		}
	})
}
