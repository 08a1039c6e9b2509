package index

import (
	"cmp"
	"math"
	"slices"
)

// A place is where a phrase may start.
type place struct{ doc, start int }

// phrase returns where the segment has the terms one after the other. It starts
// from the rarest, so most phrases are ruled out before a common word is read.
func (s Segment) phrase(terms []string, known map[string]cursor) ([]place, error) {
	size := func(i int) int {
		if c, ok := known[terms[i]]; ok {
			return len(c.gaps.data)
		}
		return math.MaxInt
	}
	order := make([]int, len(terms))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(size(a), size(b)) })

	var places []place
	for n, i := range order {
		c, ok := known[terms[i]]
		if !ok {
			var err error
			if c, err = s.postings(terms[i]); err != nil {
				return nil, err
			}
		}
		if n == 0 {
			places = c.starts(i)
		} else {
			places = c.confirm(places, i)
		}
		if len(places) == 0 {
			break
		}
	}
	return places, nil
}

// starts returns where a phrase would start if the term were distance terms into it.
func (c *cursor) starts(distance int) []place {
	places := make([]place, 0, len(c.gaps.data))
	var positions []int
	for c.next() {
		positions = c.positions(positions[:0])
		for _, position := range positions {
			places = append(places, place{c.doc, position - distance})
		}
	}
	return places
}

// confirm keeps the places that have the term distance terms later.
func (c *cursor) confirm(places []place, distance int) []place {
	kept := places[:0]
	var positions []int
	for len(places) > 0 && c.next() {
		for len(places) > 0 && places[0].doc < c.doc {
			places = places[1:]
		}
		if len(places) == 0 || places[0].doc > c.doc {
			continue
		}
		positions = c.positions(positions[:0])
		for _, position := range positions {
			for ; len(places) > 0 && places[0].doc == c.doc && places[0].start+distance <= position; places = places[1:] {
				if places[0].start+distance == position {
					kept = append(kept, places[0])
				}
			}
		}
	}
	return kept
}
