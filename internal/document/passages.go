package document

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/tokens"
)

// A passage is the least of a remark that is kept or left out: all of a short
// one, and of others a sentence or a run of lines.
type passage struct {
	sentence
	remark *remark
	index  int // in its remark
	size   int // as rendered
	terms  []*term
	// weight is its worth by its place and form, whatever else the user wrote.
	weight   float64
	numbered bool
}

const (
	// indivisible is the size up to which a cut would save too little.
	indivisible = 80
	// maxTerms bounds the terms that stand for one passage.
	maxTerms = 96
)

// Factors of a passage's weight.
const (
	pastedWeight = 0.1
	// People put what they want at either end of what they write.
	middleWeight = 0.5
	valueWeight  = 1.3
)

// A term is a word of the user's. Its rarity tells what is said once from
// chatter and templates, in any language.
type term struct {
	uses []*passage // oldest first
	// number is set if it has a digit. Those differ even where all else repeats.
	number bool
	// pair is set for two characters of a script without spaces.
	pair bool
}

// rarity is 1 for a term with few uses. It falls in steps, so that most new
// messages leave the order of the old ones as it was.
func (t *term) rarity() float64 {
	const few = 4
	halvings := bits.Len(uint(len(t.uses) / few))
	return 1 / float64(int(1)<<halvings)
}

// A vocabulary holds the terms of a session's remarks.
type vocabulary map[string]*term

// learn divides r into passages, and counts their terms.
func (v vocabulary) learn(r *remark) {
	spans := []sentence{{end: len(r.text)}}
	if r.size > indivisible {
		spans = joinSentences(splitSentences(r.text), len(r.text))
	}
	r.passages = make([]*passage, len(spans))
	for i, s := range spans {
		text := r.text[s.start:s.end]
		p := &passage{sentence: s, remark: r, index: i, size: tokens.Estimate(lineStarts.Replace(text)), weight: 1}
		if s.pasted {
			p.weight = pastedWeight
		} else if 0 < i && i < len(spans)-1 && (!spans[i-1].pasted || !spans[i+1].pasted) {
			p.weight = middleWeight
		}
		if hasValue(text) {
			p.weight *= valueWeight
		}
		v.count(p, text)
		v.count(p, r.question)
		r.passages[i] = p
	}
}

func (v vocabulary) count(p *passage, text string) {
	for stem := range termsOf(text) {
		if len(p.terms) == maxTerms {
			return
		}
		t := v[stem]
		if t == nil {
			t = &term{number: strings.ContainsFunc(stem, unicode.IsDigit), pair: strings.ContainsFunc(stem, isUnspaced)}
			v[strings.Clone(stem)] = t
		}
		if !slices.Contains(p.terms, t) {
			p.terms, t.uses = append(p.terms, t), append(t.uses, p)
			p.numbered = p.numbered || t.number
		}
	}
}

// unlearn takes back what learn counted.
func (r *remark) unlearn() {
	for _, p := range r.passages {
		for _, t := range p.terms {
			t.uses = slices.DeleteFunc(t.uses, func(use *passage) bool { return use == p })
		}
	}
}

// joinSentences joins neighbours, so that a text of any length has few passages.
// The first and the last stay apart.
func joinSentences(sentences []sentence, length int) []sentence {
	const pastedRun, many = 200, 256 // bytes, passages
	joined := sentences[:1]
	for i, s := range sentences[1:] {
		open := &joined[len(joined)-1]
		enough := length / 128
		if open.pasted && s.pasted {
			enough = max(pastedRun, length/8)
		} else if open.pasted != s.pasted && len(joined) < many {
			enough = 0
		}
		if i == 0 || s.end == length || open.end-open.start >= enough {
			joined = append(joined, s)
		} else {
			open.end, open.pasted = s.end, open.pasted || s.pasted
		}
	}
	return joined
}

// termsOf yields the stems of text's words, and pairs of characters where a
// script has no spaces.
func termsOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			r, width := utf8.DecodeRuneInString(text)
			term := ""
			if isUnspaced(r) {
				if next, more := utf8.DecodeRuneInString(text[width:]); isUnspaced(next) {
					term = text[:width+more]
				}
			} else if rest := strings.TrimLeftFunc(text, inWord); len(rest) < len(text) {
				width = len(text) - len(rest)
				term = stemOf(text[:width])
			}
			if text = text[width:]; term != "" && !yield(term) {
				return
			}
		}
	}
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

// stemOf keeps the start of a word, since most languages inflect the end.
func stemOf(word string) string {
	const stemLength = 6
	if !strings.ContainsFunc(word, unicode.IsDigit) {
		end := 0
		for range stemLength {
			_, width := utf8.DecodeRuneInString(word[end:])
			end += width
		}
		word = word[:end]
	}
	return strings.ToLower(word)
}

// hasValue reports whether text has a number, a quotation, a path or a name.
func hasValue(text string) bool {
	var before, last rune
	for _, r := range text {
		switch {
		case unicode.IsDigit(r), strings.ContainsRune("`\"“«„「『", r):
			return true
		case unicode.IsLetter(r) && strings.ContainsRune("_/.@", last) && unicode.IsLetter(before):
			return true
		case unicode.IsUpper(r) && (unicode.IsLetter(last) || last == ' ' && unicode.IsLower(before)):
			return true
		}
		before, last = last, r
	}
	return false
}
