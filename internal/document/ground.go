package document

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/conversation"
)

var (
	citedSeq   = regexp.MustCompile(`(?i)\bseqs?\W{0,2}(\d+)`)
	citedTerm  = regexp.MustCompile(`[\w~./@-]*\w`)
	identifier = regexp.MustCompile(`[A-Za-z\d]_[A-Za-z\d]|[a-z][A-Z]`)
)

// Ground drops the bullets that the session does not bear out, and counts them:
// facts and files that cite a path, identifier or seq found nowhere in it, and
// constraints that no message could have been the source of. What earlier
// summaries hold was grounded then, and is not sought again.
func (s Summary) Ground(history []*conversation.Event, earlier ...Summary) (grounded Summary, dropped int) {
	w := witness{history: history}
	for _, e := range earlier {
		w.facts += strings.ToLower(strings.Join(slices.Concat(e[ExactFacts], e[Files]), "\n")) + "\n"
		w.rules = append(w.rules, e[Constraints]...)
	}
	for section, holds := range map[Section]func(string) bool{ExactFacts: w.knows, Files: w.knows, Constraints: w.heard} {
		kept := slices.DeleteFunc(slices.Clone(s[section]), func(bullet string) bool { return !holds(bullet) })
		dropped += len(s[section]) - len(kept)
		s[section] = kept
	}
	return s, dropped
}

// A witness answers for what a session holds.
type witness struct {
	history []*conversation.Event
	folded  []string // in lower case, newest first, made on demand
	facts   string   // already grounded, in lower case
	rules   []string // already grounded
}

// any reports whether an event matches. It tries the newest first, where most
// of what a summary cites is found.
func (w *witness) any(match func(e *conversation.Event, folded string) bool) bool {
	for age := range w.history {
		e := w.history[len(w.history)-1-age]
		if age == len(w.folded) {
			w.folded = append(w.folded, strings.ToLower(e.FullText()))
		}
		if match(e, w.folded[age]) {
			return true
		}
	}
	return false
}

func (w *witness) contains(term string) bool {
	term = strings.ToLower(term)
	return strings.Contains(w.facts, term) ||
		w.any(func(_ *conversation.Event, text string) bool { return strings.Contains(text, term) })
}

func (w *witness) knows(bullet string) bool {
	for _, m := range citedSeq.FindAllStringSubmatch(bullet, -1) {
		seq, _ := strconv.ParseInt(m[1], 10, 64) // too large a number is no seq either
		if conversation.Find(w.history, conversation.Seq(seq)) == nil && !w.contains(m[0]) {
			return false
		}
	}
	for _, term := range citedTerm.FindAllString(bullet, -1) {
		if !w.knowsTerm(term) {
			return false
		}
	}
	return true
}

// knowsTerm checks a path by its parts, because a model may rightly join a
// folder from one message to a name from another.
func (w *witness) knowsTerm(term string) bool {
	isPath := looksLikeFile(term) || strings.Count(term, "/") > 1
	for part := range strings.FieldsFuncSeq(term, func(r rune) bool { return r == '/' || r == '.' && !isPath }) {
		if (isPath || identifier.MatchString(part)) && !w.contains(strings.Trim(part, "~._")) {
			return false
		}
	}
	return true
}

// heard reports whether one message that the model did not write holds at
// least half of the bullet's words.
func (w *witness) heard(bullet string) bool {
	stems := stems(strings.ToLower(bullet))
	return slices.Contains(w.rules, bullet) || w.any(func(e *conversation.Event, text string) bool {
		if e.Origin == conversation.FromModel {
			return false
		}
		missing := 0
		for _, stem := range stems {
			if !strings.Contains(text, stem) {
				if missing++; 2*missing > len(stems) {
					return false
				}
			}
		}
		return true
	})
}

// stems returns the start of each longer word, and each Han character.
func stems(text string) []string {
	const shortest, longest = 4, 5
	var stems []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		if slices.ContainsFunc(letters, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
			stems = append(stems, strings.Split(word, "")...)
		} else if len(letters) >= shortest {
			stems = append(stems, string(letters[:min(len(letters), longest)]))
		}
	}
	return stems
}
