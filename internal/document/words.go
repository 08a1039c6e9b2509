package document

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// userWords is what people wrote in the shadowed events.
type userWords struct {
	first *conversation.Event
	later []remark
	// answered is set if the model finished a turn after the newest message.
	answered bool
}

// A remark is one of the user's later messages.
type remark struct {
	seq  conversation.Seq
	text string
	size int // as rendered
	rule bool
}

// Words that give orders, forbid or correct, in the languages most used with
// coding agents. Other languages still gain from being short and recent.
var ruleWords = regexp.MustCompile(`(?i)(^|\PL)(never|always|must|only|do not|don['’]?t|stop|wait|keep|avoid|instead|before|ask|remember|` +
	`nunca|siempre|sempre|não|debe|deve|solo|apenas|antes|jamais|toujours|pas|doit|avant|nie|niemals|immer|nicht|muss|nur|` +
	`не|никогда|всегда|только|нельзя)(\PL|$)|不要|不能|不准|别|別|必须|必須|禁止|只能|保持|记住|記住|务必|ないで|必ず|だけ|하지 ?마|반드시|금지`)

func (w *userWords) add(e *conversation.Event) {
	switch {
	case e.Origin == conversation.FromModel:
		w.answered = len(e.Calls) == 0
	case e.Origin != conversation.FromHuman || e.Words == "":
	case w.first == nil:
		w.first, w.answered = e, false
	default:
		w.answered = false
		// Of messages that say the same, the newest is the one that counts.
		w.later = slices.DeleteFunc(w.later, func(r remark) bool { return r.text == e.Words })
		r := remark{seq: e.Seq, text: e.Words, rule: ruleWords.MatchString(tokens.Head(e.Words, 200))}
		r.size = tokens.Estimate(r.String())
		w.later = append(w.later, r)
	}
}

func (r remark) String() string { return fmt.Sprintf("[%d] %s", r.seq, quoteLines(r.text)[len("> "):]) }

// quoteLines marks every line, so that none can pass for a part of the ledger.
func quoteLines(text string) string {
	return "> " + strings.ReplaceAll(text, "\n", "\n> ") + "\n"
}

// clip returns the remark within about budget tokens.
func (r remark) clip(budget int, readable bool) remark {
	text := r.text
	for allowed := budget; r.size > budget && allowed > 0; allowed -= max(r.size-budget, allowed/16+1) {
		r.text = Source{r.seq, readable}.Text(text, allowed)
		r.size = tokens.Estimate(r.String())
	}
	return r
}

func (w *userWords) render(budget int, readable bool) string {
	if w.first == nil {
		return ""
	}
	// The first prompt takes what the others leave, and most of it if need be.
	wanted := 0
	for _, r := range w.later {
		wanted += r.size
	}
	first := remark{seq: w.first.Seq, text: w.first.Words, size: tokens.Estimate(w.first.Words)}
	if allowed := max(budget-wanted, budget*4/5); first.size > allowed {
		first = first.clip(max(budget-wanted, budget/2), readable)
	}
	out := section(fmt.Sprintf("First prompt (seq %d)", first.seq), quoteLines(first.text))

	kept := choose(w.later, budget-first.size, readable)
	var b strings.Builder
	for _, r := range kept {
		b.WriteString(r.String())
	}
	if omitted := len(w.later) - len(kept); omitted > 0 {
		fmt.Fprintf(&b, "(%d more are only in the log.)\n", omitted)
	}
	out += section("Later user messages, by [seq] (past; later ones override earlier ones)", b.String())
	if w.answered {
		return out + "The last message above has been answered.\n"
	}
	return out + "Work on the last message above had begun.\n"
}

// choose fits remarks into the budget, keeping their order. Pasted bulk is
// excerpted first. Then the newest is kept, and after it those that are short,
// recent or rule-like.
func choose(remarks []remark, budget int, readable bool) []remark {
	if len(remarks) == 0 {
		return nil
	}
	const bulk = 150 // tokens: few people type more
	sizes := make([]int, len(remarks))
	for i, r := range remarks {
		sizes[i] = r.size
	}
	each, newest := max(Share(sizes, budget), bulk), len(remarks)-1
	cost := func(i int) float64 {
		c := float64(min(sizes[i], each)) * (1.5 - float64(i)/float64(len(remarks)))
		switch {
		case i == newest:
			return 0
		case remarks[i].rule:
			return c / 4
		}
		return c
	}
	order := make([]int, len(remarks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })

	var kept []remark
	for _, i := range order {
		allowed := each
		if i == newest {
			allowed = min(budget, max(each, budget/2))
		} else if min(sizes[i], each) > budget {
			continue
		}
		r := remarks[i].clip(allowed, readable)
		kept, budget = append(kept, r), budget-r.size
	}
	slices.SortFunc(kept, func(a, b remark) int { return cmp.Compare(a.seq, b.seq) })
	return kept
}
