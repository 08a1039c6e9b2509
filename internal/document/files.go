package document

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/tokens"
)

// fileList is the files that shadowed calls touched.
type fileList struct {
	// byPath may hold a file twice, by an absolute and a relative path, until the root is known.
	byPath map[string]file
	// folders counts the commands that ran in each, and hints the relative paths
	// in commands. Both help to find the root.
	folders, hints tally
	calls          int // the clock for recency
}

type file struct {
	path string
	// changed is sure, and doubted is set if a command that failed may have changed or removed it.
	changed, doubted bool
	gone             bool
	last, uses       int
}

// maxFiles is more than any handoff lists. It bounds the cost of endless sessions.
const maxFiles = 2000

func (l *fileList) add(a *clients.Action) {
	if a.Outcome == clients.Running {
		return
	}
	if l.calls++; l.byPath == nil {
		l.byPath = map[string]file{}
	}
	l.noteRoot(a)
	for _, f := range a.Files {
		switch {
		case f.Unsure && (f.Op == clients.Read || f.Op == clients.Deleted && l.byPath[f.Path].uses == 0):
		case f.Unsure:
			l.touch(f.Path, func(f *file) { f.doubted = true })
		case f.Op == clients.Deleted || f.Op == clients.Renamed:
			l.move(f.Path, f.To)
		default:
			l.touch(f.Path, func(entry *file) { entry.changed = entry.changed || f.Op == clients.Changed })
		}
	}
	if len(l.byPath) > maxFiles {
		for _, f := range byRank(l.byPath)[maxFiles/2:] {
			delete(l.byPath, f.path)
		}
	}
}

func (l *fileList) touch(p string, change func(*file)) {
	f := l.byPath[p]
	f.path, f.gone, f.last, f.uses = p, false, l.calls, f.uses+1
	change(&f)
	l.byPath[p] = f
}

// move follows a file or a folder to a new path, or to none.
func (l *fileList) move(from, to string) {
	moves := map[string]string{}
	for p, f := range l.byPath {
		if inside, ok := within(p, from); ok && !f.gone {
			moves[p] = path.Join(to, inside)
		}
	}
	if len(moves) == 0 {
		moves[from] = to
	}
	for _, p := range slices.Sorted(maps.Keys(moves)) {
		uses := l.byPath[p].uses
		if l.touch(p, func(f *file) { f.gone = true }); to != "" {
			l.touch(moves[p], func(f *file) { f.changed, f.uses = true, f.uses+uses })
		}
	}
}

// within returns what follows folder in p, if p is inside it. A relative folder
// of an absolute path may start anywhere, since the root is not yet known.
func within(p, folder string) (inside string, ok bool) {
	if clients.IsAbs(p) && !clients.IsAbs(folder) && strings.Contains(folder, "/") {
		_, inside, ok = strings.Cut(p, "/"+folder+"/")
		return inside, ok
	}
	return strings.CutPrefix(p, folder+"/")
}

// under returns each file once, with relative paths taken to start at root.
// What turns out to be a folder is left out.
func (l *fileList) under(root string) map[string]file {
	files := make(map[string]file, len(l.byPath))
	home := homeFolder.FindString(root)
	for _, f := range l.byPath {
		if rest, ok := strings.CutPrefix(f.path, "~/"); ok && home != "" {
			f.path = path.Join(home, rest)
		} else if !clients.IsAbs(f.path) {
			f.path = path.Join(root, f.path)
		}
		if twin, ok := files[f.path]; ok {
			if twin.last > f.last || twin.last == f.last && twin.gone {
				f, twin = twin, f
			}
			f.changed, f.doubted, f.uses = f.changed || twin.changed, f.doubted || twin.doubted, f.uses+twin.uses
		}
		files[f.path] = f
	}
	for p := range l.byPath {
		if !clients.IsAbs(p) {
			p = path.Join(root, p)
		}
		for dir := path.Dir(p); len(dir) > 1; dir = path.Dir(dir) {
			delete(files, dir)
		}
	}
	return files
}

var homeFolder = regexp.MustCompile(`^/(?:(?:Users|home)/[^/]+|root\b)`)

// rank is counted in calls: use and change make a file seem more recent.
func (f file) rank() int {
	rank := f.last + 30*min(f.uses, 8)
	if f.gone {
		rank -= 300
	} else if f.changed {
		rank += 300
	}
	return rank
}

func byRank(files map[string]file) []file {
	return slices.SortedFunc(maps.Values(files), func(a, b file) int {
		return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.path, b.path))
	})
}

// goneLine heads the line of files that no longer have their path.
const goneLine = "deleted or renamed"

// entry returns the line that lists f, and its name there.
func (f file) entry(root string) (line, name string) {
	name = f.path
	if root != "" {
		name = strings.TrimPrefix(name, root+"/")
	}
	if line = goneLine; !f.gone {
		line, name = path.Split(name)
	}
	if strings.Contains(name, " ") {
		name = `"` + name + `"`
	}
	if f.changed && !f.gone {
		name += "*"
	}
	if f.doubted && !f.changed && !f.gone {
		name += "?"
	}
	return cmp.Or(line, "./"), name
}

// render lists as many of the best files as fit, a folder to a line. The
// working folder is empty if the client has not stated it.
func (l *fileList) render(budget int, workingFolder string) string {
	root := workingFolder
	if root == "" {
		root = l.inferRoot()
	}
	files, legend := byRank(l.under(root)), "* changed"
	if slices.ContainsFunc(files, func(f file) bool { return f.doubted && !f.changed && !f.gone }) {
		legend += "; ? perhaps changed or gone"
	}
	if root = strings.TrimSuffix(root, "/"); root != "" {
		legend += "; ./ is " + root + "/"
	}
	heading := "Files (" + legend + ")"
	budget -= tokens.Estimate(heading) + 10
	lines, listed := map[string][]string{}, 0
	for _, f := range files {
		line, name := f.entry(root)
		cost := tokens.Estimate(name)
		if lines[line] == nil {
			cost += tokens.Estimate(line) + 2
		}
		if cost <= budget {
			lines[line], budget, listed = append(lines[line], name), budget-cost, listed+1
		}
	}
	var b strings.Builder
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(lines)), func(line string) bool { return line == goneLine })
	for _, line := range append(folders, goneLine) {
		if names := lines[line]; names != nil {
			slices.Sort(names)
			b.WriteString("- " + line + ": " + strings.Join(names, " ") + "\n")
		}
	}
	if 0 < listed && listed < len(files) {
		fmt.Fprintf(&b, "- and %d more\n", len(files)-listed)
	}
	return section(heading, b.String())
}
