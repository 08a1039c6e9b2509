package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// Language returns the English name of the language in which the person writes,
// or "" if that is unsure. Their newest messages have a vote each.
func Language(history []*conversation.Event, tags clients.Tags) string {
	votes, voters := map[string]int{}, 0
	var all []string
	for _, words := range newestWords(history, tags) {
		prose := proseLines(words)
		language, mixed := messageLanguage(prose)
		if mixed {
			continue // either end may be a paste
		}
		if language != "" {
			votes[language]++
			voters++
		}
		all = append(all, prose...)
	}
	text := strings.Join(all, "\n")
	language := best(votes, func(language string) int { return votes[language] })
	switch {
	case voters == 0:
		language = languageOf(text) // short messages may tell together
	case 3*votes[language] < 2*voters:
		return ""
	}
	if language == chinese {
		return chineseVariant(text)
	}
	return language
}

// newestWords returns what the person said in their last few messages.
func newestWords(history []*conversation.Event, tags clients.Tags) (words []string) {
	const most = 16
	var messages []*conversation.Event
	for i := len(history) - 1; i >= 0 && len(messages) < most; i-- {
		if e := history[i]; e.Role == conversation.User && e.Words != "" {
			messages = append(messages, e)
		}
	}
	reader := clients.Reader{Tags: tags}
	for _, e := range slices.Backward(messages) {
		words = append(words, readFacts(&reader, e).Words)
	}
	return words
}

var (
	quotation = regexp.MustCompile("`[^`]*`|\"[^\"]*\"|“[^”]*”|「[^」]*」")
	// pastedLine matches what is indented, quoted, stamped with a time, or code.
	pastedLine = regexp.MustCompile(`^(\s\s|\t|[>$#<\[{]|//|\d+[-:/]\d)|[{};]\s*$`)
)

// proseLines returns the lines of a message that the person seems to have typed.
// They are at its ends, and a line that ends in a colon announces a paste.
func proseLines(words string) (prose []string) {
	const most, longest = 8, 1000 // lines at each end, and bytes of each
	var matcher errorMatcher
	lines, inFence := strings.Split(words, "\n"), false
	for i, line := range lines {
		if strings.Count(line, "```")%2 == 1 {
			inFence = !inFence
			line, _, _ = strings.Cut(line, "```")
		} else if inFence {
			continue
		}
		line = line[:min(len(line), longest)]
		if most <= i && i < len(lines)-most || strings.TrimSpace(line) == "" || pastedLine.MatchString(line) {
			continue
		}
		if matcher.match(line) != noForm {
			continue
		}
		line = strings.TrimSpace(line)
		prose = append(prose, quotation.ReplaceAllString(line, " "))
		if strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：") {
			break
		}
	}
	return prose
}

// messageLanguage returns the language in which a message opens, and whether it closes in another.
func messageLanguage(prose []string) (opening string, mixed bool) {
	for n := range prose {
		if opening = languageOf(strings.Join(prose[:n+1], "\n")); opening != "" {
			closing := languageOf(prose[len(prose)-1])
			return opening, closing != "" && closing != opening
		}
	}
	return "", false
}

// languageOf scores a point for each different common word of a language, and
// for each two letters of a script that tells its language. The best must lead clearly.
func languageOf(prose string) string {
	const least, lead = 3, 2
	scores, seen := scriptScores(prose), map[string]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(prose)) {
		if word = strings.TrimFunc(word, isSentenceMark); !seen[word] {
			seen[word] = true
			for language, common := range commonWords {
				if common[word] {
					scores[language]++
				}
			}
		}
	}
	score := func(language string) int { return scores[language] }
	language := best(scores, score)
	highest := scores[language]
	delete(scores, language)
	if highest < least || highest < scores[best(scores, score)]+lead {
		return ""
	}
	return language
}

func isSentenceMark(r rune) bool { return strings.ContainsRune(".,;:!?¿¡()،؟।", r) }

func scriptScores(prose string) map[string]int {
	letters := map[string]int{}
	for _, r := range prose {
		if r <= unicode.MaxLatin1 {
			continue
		}
		for script, language := range scriptLanguages {
			if unicode.Is(script, r) {
				letters[language]++
			}
		}
	}
	// Japanese has Han characters too, but is never long without kana.
	if 4*letters[japanese] >= letters[chinese] {
		letters[japanese], letters[chinese] = letters[japanese]+letters[chinese], 0
	}
	for language, n := range letters {
		letters[language] = (n + 1) / 2
	}
	return letters
}

func chineseVariant(prose string) string {
	balance := 0
	for _, r := range prose {
		if strings.ContainsRune(traditional, r) {
			balance++
		} else if strings.ContainsRune(simplified, r) {
			balance--
		}
	}
	switch {
	case balance > 0:
		return "Traditional " + chinese
	case balance < 0:
		return "Simplified " + chinese
	}
	return chinese
}
