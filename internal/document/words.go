package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// userWords is what people wrote in the shadowed events.
type userWords struct {
	first remark
	// settled is unset while first is a slash command that may give way to a real request.
	settled    bool
	later      []*remark
	vocabulary vocabulary
	// task is first as the vocabulary knows it.
	task *remark
	// reply is what the model said after the newest message.
	reply string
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

// shortAnswer is the most tokens of a message that means little without its question.
const shortAnswer = 6

// A remark is one of the user's messages.
type remark struct {
	seq  conversation.Seq
	text string
	// question is the model's, if text is a short answer to it.
	question string
	// size is as rendered, and includes the other two.
	size, labelSize, questionSize int

	// passages is set once a vocabulary has learnt the remark.
	passages []*passage
}

func (w *userWords) add(e *conversation.Event, facts clients.Facts) {
	switch {
	case e.Live == clients.WithAllBefore: // what came before were the client's examples
		*w = userWords{}
	case e.Kind == conversation.KindBrief: // it stands for the first prompt, as it does in a host that sends it as one
		w.first, w.settled = newRemark(e.Seq, e.Text, ""), true
	case facts.Words != "":
		w.addRemark(newRemark(e.Seq, facts.Words, w.questionFor(facts.Words)))
		w.reply = ""
	case facts.Unsure != "" && w.first.text == "":
		w.unsure = newRemark(e.Seq, facts.Unsure, "")
	case e.Origin == conversation.FromModel:
		w.answered, w.reply = len(e.Calls) == 0, e.Text
		if w.first.text == "" && w.unsure.text != "" && w.opening.text == "" {
			w.opening = w.unsure
		}
		// A command is the request if the model took it for one.
		w.settled = w.settled || w.first.text != "" && (!w.answered || strings.Contains(w.first.text, " "))
	case e.Result || facts.Started != nil: // the reply was a call, written as text
		w.answered, w.reply = false, ""
	}
}

// questionFor returns the question that text answers, if it needs one.
func (w *userWords) questionFor(text string) string {
	if !w.settled || len(tokens.Head(text, shortAnswer)) < len(text) || clients.IsCommand(text) {
		return ""
	}
	return lastQuestion(w.reply)
}

func newRemark(seq conversation.Seq, text, question string) remark {
	r := remark{seq: seq, text: text, question: question}
	r.size, r.questionSize = tokens.Estimate(r.String()), tokens.Estimate(question)
	r.labelSize = tokens.Estimate(strings.TrimSpace(r.label()))
	return r
}

func (w *userWords) addRemark(r remark) {
	if w.answered = false; !w.settled {
		if strings.Contains(w.first.text, " ") {
			w.addLater(w.first)
		}
		w.first, w.settled = r, !clients.IsCommand(r.text)
		return
	}
	// Of messages that say the same, the newest is the one that counts.
	if i := slices.IndexFunc(w.later, func(old *remark) bool { return old.text == r.text && old.question == r.question }); i >= 0 {
		w.later[i].unlearn()
		w.later = slices.Delete(w.later, i, i+1)
	}
	if w.addLater(r); len(w.later) > maxRemarks {
		w.forget()
	}
}

func (w *userWords) addLater(r remark) {
	if w.vocabulary == nil {
		w.vocabulary = vocabulary{}
	}
	if w.settled && w.task == nil {
		task := w.first
		w.vocabulary.learn(&task)
		w.task = &task
	}
	w.vocabulary.learn(&r)
	w.later = append(w.later, &r)
}

// forget drops about half of the later messages: the last that a ledger would take.
func (w *userWords) forget() {
	const chain = 1000 // tokens
	all := w.later
	best := newShortlist(all, all[len(all)-1].text, chain)
	best.takeRevisionsOf(w.task)
	for _, p := range rankPassages(all) {
		// With this much for each, no chain of revisions can take in everything.
		best.left = p.size + chain
		if best.take(p); len(best.parts) >= maxRemarks/2 {
			break
		}
	}
	w.later, w.vocabulary, w.task = nil, nil, nil
	for i, r := range all {
		if best.parts[r] != nil || i == len(all)-1 {
			w.addLater(*r)
		}
	}
	w.forgotten += len(all) - len(w.later)
}

func (r remark) label() string { return fmt.Sprintf("[%d] ", r.seq) }

// String returns all of the remark, with its seq.
func (r remark) String() string { return r.quote(r.label() + r.text) }

// quote returns text as a quote of its own: the blank line ends it in Markdown.
// The question stays outside, since a quote is the user's words.
func (r remark) quote(text string) string {
	if r.question == "" {
		return quoteLines(text) + "\n"
	}
	return "(The model asked: " + r.question + ")\n" + quoteLines(text) + "\n"
}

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

// asFirst clips a first prompt to what the others leave of the budget. It takes most of it if need be.
func (r remark) asFirst(budget, others int, readable bool) remark {
	if r.size <= max(budget-others, budget*4/5) {
		return r
	}
	return r.clip(max(budget-others, budget/2), readable)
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
	first := w.first.asFirst(budget, w.laterSize(), readable)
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

func (w *userWords) size() int { return w.opening.size + w.first.size + w.laterSize() }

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
	quotes := w.quotes(budget, readable)
	out := strings.Join(quotes, "")
	if omitted := w.forgotten + len(w.later) - len(quotes); omitted > 0 {
		out += fmt.Sprintf("(%d more are only in the log.)\n\n", omitted)
	}
	return strings.TrimSuffix(out, "\n\n") + "\n"
}

// quotes fits the later messages into the budget, keeping their order.
func (w *userWords) quotes(budget int, readable bool) (quotes []string) {
	wanted := w.laterSize()
	if wanted <= budget {
		for _, r := range w.later {
			quotes = append(quotes, r.String())
		}
		return quotes
	}
	// The newest takes what the others leave, and more while it is the work in hand.
	newest, share := *w.later[len(w.later)-1], budget/2
	if w.answered {
		share = budget / 4
	}
	newest = newest.clip(max(budget-(wanted-newest.size), share, min(budget, indivisible)), readable)
	best := newShortlist(w.later, newest.text, budget-newest.size)
	best.takeRevisionsOf(w.task)
	best.fill()
	for _, r := range w.later {
		if quote := best.quote(r); quote != "" {
			quotes = append(quotes, quote)
		}
	}
	return append(quotes, newest.String())
}
