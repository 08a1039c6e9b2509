package document

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

var (
	citedSeq   = regexp.MustCompile(`(?i)\bseqs?\W{0,2}(\d+)`)
	citedTerm  = regexp.MustCompile(`[\w~./@-]*\w`)
	identifier = regexp.MustCompile(`[A-Za-z\d]_[A-Za-z\d]|[a-z][A-Z]`)
)

// A Witness answers for what a session holds.
type Witness struct {
	history []*conversation.Event
	folded  []string // newest first, made on demand
	// episodes is what has failed or been checked since the earlier summary.
	episodes []episode
	// grounded is the bullets that need not be sought again, and facts their citations, folded.
	grounded Summary
	facts    string
}

// NewWitness returns the witness of a history. Earlier is a grounded summary of
// it up to a seq, or is empty. Only the calls since then are read.
func NewWitness(history []*conversation.Event, tags clients.Tags, earlier Summary, through conversation.Seq) *Witness {
	start := 0
	if !earlier.Empty() {
		start = len(conversation.UpTo(history, through))
	}
	for 0 < start && start < len(history) && history[start].Role != conversation.Assistant {
		start-- // a result needs its call
	}
	w := &Witness{history: history, episodes: readEpisodes(history[start:], tags)}
	w.accept(earlier)
	return w
}

// Hear lets what the person wrote outside the conversation bear bullets out too.
// Call it before Ground.
func (w *Witness) Hear(d conversation.Directives) {
	text := Pins(d.Pins, math.MaxInt)
	if !d.Amendment.Undo {
		text += d.Amendment.Summary
	}
	if text != "" {
		said := conversation.NewEvent(conversation.KindMessage, conversation.Plain(conversation.Content{Role: conversation.User, Text: text}))
		w.history = slices.Concat([]*conversation.Event{said}, w.history)
	}
}

// Ground drops the bullets that the session does not bear out, and counts them:
// those that cite a path, identifier or seq found nowhere in it, constraints
// that no message could have been the source of, and failures and checks that
// did not happen. What it keeps, a later summary may carry on.
func (w *Witness) Ground(s Summary) (grounded Summary, dropped int) {
	for section := range sectionCount {
		kept := slices.DeleteFunc(slices.Clone(s[section]), func(bullet string) bool { return !w.bearsOut(section, bullet) })
		dropped += len(s[section]) - len(kept)
		s[section] = kept
	}
	w.accept(s)
	return s, dropped
}

func (w *Witness) accept(s Summary) {
	for section, bullets := range s {
		w.grounded[section] = append(w.grounded[section], bullets...)
	}
	w.facts += fold(strings.Join(slices.Concat(s[ExactFacts], s[Files]), "\n")) + "\n"
}

func (w *Witness) bearsOut(section Section, bullet string) bool {
	if slices.Contains(w.grounded[section], bullet) {
		return true
	}
	switch section {
	case ExactFacts, Files:
		return w.knows(bullet)
	case Constraints:
		return w.heard(bullet)
	case FailedAttempts, Verification:
		return w.saw(section, bullet) && w.knows(bullet)
	default:
		return true
	}
}

// saw reports whether a bullet rewords a grounded one, or is about an episode.
func (w *Witness) saw(section Section, bullet string) bool {
	rewords := func(earlier string) bool { return overlap(fold(bullet), fold(earlier)) >= 0.5 }
	return slices.ContainsFunc(w.grounded[section], rewords) ||
		slices.ContainsFunc(w.episodes, func(p episode) bool { return p.supports(section, bullet) })
}

// any reports whether an event matches. It tries the newest first, where most
// of what a summary cites is found.
func (w *Witness) any(match func(e *conversation.Event, folded string) bool) bool {
	for age := range w.history {
		e := w.history[len(w.history)-1-age]
		if age == len(w.folded) {
			w.folded = append(w.folded, fold(e.FullText()))
		}
		if match(e, w.folded[age]) {
			return true
		}
	}
	return false
}

// shows reports whether a grounded fact or an event matches.
func (w *Witness) shows(match func(folded string) bool) bool {
	return match(w.facts) || w.any(func(_ *conversation.Event, text string) bool { return match(text) })
}

func (w *Witness) contains(term string) bool {
	term = fold(term)
	return w.shows(func(text string) bool { return strings.Contains(text, term) })
}

func (w *Witness) knows(bullet string) bool {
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

// knowsTerm checks a path as a whole, and each identifier in any other term.
func (w *Witness) knowsTerm(term string) bool {
	if looksLikeFile(term) || strings.Count(term, "/") > 1 {
		return w.knowsPath(term)
	}
	for part := range strings.FieldsFuncSeq(term, func(r rune) bool { return r == '/' || r == '.' }) {
		if identifier.MatchString(part) && !w.contains(strings.Trim(part, "~_")) {
			return false
		}
	}
	return true
}

// heard reports whether one message that the model did not write holds at
// least half of the bullet's words.
func (w *Witness) heard(bullet string) bool {
	stems := stems(strings.ToLower(bullet))
	return w.any(func(e *conversation.Event, text string) bool {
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
