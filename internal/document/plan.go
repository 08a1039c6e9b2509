package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// A plan is the working state that an agent set up for itself, and would not
// think of looking for again.
type plan struct {
	todos    []clients.Todo
	todosSeq conversation.Seq
	skills   []command
	running  []command
	// attachments holds the seqs of the events with images or files.
	attachments []conversation.Seq
}

// maxPlanned bounds each of a plan's lists but the to-do list.
const maxPlanned = 8

func newest[T any](list []T) []T { return list[max(0, len(list)-maxPlanned):] }

func (p *plan) add(e *conversation.Event, facts clients.Facts) {
	if e.Images > 0 {
		p.attachments = newest(append(p.attachments, e.Seq))
	}
	p.running = slices.DeleteFunc(p.running, func(c command) bool { return c.Outcome != clients.Running })
	for _, a := range facts.Settled {
		if a.Todos != nil {
			p.todos, p.todosSeq = a.Todos, e.Seq
		}
		if a.Skill != "" {
			others := slices.DeleteFunc(p.skills, func(c command) bool { return c.Skill == a.Skill })
			p.skills = newest(append(others, command{Action: a, seq: e.Seq}))
		}
		if a.Outcome == clients.Running && a.Handle != "" {
			others := slices.DeleteFunc(p.running, func(c command) bool { return c.Action == a })
			p.running = newest(append(others, command{Action: a, seq: e.Seq}))
		}
	}
}

// render leaves the to-do list out if a newer one is in view.
func (p *plan) render(budget int, listInView bool, stubs []stub) string {
	var b strings.Builder
	for _, c := range p.skills {
		fmt.Fprintf(&b, "- Skill %s was loaded at seq %d; its text is now hidden.\n", code(c.Skill), c.seq)
	}
	for _, c := range p.running {
		if c.Outcome == clients.Running {
			fmt.Fprintf(&b, "- %s was left running with the handle %s (seq %d).\n", code(c.Brief), code(c.Handle), c.seq)
		}
	}
	for _, s := range stubs {
		fmt.Fprintf(&b, "- The file that seq %d calls unchanged has its text in seq %d, now hidden.\n", s.seq, s.target)
	}
	if len(p.attachments) > 0 {
		fmt.Fprintf(&b, "- Images or attachments are now hidden: seq %s.\n", joinSeqs(p.attachments))
	}
	state := section("Still in use", b.String())
	if size := tokens.Estimate(state); size > budget/2 {
		lines := tokens.Head(b.String(), budget/2)
		state = section("Still in use", lines[:strings.LastIndexByte(lines, '\n')+1])
	}
	if listInView {
		return state
	}
	return p.renderTodos(budget-tokens.Estimate(state)) + state
}

func (p *plan) renderTodos(budget int) string {
	heading := fmt.Sprintf("Open items of the to-do list (as of seq %d)", p.todosSeq)
	open := slices.DeleteFunc(slices.Clone(p.todos), func(t clients.Todo) bool { return !t.Open() })
	budget -= tokens.Estimate(heading) + 10
	var b strings.Builder
	for i, todo := range open {
		line := "- "
		if todo.ID != "" {
			line += "#" + Line(todo.ID, briefTokens) + " "
		}
		if line += strings.Join(strings.Fields(todo.Text), " "); todo.Status != "" && todo.Status != "pending" {
			line += " (" + Line(todo.Status, briefTokens) + ")"
		}
		if tokens.Estimate(line) >= budget {
			if budget > 2*briefTokens {
				b.WriteString(Line(line, budget) + "\n")
				i++
			}
			if i < len(open) {
				fmt.Fprintf(&b, "- and %d more\n", len(open)-i)
			}
			break
		}
		b.WriteString(line + "\n")
		budget -= tokens.Estimate(line) + 1
	}
	return section(heading, b.String())
}

func joinSeqs(seqs []conversation.Seq) string {
	texts := make([]string, len(seqs))
	for i, seq := range seqs {
		texts[i] = fmt.Sprint(seq)
	}
	return strings.Join(texts, ", ")
}
