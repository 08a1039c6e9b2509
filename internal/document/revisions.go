package document

import (
	"cmp"
	"slices"
)

// lookBack is how many of a term's newest uses are searched for revisions.
const lookBack = 16

// revisions returns the later passages that may correct p. It goes by shared
// words and not by meaning, and so takes in some that only return to the subject.
func revisions(p *passage, remarks []*remark) []*passage {
	type overlap struct {
		with   *passage
		terms  int
		rarity float64
	}
	overlaps := make([]overlap, 0, 8*lookBack)
	for _, t := range p.terms {
		rarity := t.rarity()
		for _, later := range t.uses[max(0, len(t.uses)-lookBack):] {
			if !later.mayRevise(p) {
				continue
			}
			i := slices.IndexFunc(overlaps, func(o overlap) bool { return o.with == later })
			if i < 0 {
				i, overlaps = len(overlaps), append(overlaps, overlap{with: later})
			}
			overlaps[i].terms++
			overlaps[i].rarity += rarity
		}
	}
	const longSentence = 12 // rare words; a passage of several has more than one subject
	total := min(p.said(), longSentence)
	var found []*passage
	for _, o := range overlaps {
		sameSubject := o.terms >= 2 && o.rarity >= total/3
		newNumber := p.numbered && o.with.numbered && o.rarity >= min(1, total/3)
		if sameSubject || newNumber {
			found = append(found, o.with)
		}
	}
	// "Make that 45" shares no word with what it corrects, but comes right after it.
	i, listed := slices.BinarySearchFunc(remarks, p.remark, bySeq)
	if listed {
		i++
	}
	if p.numbered && total >= 1 && i < len(remarks) {
		if next := remarks[i].passages; len(next) == 1 && next[0].numbered {
			found = append(found, next[0])
		}
	}
	return found
}

// mayRevise reports whether p comes after old, and is no more than a line if pasted.
func (p *passage) mayRevise(old *passage) bool {
	const line = 20 // tokens
	return cmp.Or(bySeq(p.remark, old.remark), p.index-old.index) > 0 && (!p.pasted || p.size <= line)
}

func bySeq(a, b *remark) int { return cmp.Compare(a.seq, b.seq) }
