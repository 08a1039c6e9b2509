package shorten

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// preferred matches the sentences to keep, the most needed first: what a call
// fails without, other rules of use, and then any.
var preferred = []*regexp.Regexp{
	regexp.MustCompile(`(?i)\b(?:must|absolute path|before (?:edit|writ|overwrit|attempt)\w*|will (?:fail|error))\b|必须|绝对路径`),
	regexp.MustCompile(`(?i)\b(?:never|do not|don't|avoid|only|always|requires?|cannot|defaults?)\b|不要|不能|禁止|默认`),
	anySentence,
}

var anySentence = regexp.MustCompile(``)

// abridge returns text within about bound tokens: its opening sentence, and as
// many of the preferred as fit, in their order.
func abridge(text string, bound int) string {
	if tokens.Estimate(text) <= bound {
		return text
	}
	if bound == 0 {
		return ""
	}
	all := sentences(text)
	if len(all) == 0 {
		return clip(strings.TrimSpace(text), bound)
	}
	kept := make([]string, len(all))
	kept[0] = clip(all[0], bound)
	left := bound - tokens.Estimate(kept[0])
	for _, pattern := range preferred {
		for i, sentence := range all {
			// A heading or a lead-in says nothing without what follows it.
			if kept[i] != "" || leadsIn(sentence) || !pattern.MatchString(sentence) {
				continue
			}
			if size := tokens.Estimate(sentence); size <= left {
				kept[i], left = sentence, left-size
			} else if pattern == anySentence {
				break // plain prose makes sense only without gaps
			}
		}
	}
	return strings.Join(slices.DeleteFunc(kept, func(s string) bool { return s == "" }), " ")
}

func leadsIn(sentence string) bool {
	return strings.HasSuffix(sentence, ":") || strings.HasSuffix(sentence, "：")
}

// clip cuts a sentence that is too long, between words if it has any.
func clip(sentence string, bound int) string {
	head := tokens.Head(sentence, bound)
	if head == sentence {
		return sentence
	}
	if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
		head = head[:space]
	}
	return strings.TrimRight(head, " ,;:(") + "…"
}

// negative is a word that turns the items of a list into what not to do.
const negative = `(?i:\b(?:not|never|don't|avoid|skip|forbidden|prohibited)\b|不要|不能|不得|不应|禁止|避免)`

var (
	forbids = regexp.MustCompile(negative)
	heading = regexp.MustCompile(`(?m)^[ \t]*#+ +(.*?)[:：]?\s*?$`)
	// notProse is code, examples and tags on a line of their own.
	notProse = regexp.MustCompile("(?s:```.*?```|<example>.*?</example>)|(?m:^[ \t]*(?:</?[\\w-]+>|.*\\((?:in)?correct\\b.*)[ \t]*$)")
	// wrapped is a line break within a sentence.
	wrapped = regexp.MustCompile(`([\pL,]) *\n *(\p{Ll})`)
	bullet  = regexp.MustCompile(`^(?:[-*•]|\d+[.)]) +`)
	// unfinished ends a line that would run into the next.
	unfinished = regexp.MustCompile(`[\w)"]$`)
	// stop ends a sentence, unless its group matches an abbreviation.
	stop = regexp.MustCompile(`\b(e\.g|i\.e|vs)\. |[.!?] |[。！？]`)
)

// sentences returns the prose of a description.
// An item in a list of bans begins with the list's lead-in, as alone it would say the opposite.
func sentences(text string) (all []string) {
	text = heading.ReplaceAllString(notProse.ReplaceAllString(text, ""), "# $1:")
	ban, banDepth := "", 0
	for line := range strings.Lines(wrapped.ReplaceAllString(text, "$1 $2")) {
		words, isHeading := strings.CutPrefix(strings.Join(strings.Fields(line), " "), "# ")
		if words == "" {
			continue
		}
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		if marker := bullet.FindString(words); marker != "" {
			words, depth = words[len(marker):], depth+1
		}
		found := split(words)
		switch last := found[len(found)-1]; {
		case ban != "" && depth > banDepth:
			found[0] = ban + " " + found[0]
		case leadsIn(last) && forbids.MatchString(last):
			ban, banDepth = last, depth
		default:
			ban = ""
		}
		if !isHeading {
			all = append(all, found...)
		}
	}
	return all
}

// split returns the sentences of a line that is not blank.
func split(line string) (all []string) {
	start := 0
	for _, at := range stop.FindAllStringSubmatchIndex(line, -1) {
		if abbreviation := at[2] >= 0; !abbreviation {
			all, start = append(all, strings.TrimSpace(line[start:at[1]])), at[1]
		}
	}
	if rest := strings.TrimSpace(line[start:]); rest != "" {
		all = append(all, unfinished.ReplaceAllString(rest, "$0."))
	}
	return all
}
