package document

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// gapLine stands for lines that are left out.
const gapLine = "[…]"

// A focus is what the agent is attending to, by the messages that stay in view.
type focus struct {
	// lines and names are those in view.
	lines, names map[string]bool
	// heat weighs the names that were used last.
	heat map[string]float64
	// files are those that the calls in view touch, and changed gives the first
	// of them that may have changed each. Under "" is one that may have changed any.
	files   []string
	changed map[string]conversation.Seq
}

// A block is a few lines of a snippet, which are shown or left out together.
type block struct {
	snippet    *snippet
	start, end int
	// worth is how likely a token of it is to be used again.
	worth float64
}

// How text is weighed. The figures were tuned on recorded conversations, where
// what matters is whether the agent is editing, and how lately it saw a line.
const (
	blockLines = 8
	lineFading = 0.95 // for each call
	// After an edit, more are likely. Without, the text counts for idleWeight.
	editFading, idleWeight = 0.85, 0.1
	// A block counts for more if it has a name that was just used, or its file has just been used.
	heatWeight, focusWeight, namedWeight = 3, 2, 1.5
	// Output counts for less than a file's own text, and least if its files are unknown.
	outputWeight, searchWeight = 0.7, 0.2
	neighbourShare             = 0.7
	// A block is shown if its worth times the room reaches this: in a small window,
	// a token brings the next handoff nearer by more.
	leastWorth = 1200
)

// blocks divides the snippets, and returns the parts that are worth their place
// in a room of that many tokens, best first.
func (l *snippetList) blocks(f focus, room int) (blocks []block) {
	editing := 1.0
	if len(f.changed) == 0 {
		editing = idleWeight
		if l.edited > 0 {
			editing = max(editing, math.Pow(editFading, float64(l.clock-l.edited)))
		}
	}
	for _, p := range l.snippets {
		weight, own := editing*p.weight(f), len(blocks)
		for start := 0; start < len(p.lines); start += blockLines {
			b := block{snippet: p, start: start, end: min(start+blockLines, len(p.lines))}
			b.worth = weight * l.worth(p.lines[b.start:b.end], f)
			blocks = append(blocks, b)
		}
		spread(blocks[own:])
	}
	blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.worth*float64(room) < leastWorth })
	slices.SortStableFunc(blocks, func(a, b block) int {
		return cmp.Or(cmp.Compare(b.worth, a.worth), cmp.Compare(b.snippet.seq, a.snippet.seq))
	})
	return blocks
}

// worth is highest for lines that were seen lately, among few others, and that
// have the names in use.
func (l *snippetList) worth(lines []line, f focus) float64 {
	newest, heat := lines[0], 0.0
	for _, line := range lines {
		if line.at > newest.at {
			newest = line
		}
		for name := range namesIn(line.text, false) {
			heat = max(heat, f.heat[name])
		}
	}
	const fewLines = 20
	return math.Pow(lineFading, float64(l.clock-newest.at)) / math.Sqrt(float64(newest.among+fewLines)) * (1 + heatWeight*heat)
}

// spread gives each of a snippet's blocks a share in the worth of its neighbours.
func spread(blocks []block) {
	for i := 1; i < len(blocks); i++ {
		blocks[i].worth = max(blocks[i].worth, neighbourShare*blocks[i-1].worth)
	}
	for i := len(blocks) - 2; i >= 0; i-- {
		blocks[i].worth = max(blocks[i].worth, neighbourShare*blocks[i+1].worth)
	}
}

// weight says how much more than others a snippet's text is in hand.
func (p *snippet) weight(f focus) float64 {
	weight := 1.0
	switch {
	case p.files == nil:
		return searchWeight
	case p.source != "":
		weight = outputWeight
	}
	if slices.ContainsFunc(f.files, p.from) {
		return weight * focusWeight
	}
	if slices.ContainsFunc(p.files, func(file string) bool { return f.heat[path.Base(file)] > 0 }) {
		return weight * namedWeight
	}
	return weight
}

// telling reports whether a line says enough to tell it from others.
func telling(line string) bool { return len(strings.TrimSpace(line)) >= 12 }

// render shows the best blocks that are not in view, in the order of their snippets.
func (l *snippetList) render(budget, room int, f focus) string {
	const heading = "Text of the files in hand, as last seen"
	budget -= tokens.Estimate(heading) + 4
	chosen := map[*snippet][]block{}
	for _, b := range l.blocks(f, room) {
		if budget < 2*blockLines {
			break
		}
		lines := b.snippet.lines[b.start:b.end]
		fresh := slices.ContainsFunc(lines, func(l line) bool { return telling(l.text) && !f.lines[strings.TrimSpace(l.text)] })
		if !fresh {
			continue
		}
		text := joinLines(lines)
		cost := tokens.Estimate(text + gapLine)
		if chosen[b.snippet] == nil {
			cost += tokens.Estimate(b.snippet.caption(f) + fenced(gapLine))
		}
		if cost > budget || clients.HoldsSecret(text) {
			continue
		}
		budget, chosen[b.snippet] = budget-cost, append(chosen[b.snippet], b)
		for _, line := range lines {
			f.lines[strings.TrimSpace(line.text)] = true
		}
	}
	var out strings.Builder
	for _, p := range l.snippets {
		if blocks := chosen[p]; blocks != nil {
			out.WriteString(p.caption(f) + "\n" + fenced(p.show(blocks)))
		}
	}
	return section(heading, out.String())
}

// caption says where a snippet is from, and what has happened to it since.
func (p *snippet) caption(f focus) string {
	caption := fmt.Sprintf("Output of %s, seq %d", code(p.source), p.seq)
	if p.source == "" {
		caption = fmt.Sprintf("%s, seq %d", code(shortPath(p.files[0])), p.seq)
	}
	if p.edited > 0 {
		caption += fmt.Sprintf(", with its edits up to seq %d", p.edited)
	}
	doubted := cmp.Or(p.doubted, f.changed[""])
	for file, seq := range f.changed {
		if file != "" && p.mayBeFrom(file) && (doubted == 0 || seq < doubted) {
			doubted = seq
		}
	}
	if doubted != 0 {
		caption += fmt.Sprintf(" (may be out of date: see seq %d)", doubted)
	}
	return caption + ":"
}

// shortPath returns enough of a path to tell it from others. The list of files has the rest.
func shortPath(file string) string {
	return path.Join(path.Base(path.Dir(file)), path.Base(file))
}

// show returns some blocks of p, with the gaps between them marked.
func (p *snippet) show(blocks []block) string {
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.start, b.start) })
	var lines []line
	end := 0
	for _, b := range blocks {
		if b.start > end {
			lines = append(lines, line{text: gapLine})
		}
		lines, end = append(lines, p.lines[b.start:b.end]...), b.end
	}
	if end < len(p.lines) {
		lines = append(lines, line{text: gapLine})
	}
	return joinLines(slices.CompactFunc(lines, func(a, b line) bool { return a.text == gapLine && b.text == gapLine }))
}

// fenced puts text in a code block that nothing in it can close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + fence + "\n"
}
