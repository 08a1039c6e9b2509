package document

import (
	"regexp"
	"strings"
)

var (
	leadIn = regexp.MustCompile(`(?i)^(the user has|i have|we have) (provided|given|read|made|verified) the following [a-z ]{1,20}[:.]$`)
	denial = regexp.MustCompile(`(?i)^(?:the user has not (?:provided|given|made) any|there (?:is|are|were) no|no) ([a-z ]+?)s?(?: yet| so far)?\.?$`)
)

// withoutFiller drops the sentences that small models pad a bullet with: those
// that repeat an earlier one, announce a list, or say that the section is empty.
func withoutFiller(section Section, bullet string) string {
	const shortest = 24 // bytes: less may be an abbreviation, or a value
	if strings.Contains(bullet, "\n") {
		return bullet // code
	}
	var kept []string
	said := map[string]bool{}
	for sentence := range strings.SplitAfterSeq(bullet, ". ") {
		sentence = strings.TrimSuffix(sentence, " ")
		denied := denial.FindStringSubmatch(sentence)
		switch {
		case len(sentence) >= shortest && said[sentence]:
		case leadIn.MatchString(sentence):
		case denied != nil && strings.EqualFold(denied[1], strings.TrimSuffix(headings[section], "s")):
		default:
			kept, said[sentence] = append(kept, sentence), true
		}
	}
	return strings.Join(kept, " ")
}
