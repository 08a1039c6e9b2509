package terms

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A Query is what to look for. No character in it is an operator.
type Query struct {
	// Words are the distinct terms that earn a score.
	Words []Word
	// Phrase is every term in order, if there are several.
	Phrase []string
	// Question is set if the answer may stand beside the words, not among them.
	Question bool
	// Identifier is set if the query names something as code does.
	Identifier bool
}

// A Word is a term with its importance.
type Word struct {
	Text   string
	Weight float64
}

const (
	// maxTerms bounds the work that a query can ask for.
	maxTerms = 96
	// characterWeight is low because pairs of CJK characters say far more.
	characterWeight = 0.3
)

// functionWords earn no score beside other words. They are rare in tool output, so they would rank too high.
const functionWords = ` a about again am an and any are as at be been but by can could did do does for from had has have he her him his how
	i if in into is it its me my of on or our s she should so t than that the their them then there these they this those to us
	was we were what when where which who whom whose why will with would you your `

const questionWords = "did do does how what when where which who whom whose why"

// identifier matches what prose lacks: camelCase, snake_case, a path, a flag, a code span, a
// constant, and letters mixed with digits, as in a hash or a ticket.
var identifier = regexp.MustCompile(`[a-z][A-Z]|\w_|_\w|[[:alpha:]][./\\][[:alpha:]]{2}|--\w|\x60|[A-Z]{6}|[[:alpha:]]-?\d\w|\d[[:alpha:]]+\d`)

// Parse reads a query. It has no Words if the text holds nothing to search for.
func Parse(text string) Query {
	var (
		q        Query
		splitter Splitter
		minor    []Word
		function = strings.Fields(functionWords)
	)
	text = strings.TrimSpace(strings.ToValidUTF8(text, " "))
	isPair := utf8.RuneCountInString(norm.NFKC.String(text)) == 2
	for term := range splitter.Split(text) {
		written := text[term.Start:term.End]
		first, _ := utf8.DecodeRuneInString(written)
		if !term.Compound {
			if len(q.Phrase) == maxTerms {
				break
			}
			q.Phrase = append(q.Phrase, term.Text)
		}
		switch {
		case slices.Contains(function, strings.ToLower(written)):
			minor = with(minor, Word{term.Text, 1})
		case term.Compound || !isUnspaced(first):
			q.Words = with(q.Words, Word{term.Text, 1})
		case !isPair: // half of a two-character word is another word
			q.Words = with(q.Words, Word{term.Text, characterWeight})
		default:
			minor = with(minor, Word{term.Text, 1})
		}
	}
	if len(q.Words) == 0 {
		q.Words = minor
	}
	if len(q.Phrase) < 2 {
		q.Phrase = nil
	}
	last, _ := utf8.DecodeLastRuneInString(text)
	opening, _, _ := strings.Cut(strings.ToLower(text), " ")
	q.Question = last == '?' || last == '？' || len(q.Phrase) > 2 && slices.Contains(strings.Fields(questionWords), opening)
	q.Identifier = identifier.MatchString(text)
	return q
}

func with(words []Word, w Word) []Word {
	if slices.Contains(words, w) {
		return words
	}
	return append(words, w)
}
