package secret

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Set masks secrets in the order of their marks, so that a text comes out the
// same whether it was masked as each was added or once with all. The nil Set masks nothing.
type Set []*group

// A group is the secrets that one pass over a text can find.
type group struct {
	salt   []byte
	length int
	// factor is the rolling hash's, and leaving what a byte has grown to when it leaves the window.
	factor, leaving uint64
	sieve           [math.MaxUint16 + 1]bool
	sums            map[[sha256.Size]byte]bool
}

// NewSet returns the set of some marks.
func NewSet(marks []Mark) (s Set) {
	var g *group
	for _, m := range marks {
		if g == nil || g.length != m.Length || !bytes.Equal(g.salt, m.Salt) {
			g = &group{salt: m.Salt, length: m.Length, factor: multiplier(m.Salt), leaving: 1, sums: map[[sha256.Size]byte]bool{}}
			for range g.length {
				g.leaving *= g.factor
			}
			s = append(s, g)
		}
		var sum [sha256.Size]byte
		copy(sum[:], m.Sum)
		g.sieve[m.Sieve], g.sums[sum] = true, true
	}
	return s
}

// Text masks the secrets in a text, also where it spells them with JSON's escapes.
func (s Set) Text(text string) string {
	for _, g := range s {
		text = mask(text, g.find(text, maxNesting))
	}
	return text
}

// Unmasked returns what the set leaves of secrets, one of which may contain an earlier one.
func (s Set) Unmasked(secrets []string) (rest []string) {
	for _, secret := range secrets {
		if left := s.Text(secret); left != maskFor(secret) {
			rest = append(rest, left)
		}
	}
	return rest
}

// maxNesting is how many layers of escapes are seen through: a call's arguments
// may hold a command that writes JSON.
const maxNesting = 3

type span struct{ start, end int }

// find returns where the secrets lie, in order and without overlaps.
func (g *group) find(text string, nesting int) (found []span) {
	if len(text) < g.length {
		return nil
	}
	var rolled uint64
	for i := range g.length - 1 {
		rolled = (rolled + uint64(text[i])) * g.factor
	}
	for start, end := 0, g.length; end <= len(text); start, end = start+1, end+1 {
		rolled = (rolled + uint64(text[end-1])) * g.factor
		if g.sieve[sieveOf(rolled)] && g.sums[sumOf(g.salt, text[start:end])] {
			found = joined(found, wholeRunes(text, span{start, end}))
		}
		rolled -= uint64(text[start]) * g.leaving
	}
	if nesting == 0 {
		return found
	}
	plain := unescaped(text)
	if len(plain) == len(text) {
		return found
	}
	spelling := cursor{text: text}
	for _, at := range g.find(plain, nesting-1) {
		found = append(found, span{spelling.seek(at.start), spelling.seek(at.end)})
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, at := range found {
		merged = joined(merged, at)
	}
	return merged
}

// joined adds a span that starts no earlier than the others.
func joined(spans []span, next span) []span {
	if n := len(spans); n > 0 && next.start < spans[n-1].end {
		spans[n-1].end = max(spans[n-1].end, next.end)
		return spans
	}
	return append(spans, next)
}

func wholeRunes(text string, at span) span {
	for at.start > 0 && !utf8.RuneStart(text[at.start]) {
		at.start--
	}
	for at.end < len(text) && !utf8.RuneStart(text[at.end]) {
		at.end++
	}
	return at
}

func mask(text string, found []span) string {
	if found == nil {
		return text
	}
	var b strings.Builder
	done := 0
	for _, at := range found {
		b.WriteString(text[done:at.start])
		b.WriteString(maskFor(text[at.start:at.end]))
		done = at.end
	}
	return b.String() + text[done:]
}

const digits = "0123456789"

// maskFor gives a number another number, because a call's arguments may have it outside quotes.
func maskFor(secret string) string {
	if strings.Trim(secret, digits) == "" {
		return strings.Repeat("9", len(secret))
	}
	return Mask
}
