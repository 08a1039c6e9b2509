package document

import (
	"math"
	"slices"
	"strings"
)

// A shortlist is the passages of some remarks that fit in a budget. With each
// passage it has the later ones that may revise it.
type shortlist struct {
	remarks []*remark
	parts   map[*remark]*part
	left    int
	// revised saves searching again when a passage did not fit.
	revised map[*passage][]*passage
	// newest is what is shown of the newest remark, which is not the shortlist's to choose.
	newest string
}

// A part is what is kept of one remark.
type part struct {
	kept              []bool // by passage
	count, size, gaps int
}

const (
	gapMark = "[…]"
	gapSize = 3
	// maxMisses is how many passages may fail to fit before the shortlist is done.
	maxMisses = 64
)

// newShortlist returns an empty shortlist.
func newShortlist(remarks []*remark, newest string, budget int) *shortlist {
	return &shortlist{remarks: remarks, parts: map[*remark]*part{}, revised: map[*passage][]*passage{}, left: budget, newest: newest}
}

// takeRevisionsOf keeps what revises a remark that is shown elsewhere, newest
// first. Most of the budget stays for other things, since much returns to a task.
func (s *shortlist) takeRevisionsOf(r *remark) {
	if r == nil {
		return
	}
	var found []*passage
	for _, p := range r.passages {
		if !p.pasted {
			found = append(found, revisions(p, s.remarks)...)
		}
	}
	slices.SortStableFunc(found, func(a, b *passage) int { return bySeq(b.remark, a.remark) })
	reserved := s.left * 3 / 4
	s.left -= reserved
	for _, p := range found {
		if p.remark != r {
			s.take(p)
		}
	}
	s.left += reserved
}

// fill spends the budget on the best passages.
func (s *shortlist) fill() {
	misses := 0
	for _, p := range rankPassages(s.remarks) {
		if p.size <= s.left && !s.take(p) {
			if misses++; misses == maxMisses {
				break
			}
		}
	}
}

// rankPassages returns the passages of all remarks but the newest, best first.
func rankPassages(remarks []*remark) []*passage {
	// Each key holds a score above a position, since plain numbers sort fastest.
	// Positive floats order as their bits do.
	var passages []*passage
	var keys []uint64
	for i, r := range remarks[:len(remarks)-1] {
		standing := standing(i, len(remarks))
		for _, p := range r.passages {
			score := math.Float32bits(float32(standing * p.density()))
			keys = append(keys, uint64(score)<<32|uint64(len(passages)))
			passages = append(passages, p)
		}
	}
	slices.Sort(keys)
	best := make([]*passage, len(keys))
	for i, key := range keys {
		best[len(best)-1-i] = passages[uint32(key)]
	}
	return best
}

// standing favours the first remarks, which set the terms of the work, and the
// last, which are its present. Between them age does not count, so that what one
// handoff keeps the next keeps too.
func standing(i, n int) float64 {
	const early, recent = 16, 6
	weight := 1 + 2*early/float64(early+i)
	if i >= n-recent {
		weight *= 2
	}
	return weight
}

// density is what the passage says for each token. A few rare words make a
// statement, and more do not make a better one.
func (p *passage) density() float64 {
	const statement, overhead, cutting = 4, 3, 12
	cost := p.size + p.remark.questionSize + overhead
	if 0 < p.index && p.index < len(p.remark.passages)-1 {
		cost += cutting
	}
	return p.weight * (min(p.said(), statement) + 0.01) / float64(cost)
}

// said sums the rarity of the passage's words.
func (p *passage) said() (sum float64) {
	for _, t := range p.terms {
		switch {
		case t.number:
		case t.pair: // pairs overlap, so there are two for a word
			sum += t.rarity() / 2
		default:
			sum += t.rarity()
		}
	}
	return sum
}

func (s *shortlist) isNewest(r *remark) bool { return r == s.remarks[len(s.remarks)-1] }

func (s *shortlist) has(p *passage) bool {
	if s.isNewest(p.remark) {
		return strings.Contains(s.newest, strings.TrimSpace(p.remark.text[p.start:p.end]))
	}
	part := s.parts[p.remark]
	return part != nil && part.kept[p.index]
}

// take keeps p with all that revises it, or nothing if that does not fit.
func (s *shortlist) take(p *passage) bool {
	var taken []*passage
	for wanted := []*passage{p}; len(wanted) > 0; wanted = wanted[1:] {
		next := wanted[0]
		if s.has(next) {
			continue
		}
		s.toggle(next)
		if taken = append(taken, next); s.left < 0 || s.isNewest(next.remark) {
			for _, p := range taken {
				s.toggle(p)
			}
			return false
		}
		if _, known := s.revised[next]; !known {
			s.revised[next] = revisions(next, s.remarks)
		}
		wanted = append(wanted, s.revised[next]...)
	}
	return true
}

// toggle keeps p or gives it up, and settles the cost.
func (s *shortlist) toggle(p *passage) {
	r := p.remark
	if s.parts[r] == nil {
		s.parts[r] = &part{kept: make([]bool, len(r.passages)), gaps: 1}
	}
	part, sign := s.parts[r], 1
	if part.kept[p.index] {
		sign = -1
	}
	// Keeping a passage closes its gap, and leaves one on each side that is not kept.
	gaps := -1
	for _, i := range []int{p.index - 1, p.index + 1} {
		if 0 <= i && i < len(part.kept) && !part.kept[i] {
			gaps++
		}
	}
	s.left += part.cost(r)
	part.kept[p.index] = sign > 0
	part.count += sign
	part.size += sign * p.size
	part.gaps += sign * gaps
	s.left -= part.cost(r)
	if part.count == 0 {
		delete(s.parts, r)
	}
}

func (p *part) cost(r *remark) int {
	switch p.count {
	case 0:
		return 0
	case len(r.passages):
		return r.size - r.labelSize
	}
	const quoting = 2
	return quoting + r.labelSize + p.size + p.gaps*gapSize
}

// quote returns what is kept of r, if anything. Only a cut remark spends tokens
// on its seq, which is the way to the rest.
func (s *shortlist) quote(r *remark) string {
	part := s.parts[r]
	if part == nil {
		return ""
	}
	if part.count == len(r.passages) {
		return r.quote(r.text)
	}
	var runs []string
	start := 0
	for i, p := range r.passages {
		switch {
		case i > 0 && part.kept[i] == part.kept[i-1]:
		case part.kept[i]:
			start = p.start
		case i == 0:
			runs = append(runs, gapMark)
		default:
			runs = append(runs, strings.TrimSpace(r.text[start:p.start]), gapMark)
		}
	}
	if part.kept[len(part.kept)-1] {
		runs = append(runs, strings.TrimSpace(r.text[start:]))
	}
	return r.quote(r.label() + strings.Join(runs, " "))
}
