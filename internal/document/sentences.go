package document

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/tokens"
)

// A sentence is a span of a text: a sentence of prose, or a line of anything else.
type sentence struct {
	start, end int
	// pasted is set for code, logs and tables.
	pasted bool
}

const (
	// wrapWidth is the fewest bytes in a line that an editor may have wrapped.
	wrapWidth = 60
	// runOn is the bytes after which a sentence ends at the next space.
	runOn = 600
)

// splitSentences divides all of text. Blank lines go with what is before them.
func splitSentences(text string) []sentence {
	var all []sentence
	at, fenced, wrapped := 0, false, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		fence := strings.HasPrefix(trimmed, "```") && strings.Count(trimmed, "```") == 1
		first, _ := utf8.DecodeRuneInString(trimmed)
		joins := len(all) > 0 && (trimmed == "" || wrapped && unicode.IsLower(first))
		for line != "" {
			n, pasted := len(line), true
			if !fenced && !fence {
				n = sentenceLength(line)
				pasted = !isProse(line[:n])
			}
			if joins && (trimmed == "" || !pasted) {
				all[len(all)-1].end += n
			} else {
				all = append(all, sentence{at, at + n, pasted})
			}
			at, line, joins = at+n, line[n:], false
		}
		last, _ := utf8.DecodeLastRuneInString(trimmed)
		open := all[len(all)-1]
		wrapped = len(trimmed) >= wrapWidth && (unicode.IsLetter(last) || last == ',') && !open.pasted && open.end-open.start < runOn
		fenced = fenced != fence
	}
	return all
}

// sentenceLength returns the bytes in the first sentence of a line.
func sentenceLength(line string) int {
	inCode := false
	for i, r := range line {
		end := i + utf8.RuneLen(r)
		switch {
		case r == '`':
			inCode = !inCode && strings.Contains(line[end:], "`")
		case inCode:
		case r == ' ' && i > runOn && strings.TrimSpace(line[i:]) != "":
			return i
		case isStop(r) && (r != '.' || endsSentence(line[:i])):
			rest := strings.TrimLeftFunc(line[end:], func(r rune) bool { return isCloser(r) || r != '.' && isStop(r) })
			if strings.TrimSpace(rest) == "" {
				return len(line)
			}
			// Only an ASCII stop can be part of a path, a version or a URL.
			if r >= utf8.RuneSelf || rest[0] == ' ' {
				return len(line) - len(rest)
			}
		}
	}
	return len(line)
}

func isStop(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '.' || r == '!' || r == '?'
	}
	return r != '．' && unicode.Is(unicode.Sentence_Terminal, r) // that one is also a decimal point
}

func isCloser(r rune) bool {
	return strings.ContainsRune(`"'*_`, r) || unicode.In(r, unicode.Pe, unicode.Pf)
}

// endsSentence reports whether a period after text is a full stop, unlike those
// of "e.g.", "1." and "./...".
func endsSentence(text string) bool {
	last := text[strings.LastIndexAny(text, " ./")+1:]
	r, width := utf8.DecodeRuneInString(last)
	return width < len(last) || unicode.IsDigit(r) && last != strings.TrimSpace(text)
}

// isProse reports whether text is mostly words. Code spans count for neither side.
func isProse(text string) bool {
	if strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "    ") {
		return false
	}
	letters, others, inCode := 0, 0, false
	for _, r := range text {
		switch {
		case r == '`':
			inCode = !inCode
		case inCode || unicode.IsSpace(r):
		case isUnspaced(r):
			letters += 3
		case unicode.IsLetter(r) || unicode.IsMark(r):
			letters++
		case strings.ContainsRune("{}[]<>=|;:", r):
			others += 3
		default:
			others++
		}
	}
	return letters > 2*others
}

// isUnspaced reports whether spaces do not set apart the words of r's script.
func isUnspaced(r rune) bool {
	const firstThai = 0x0e00
	return r >= firstThai && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// lastQuestion returns, as one line, the last question near the end of a reply.
func lastQuestion(reply string) string {
	const near, longest = 400, 40 // tokens
	reply = tokens.Tail(reply, near)
	question := ""
	for _, s := range splitSentences(reply) {
		text := strings.TrimSpace(reply[s.start:s.end])
		if last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(text, isCloser)); !s.pasted && strings.ContainsRune("?？؟", last) {
			question = text
		}
	}
	return Line(question, longest)
}
