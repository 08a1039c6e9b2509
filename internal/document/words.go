package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// userWords is what people wrote in the shadowed events.
type userWords struct {
	first remark
	// settled is unset while first is a slash command that may give way to a real request.
	settled bool
	later   []remark
	// unsure is the newest message before the first whose author is unknown. It
	// is the opening if the model answered it, since it may then be the task.
	unsure, opening remark
	// forgotten counts the later messages that made way for better ones.
	forgotten int
	// answered is set if the model finished a turn after the newest message.
	answered bool
}

// maxRemarks bounds the cost of endless sessions.
const maxRemarks = 2000

// bulk is more tokens than most people type in a message.
const bulk = 150

// A remark is one of the user's messages.
type remark struct {
	seq  conversation.Seq
	text string
	size int // as rendered
	rule bool
}

// Words that give orders, forbid or correct, in the languages most used with
// coding agents. Other languages still gain from being short and recent.
var (
	ruleWords = setOf(`never always must only don dont stop wait keep avoid instead before ask remember
		nunca siempre sempre não debe deve solo apenas antes jamais toujours pas doit avant nie niemals immer nicht muss nur
		не никогда всегда только нельзя`)
	rulePhrases = strings.Split("do not|不要|不能|不准|别|別|必须|必須|禁止|只能|保持|记住|記住|务必|ないで|必ず|だけ|하지 마|하지마|반드시|금지", "|")
)

func isRule(text string) bool {
	text = strings.ToLower(tokens.Head(text, 200))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if ruleWords[word] {
			return true
		}
	}
	return slices.ContainsFunc(rulePhrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (w *userWords) add(e *conversation.Event, facts clients.Facts) {
	switch {
	case e.Live == clients.WithAllBefore: // what came before were the client's examples
		*w = userWords{}
	case facts.Words != "":
		w.addRemark(newRemark(e.Seq, facts.Words))
	case facts.Unsure != "" && w.first.text == "":
		w.unsure = newRemark(e.Seq, facts.Unsure)
	case e.Origin == conversation.FromModel:
		w.answered = len(e.Calls) == 0
		if w.first.text == "" && w.unsure.text != "" && w.opening.text == "" {
			w.opening = w.unsure
		}
		// A command is the request if the model took it for one.
		w.settled = w.settled || w.first.text != "" && (!w.answered || strings.Contains(w.first.text, " "))
	case e.Result || facts.Started != nil: // the reply was a call, written as text
		w.answered = false
	}
}

func newRemark(seq conversation.Seq, text string) remark {
	r := remark{seq: seq, text: text, rule: isRule(text)}
	r.size = tokens.Estimate(r.String())
	return r
}

func (w *userWords) addRemark(r remark) {
	if w.answered = false; !w.settled {
		if strings.Contains(w.first.text, " ") {
			w.later = append(w.later, w.first)
		}
		w.first, w.settled = r, !clients.IsCommand(r.text)
		return
	}
	// Of messages that say the same, the newest is the one that counts.
	w.later = append(slices.DeleteFunc(w.later, func(old remark) bool { return old.text == r.text }), r)
	if len(w.later) > maxRemarks {
		kept := ranked(w.later, bulk)[:maxRemarks*3/4]
		slices.SortFunc(kept, bySeq)
		w.later, w.forgotten = kept, w.forgotten+len(w.later)-len(kept)
	}
}

func bySeq(a, b remark) int { return cmp.Compare(a.seq, b.seq) }

// String returns a quote of its own: the blank line ends it in Markdown.
func (r remark) String() string { return quoteLines(fmt.Sprintf("[%d] %s", r.seq, r.text)) + "\n" }

// quoteLines marks every line, so that none can pass for a part of the ledger.
func quoteLines(text string) string {
	return "> " + lineStarts.Replace(text) + "\n"
}

var lineStarts = strings.NewReplacer("\r\n", "\r\n> ", "\n", "\n> ", "\r", "\r> ")

// clip returns the remark within about budget tokens. At the least, that is
// the note of where to find it.
func (r remark) clip(budget int, readable bool) remark {
	text := r.text
	for allowed := budget; r.size > budget; allowed -= max(min(r.size-budget, allowed/2), allowed/16+1) {
		r.text = Source{r.seq, readable}.Text(text, allowed)
		if r.size = tokens.Estimate(r.String()); allowed <= 0 {
			break
		}
	}
	return r
}

func (w *userWords) render(layout Layout) string {
	budget, readable := layout.Words, layout.Readable
	out := ""
	if w.opening.text != "" {
		opening := w.opening.clip(max(budget-w.first.size-w.laterSize(), budget/4), readable)
		out = section(fmt.Sprintf("Opening message (seq %d; it may be a program's)", opening.seq), quoteLines(opening.text))
		budget -= opening.size
	}
	if w.first.text == "" {
		return out
	}
	// The first prompt takes what the others leave, and most of it if need be.
	first, wanted := w.first, w.laterSize()
	if allowed := max(budget-wanted, budget*4/5); first.size > allowed {
		first = first.clip(max(budget-wanted, budget/2), readable)
	}
	if layout.NoFirstPrompt {
		first.size = 0
	} else {
		out += section(fmt.Sprintf("First prompt (seq %d)", first.seq), quoteLines(first.text))
	}

	out += section("Later user messages, by [seq] (past; later ones override earlier ones)", w.renderLater(budget-first.size, readable))
	if out = strings.TrimRight(out, "\n") + "\n\n"; w.answered {
		return out + "The last message above has been answered.\n"
	}
	return out + "Work on the last message above had begun.\n"
}

func (w *userWords) laterSize() (size int) {
	for _, r := range w.later {
		size += r.size
	}
	return size
}

func (w *userWords) renderLater(budget int, readable bool) string {
	if len(w.later) == 0 {
		return ""
	}
	kept := choose(w.later, budget, readable)
	var b strings.Builder
	for _, r := range kept {
		b.WriteString(r.String())
	}
	if omitted := w.forgotten + len(w.later) - len(kept); omitted > 0 {
		fmt.Fprintf(&b, "(%d more are only in the log.)\n\n", omitted)
	}
	return strings.TrimSuffix(b.String(), "\n\n") + "\n"
}

// choose fits remarks into the budget, keeping their order. Pasted bulk is
// excerpted first, and then the least valuable are left out.
func choose(remarks []remark, budget int, readable bool) []remark {
	sizes := make([]int, len(remarks))
	for i, r := range remarks {
		sizes[i] = r.size
	}
	each := max(Share(sizes, budget), bulk)
	var kept []remark
	for i, r := range ranked(remarks, each) {
		allowed := each
		if i == 0 {
			allowed = min(budget, max(each, budget/2))
		} else if min(r.size, each) > budget {
			continue
		}
		r = r.clip(allowed, readable)
		kept, budget = append(kept, r), budget-r.size
	}
	slices.SortFunc(kept, bySeq)
	return kept
}

// ranked puts the newest remark first, and after it those that are short,
// recent or rule-like. None counts as longer than limit.
func ranked(remarks []remark, limit int) []remark {
	// Each key holds a cost above a position, since plain numbers sort fastest.
	n := int64(len(remarks))
	keys := make([]int64, n)
	for i := range n {
		cost := int64(min(remarks[i].size, limit)) * (3*n - 2*i)
		if i == n-1 {
			cost = 0
		} else if remarks[i].rule {
			cost /= 4
		}
		keys[i] = cost*n + i
	}
	slices.Sort(keys)
	best := make([]remark, n)
	for i, key := range keys {
		best[i] = remarks[key%n]
	}
	return best
}
