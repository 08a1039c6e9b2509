package clients

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A sieve is literals of which every match of a pattern holds one. Looking for
// them costs far less than a match that fails. The nil sieve lets all text pass.
type sieve []string

func sieveFor(pattern *regexp.Regexp) sieve {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	return sieveOf(tree)
}

func sieveOf(node *syntax.Regexp) (s sieve) {
	switch node.Op {
	case syntax.OpLiteral:
		literal := string(node.Rune)
		if node.Flags&syntax.FoldCase == 0 || strings.ToLower(literal) == strings.ToUpper(literal) {
			return sieve{literal}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range node.Sub {
			if other := sieveOf(part); other.shortest() > s.shortest() {
				s = other
			}
		}
	case syntax.OpAlternate:
		for _, choice := range node.Sub {
			other := sieveOf(choice)
			if other == nil {
				return nil
			}
			s = append(s, other...)
		}
	default:
	}
	return s
}

func (s sieve) shortest() (n int) {
	for _, literal := range s {
		if n == 0 || len(literal) < n {
			n = len(literal)
		}
	}
	return n
}

// passes reports whether text may match. A long text is not searched, since a
// pattern that is anchored gives up on it sooner.
func (s sieve) passes(text string) bool {
	const longest = 1 << 15
	return s == nil || len(text) > longest || slices.ContainsFunc(s, func(literal string) bool { return strings.Contains(text, literal) })
}

// sifted returns a faster MatchString for a pattern that seldom matches.
func sifted(source string) func(string) bool {
	pattern := re(source)
	s := sieveFor(pattern)
	return func(text string) bool { return s.passes(text) && pattern.MatchString(text) }
}
