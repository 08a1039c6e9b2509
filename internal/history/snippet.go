package history

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/search/terms"
	"github.com/handoff/handoff/internal/tokens"
)

const (
	defaultSnippetTokens = 200
	// maxPassages is how many lines a snippet shows.
	maxPassages = 3
	// passageBytes is how far apart the matches of one passage may be in a long line.
	passageBytes = 300
	// cut marks a line that is shown in part.
	cut = "…"
)

// A Snippet is the lines of an event that match best, in their order.
type Snippet struct {
	Text string `json:"snippet"`
	// Matches are the query's words in Text, as start and end in characters.
	Matches [][2]int `json:"matches"`
	// Offset is where to read the event from, in characters, to see the best line.
	Offset int `json:"offset"`
}

// A snipper makes the snippets of one search.
type snipper struct {
	words    []terms.Word
	numbers  map[string]int // of words
	phrase   []string
	budget   int
	splitter terms.Splitter
}

func newSnipper(words []terms.Word, phrase []string, budget int) *snipper {
	s := &snipper{words: words, numbers: map[string]int{}, phrase: phrase, budget: budget}
	for i, word := range words {
		s.numbers[word.Text] = i
	}
	return s
}

// A span is a range of bytes.
type span struct{ start, end int }

// A match is one of the query's words in a text.
type match struct {
	span
	word int
}

// A passage is a part of one line, or the query as a phrase.
type passage struct {
	span
	score float64
}

func (s *snipper) snip(view lookup.View) Snippet {
	matches, passages := s.scan(view.Text)
	if len(passages) == 0 {
		start := len(view.Text) - len(strings.TrimLeftFunc(view.Text, unicode.IsSpace))
		passages = []passage{{span: span{start, start}}}
	}
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.score, a.score) })
	var shown []span
	left := s.budget
	for _, p := range passages {
		if len(shown) == maxPassages || p.score < passages[0].score/2 || len(shown) > 0 && left < s.budget/2 {
			break
		}
		if slices.ContainsFunc(shown, p.overlaps) {
			continue
		}
		if wide := widen(view.Text, p.span, left); !slices.ContainsFunc(shown, wide.overlaps) {
			shown, left = append(shown, wide), left-tokens.Estimate(view.Text[wide.start:wide.end])
		}
	}
	offset := view.Offset(shown[0].start)
	slices.SortFunc(shown, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	snippet := join(view.Text, shown, matches)
	snippet.Offset = offset
	return snippet
}

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

// scan finds the query's words in text, and returns a scored passage that ends at each.
func (s *snipper) scan(text string) (matches []match, passages []passage) {
	var (
		recent []terms.Term
		first  int // of the matches in this passage
		counts = make([]int, len(s.words))
		all    float64
	)
	for _, word := range s.words {
		all += word.Weight
	}
	for term := range s.splitter.Split(text) {
		if !term.Compound && len(s.phrase) > 0 {
			recent = append(recent[max(0, len(recent)+1-len(s.phrase)):], term)
			if slices.EqualFunc(recent, s.phrase, func(t terms.Term, want string) bool { return t.Text == want }) {
				passages = append(passages, passage{span{recent[0].Start, term.End}, 1.5 * all})
			}
		}
		word, ok := s.numbers[term.Text]
		if !ok {
			continue
		}
		for ; first < len(matches); first++ {
			if start := matches[first].start; term.End-start <= passageBytes && !strings.Contains(text[start:term.End], "\n") {
				break
			}
			counts[matches[first].word]--
		}
		matches = append(matches, match{span{term.Start, term.End}, word})
		counts[word]++
		p := passage{span: span{min(matches[first].start, term.Start), term.End}}
		for i, count := range counts {
			p.score += s.words[i].Weight * float64(min(count, 1))
		}
		passages = append(passages, p)
	}
	return matches, passages
}

// widen returns the whole line of a passage or, if that is over budget, what surrounds the passage.
func widen(text string, p span, budget int) span {
	before := text[strings.LastIndexByte(text[:p.start], '\n')+1 : p.start]
	rest, _, _ := strings.Cut(text[p.end:], "\n")
	line := text[p.start-len(before) : p.end+len(strings.TrimSuffix(rest, "\r"))]
	if len(tokens.Head(line, budget)) == len(line) {
		return span{p.start - len(before), p.start - len(before) + len(line)}
	}
	inner := tokens.Estimate(text[p.start:p.end])
	budget = min(budget, max(budget/2, inner)) // a part of a line is worth less than a whole one
	lead := tokens.Tail(before, (budget-inner)/3)
	start := p.start - len(lead)
	return span{start, start + len(tokens.Head(line[len(before)-len(lead):], budget))}
}

// join sets the shown parts of text one below the other, and marks the matches in them.
func join(text string, shown []span, matches []match) Snippet {
	var snippet Snippet
	for i, part := range shown {
		if i > 0 {
			snippet.Text += "\n"
		}
		if part.start > 0 && text[part.start-1] != '\n' {
			snippet.Text += cut
		}
		base := utf8.RuneCountInString(snippet.Text)
		for _, m := range matches {
			if part.start <= m.start && m.end <= part.end {
				start := base + utf8.RuneCountInString(text[part.start:m.start])
				snippet.mark(start, start+utf8.RuneCountInString(text[m.start:m.end]))
			}
		}
		snippet.Text += text[part.start:part.end]
		if part.end < len(text) && text[part.end] != '\n' && text[part.end] != '\r' {
			snippet.Text += cut
		}
	}
	return snippet
}

// mark adds a match, merged with those it touches: a compound covers its parts.
func (s *Snippet) mark(start, end int) {
	for n := len(s.Matches); n > 0 && s.Matches[n-1][1] >= start; n-- {
		start, s.Matches = min(start, s.Matches[n-1][0]), s.Matches[:n-1]
	}
	s.Matches = append(s.Matches, [2]int{start, end})
}
