package document

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// snippetList is the text of files as the agent last saw or made it, oldest first.
type snippetList struct {
	snippets []*snippet
	clock    int // counts calls
	// edited is the clock at the last edit.
	edited int
}

// A snippet is text from one event, with the edits since applied to it.
type snippet struct {
	// files are those that the text is from. If there are several, or the text
	// is more than a file's, source names the call that printed it.
	files  []string
	source string
	seq    conversation.Seq
	lines  []line
	// edited is the result of the last edit that was applied, or 0.
	edited conversation.Seq
	// doubted is the first later event that may have changed the text in another way, or 0.
	doubted conversation.Seq
}

// A line knows when the agent last looked at it, and how closely.
type line struct {
	text string
	at   int
	// among is how many lines came with it.
	among int
}

// These bound the cost of endless sessions, and of huge results.
const (
	maxSnippets     = 48
	maxSnippetLines = 4000
)

func (l *snippetList) linesOf(text string) []line {
	texts := strings.Split(strings.TrimSuffix(clients.WithoutPrivateKeys(text), "\n"), "\n")
	lines := make([]line, min(len(texts), maxSnippetLines))
	for i := range lines {
		lines[i] = line{strings.TrimSuffix(texts[i], "\r"), l.clock, len(texts)}
	}
	return lines
}

func joinLines(lines []line) string {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(line.text)
		b.WriteByte('\n')
	}
	return b.String()
}

// sameFile reports whether two paths, of which one may be relative, can name one file.
func sameFile(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	return a == b || !clients.IsAbs(b) && strings.HasSuffix(a, "/"+strings.TrimPrefix(b, "./"))
}

// from reports whether p may hold text of a file, or of a folder's files.
func (p *snippet) from(path string) bool {
	return p.files == nil || slices.ContainsFunc(p.files, func(file string) bool {
		_, inside := within(file, path)
		return inside || sameFile(file, path)
	})
}

// mayBeFrom is like from, but also for a path whose start cannot be placed.
func (p *snippet) mayBeFrom(path string) bool {
	path = placeable(path)
	return p.from(path) || slices.ContainsFunc(p.files, func(file string) bool {
		return sameFile(placeable(file), path) || strings.Contains("/"+file, "/"+path+"/")
	})
}

// placeable returns a path without the ~ or .. that it starts with.
func placeable(path string) string {
	path = strings.TrimPrefix(path, "~/")
	for strings.HasPrefix(path, "../") {
		path = path[len("../"):]
	}
	return path
}

func (p *snippet) doubt(seq conversation.Seq) {
	if p.doubted == 0 {
		p.doubted = seq
	}
}

func (l *snippetList) add(e *conversation.Event, facts clients.Facts) {
	for _, a := range facts.Settled {
		if l.clock++; a.Outcome == clients.Refused {
			continue
		}
		for _, f := range a.Files {
			// A process that ends now did its work at some time since its call.
			f.Unsure = f.Unsure || a.CallID != e.CallID
			l.change(f, e.Seq)
		}
		for _, p := range l.snippets {
			if a.Sweeping {
				p.doubt(e.Seq)
			}
		}
	}
	if len(facts.Settled) > 0 {
		l.keepResult(e, facts.Settled)
	}
	l.snippets = l.snippets[max(0, len(l.snippets)-maxSnippets):]
}

func (l *snippetList) doubt(path string, seq conversation.Seq) {
	for _, p := range l.snippets {
		if p.mayBeFrom(path) {
			p.doubt(seq)
		}
	}
}

// change brings the snippets of a file up to what a call did to it.
func (l *snippetList) change(f clients.File, seq conversation.Seq) {
	if f.To != "" {
		l.doubt(f.To, seq)
	}
	switch {
	case f.Op == clients.Read:
	case !f.Unsure && (f.Op != clients.Changed || f.Written):
		l.snippets = slices.DeleteFunc(l.snippets, func(p *snippet) bool { return p.files != nil && p.from(f.Path) })
		l.doubt(f.Path, seq)
		if f.Written {
			l.snippets = append(l.snippets, &snippet{files: []string{f.Path}, seq: seq, lines: l.linesOf(f.Content)})
		}
	case f.Unsure || f.Edits == nil:
		l.doubt(f.Path, seq)
	default:
		for _, edit := range f.Edits {
			l.edit(f.Path, edit, seq)
		}
	}
}

func (l *snippetList) edit(path string, edit clients.Edit, seq conversation.Seq) {
	found := false
	l.edited = l.clock
	for _, p := range l.snippets {
		if p.source == "" && p.from(path) && l.apply(p, edit) {
			p.edited, found = seq, true
		} else if p.mayBeFrom(path) {
			p.cutOut(edit, seq)
		}
	}
	l.snippets = slices.DeleteFunc(l.snippets, func(p *snippet) bool { return len(p.lines) == 0 })
	if !found && edit.New != "" {
		l.snippets = append(l.snippets, &snippet{files: []string{path}, seq: seq, lines: l.linesOf(edit.New)})
	}
}

// apply makes an edit in p, and reports whether it was sure of the place.
func (l *snippetList) apply(p *snippet, edit clients.Edit) bool {
	text := joinLines(p.lines)
	if n := strings.Count(text, edit.Old); edit.Old == "" || n == 0 || n > 1 && !edit.All {
		return false
	}
	want := joinLines(l.linesOf(strings.ReplaceAll(text, edit.Old, edit.New)))
	var lines []line
	rest := p.lines
	for at := strings.Index(text, edit.Old); at >= 0; at = strings.Index(text, edit.Old) {
		// The edit replaces whole lines, from start to end.
		start, end := strings.LastIndexByte(text[:at], '\n')+1, at+len(edit.Old)
		end += strings.IndexByte(text[end-1:], '\n')
		before, replaced := strings.Count(text[:start], "\n"), strings.Count(text[start:end], "\n")
		lines = append(lines, rest[:before]...)
		if now := strings.ReplaceAll(text[start:end], edit.Old, edit.New); now != "" {
			lines = append(lines, l.linesOf(now)...)
		}
		text, rest = text[end:], rest[before+replaced:]
	}
	// Line by line is not the same if matches share a line, or the edit joins two.
	if lines = append(lines, rest...); joinLines(lines) != want {
		return false
	}
	p.lines = lines
	return true
}

// cutOut follows an edit that could not be applied to p. It puts a gap in place
// of each line that the edit removes, and doubts p unless the edit lies elsewhere.
func (p *snippet) cutOut(edit clients.Edit, seq conversation.Seq) {
	kept, placed := strings.Split(edit.New, "\n"), false
	for old := range strings.SplitSeq(edit.Old, "\n") {
		if strings.Trim(old, " \t\r{}()[];,") == "" {
			continue
		}
		placed = true
		for i, line := range p.lines {
			// The text of an edit may start and end within a line.
			partOfOld := (i == 0 || i == len(p.lines)-1) && telling(line.text) && strings.Contains(old, line.text)
			if !partOfOld && !strings.Contains(line.text, strings.TrimSpace(old)) {
				continue
			}
			if p.doubt(seq); !slices.Contains(kept, old) {
				p.lines[i].text = gapLine
			}
		}
	}
	if !placed {
		p.doubt(seq)
	}
}

// keepResult keeps what a result shows of files.
func (l *snippetList) keepResult(e *conversation.Event, actions []*clients.Action) {
	var files []string
	shown, looks := false, true
	for _, a := range actions {
		if a.Outcome == clients.Refused || a.Outcome == clients.Failed && a.Command == "" {
			return
		}
		looks = looks && a.Program == "" && !a.Sweeping && a.Todos == nil && a.Skill == ""
		for _, f := range a.Files {
			if f.Stub {
				l.refresh(f.Path)
				return
			}
			files, shown = append(files, f.Path), f.Shown
			looks = looks && f.Op == clients.Read
		}
	}
	text, listings := clients.Output(e.Text), clients.Listings(e.Text)
	single := len(actions) == 1 && len(files) == 1
	switch {
	case single && listings != nil && (shown || actions[0].Command == ""):
		for _, listing := range listings {
			l.keep(&snippet{files: files, seq: e.Seq, lines: l.linesOf(listing)})
		}
	case single && shown && e.Role == conversation.Tool:
		l.keep(&snippet{files: files, seq: e.Seq, lines: l.linesOf(text)})
	case looks:
		l.keep(&snippet{files: files, source: actions[0].Brief, seq: e.Seq, lines: l.linesOf(text)})
	}
}

// keep adds a snippet that was just read. Older ones of its file go if it covers
// them, and are doubted if it contradicts them: the user can change files too.
func (l *snippetList) keep(p *snippet) {
	places := map[string]int{} // of the telling lines; -1 if there are several
	for i, line := range p.lines {
		if _, seen := places[line.text]; seen {
			places[line.text] = -1
		} else if telling(line.text) {
			places[line.text] = i
		}
	}
	l.snippets = slices.DeleteFunc(l.snippets, func(old *snippet) bool {
		return p.source == "" && old.source == "" && old.seq != p.seq && old.from(p.files[0]) && old.supersededBy(p, places)
	})
	l.snippets = append(l.snippets, p)
}

// supersededBy lays p beside a newer snippet, whose lines have the given places.
// It reports whether that covers p, and otherwise doubts p if the two differ.
func (p *snippet) supersededBy(newer *snippet, places map[string]int) bool {
	anchor := slices.IndexFunc(p.lines, func(l line) bool { at, ok := places[l.text]; return ok && at >= 0 })
	if anchor < 0 { // another part of the file, or the same part made anew
		if len(newer.lines) >= len(p.lines) {
			p.doubt(newer.seq)
		}
		return false
	}
	shift := places[p.lines[anchor].text] - anchor
	if shift >= 0 && shift+len(p.lines) <= len(newer.lines) {
		return true
	}
	for i := max(0, -shift); i < min(len(p.lines), len(newer.lines)-shift); i++ {
		if text := p.lines[i].text; text != gapLine && text != newer.lines[i+shift].text {
			p.doubt(newer.seq)
		}
	}
	return false
}

// refresh makes a file's text count as just read.
func (l *snippetList) refresh(path string) {
	for _, p := range l.snippets {
		if p.source == "" && p.from(path) {
			for i := range p.lines {
				p.lines[i].at = l.clock
			}
		}
	}
}
