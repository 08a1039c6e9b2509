package document

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// A selection is the parts of a text that its excerpt keeps.
type selection struct {
	text string
	// kept is in order, with a gap between each two. The first is the head, and the last the tail.
	kept []extent
	// left is the tokens still to spend, and perGap what the note of one more gap costs.
	left, perGap int
}

// selectParts chooses about budget tokens of text: its head, its tail, and the
// lines between that report errors.
func selectParts(text string, budget, perGap int) []extent {
	s := selection{text, []extent{{0, 0}, {len(text), len(text)}}, budget, perGap}
	head, tail := endsOf(text, budget/3)
	distinct, repeats := findErrors(text, extent{head.end, tail.start})
	plainHead, plainTail := endsOf(text, budget)
	hidden := func(e errorLine) bool { return e.line.end > plainHead.end && e.line.start < plainTail.start }
	if !slices.ContainsFunc(distinct, hidden) {
		return []extent{plainHead, plainTail}
	}
	s.keep(head)
	s.keep(tail)

	// However many errors there are, the first get some context.
	forContext := s.left / 4
	s.left -= forContext
	for _, e := range distinct {
		s.keep(e.line)
	}
	s.left += forContext
	for _, e := range distinct {
		s.keep(e.near)
	}
	for _, e := range distinct {
		s.keep(e.wide)
	}
	for _, e := range repeats {
		s.keep(e.line)
	}

	// The ends take what the errors leave, less a token each for rounding.
	head, tail = endsOf(text, budget/3+s.left-2)
	s.keep(tail)
	s.keep(head)
	return s.kept
}

// endsOf returns a head and a tail of text that together cost at most budget tokens.
func endsOf(text string, budget int) (head, tail extent) {
	first := tokens.Head(text, budget*2/3)
	last := tokens.Tail(text[len(first):], budget/3)
	// Prefer whole lines, unless lines are so long that little would be left.
	if end := strings.LastIndexByte(first, '\n'); end > len(first)*3/4 {
		first = first[:end]
	}
	if start := strings.IndexByte(last, '\n'); 0 <= start && start < len(last)/4 {
		last = last[start+1:]
	}
	return extent{0, len(first)}, extent{len(text) - len(last), len(text)}
}

// keep adds a part, if what is new in it can be paid for.
func (s *selection) keep(part extent) {
	const newline = 2 // bytes at most: parts so close are joined
	first := slices.IndexFunc(s.kept, func(k extent) bool { return k.end+newline >= part.start })
	last, cost, from := first, s.perGap, part.start
	for ; last < len(s.kept) && s.kept[last].start <= part.end+newline; last++ {
		k := s.kept[last]
		cost += tokens.Estimate(s.text[min(from, k.start):k.start]) - s.perGap
		part.start, from = min(part.start, k.start), k.end
	}
	part.end = max(part.end, from)
	if cost += tokens.Estimate(s.text[from:part.end]); cost <= s.left {
		s.kept, s.left = slices.Replace(s.kept, first, last, part), s.left-cost
	}
}
