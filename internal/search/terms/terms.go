// Package terms splits text and queries into the terms that search compares.
package terms

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// A Term is a word, or part of one, as it is indexed.
type Term struct {
	Text string
	// Number stands for Text. A Splitter counts from 0 as it meets new terms.
	Number int
	// Start and End are its bytes in the text.
	Start, End int
	// Compound marks a term that joins the ones just before it: a whole
	// identifier, or a pair of CJK characters. Phrases skip these.
	Compound bool
}

// maxWord bounds a term's bytes. A longer one is indexed by its start alone.
const maxWord = 96

// A Splitter splits text. It remembers stems, so it is not safe for concurrent
// use. The zero Splitter is ready. Its terms are stored: any change to them
// needs a new index.Version.
type Splitter struct {
	words   map[string]stem
	numbers map[string]int // of stems
}

type stem struct {
	text   string
	number int
}

// Split returns the terms of text in order.
func (s *Splitter) Split(text string) iter.Seq[Term] {
	return func(yield func(Term) bool) {
		for i, more := 0, true; more && i < len(text); {
			r, width := utf8.DecodeRuneInString(text[i:])
			end := i + width
			switch {
			case isUnspaced(r):
				end, more = s.characters(text, i, yield)
			case inWord(r):
				end = wordEnd(text, i)
				more = s.word(text, i, end, yield)
			}
			i = end
		}
	}
}

// characters yields each character of the run at start, and each pair. That
// finds words of any length in scripts that put no space between them.
func (s *Splitter) characters(text string, start int, yield func(Term) bool) (end int, more bool) {
	for previous, i := start, start; ; {
		if r, _ := utf8.DecodeRuneInString(text[i:]); !isUnspaced(r) {
			return i, true
		}
		// A character may be several runes: macOS spells file names in jamo, and kana with a mark.
		next := i + norm.NFKC.NextBoundaryInString(text[i:], true)
		if !yield(s.term(text, i, next, false)) || previous < i && !yield(s.term(text, previous, next, true)) {
			return next, false
		}
		previous, i = i, next
	}
}

// word yields the parts of text[start:end], and then the whole if there are several.
func (s *Splitter) word(text string, start, end int, yield func(Term) bool) bool {
	parts := 0
	for i := start; i < end; {
		if text[i] == '_' {
			i++
			continue
		}
		next := i + partWidth(text[i:end])
		if !yield(s.term(text, i, next, false)) {
			return false
		}
		i = next
		parts++
	}
	return parts < 2 || yield(s.term(text, start, end, true))
}

// partWidth returns where the first part of snake_case, camelCase or HTTPServer ends.
func partWidth(word string) int {
	var previous rune
	for i, r := range word {
		if r == '_' {
			return i
		}
		if i > 0 && unicode.IsUpper(r) {
			rest := word[i+utf8.RuneLen(r):]
			next, _ := utf8.DecodeRuneInString(rest)
			if unicode.IsLower(previous) || unicode.IsLower(next) && rest != "s" { // but URLs is one word
				return i
			}
		}
		previous = r
	}
	return len(word)
}

func (s *Splitter) term(text string, start, end int, compound bool) Term {
	word := text[start:end]
	if len(word) > maxWord {
		word = strings.ToValidUTF8(word[:maxWord], "")
	}
	known, ok := s.words[word]
	if !ok {
		known = s.learn(strings.Clone(word)) // a copy is faster to compare, and lets the text go
	}
	return Term{known.text, known.number, start, end, compound}
}

func (s *Splitter) learn(word string) stem {
	if s.words == nil {
		s.words, s.numbers = map[string]stem{}, map[string]int{}
	}
	env := snowballstem.NewEnv(fold(word))
	english.Stem(env)
	text := env.Current()
	number, ok := s.numbers[text]
	if !ok {
		number = len(s.numbers)
		s.numbers[text] = number
	}
	s.words[word] = stem{text, number}
	return stem{text, number}
}

// fold drops case, accents, underscores and variant forms such as full width.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(word))
}

func wordEnd(text string, start int) int {
	for i, r := range text[start:] {
		if !inWord(r) {
			return start + i
		}
	}
	return len(text)
}

func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !isUnspaced(r)
}

// isUnspaced reports whether r is of a script in which spaces do not mark
// words. Korean has spaces, but joins particles to the word.
func isUnspaced(r rune) bool {
	return r >= '\u0e00' && (r == 'ー' || r == 'ｰ' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}
