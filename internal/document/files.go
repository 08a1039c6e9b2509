package document

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// fileList is the files that shadowed calls touched.
type fileList struct {
	byPath map[string]*file
	byName map[string][]*file
	calls  int // the clock for recency
}

type file struct {
	path    string
	changed bool
	// score is the call count at the last use, plus a bonus for earlier ones.
	score int
	uses  int
}

// maxFiles is more than any handoff lists. It bounds the cost of endless sessions.
const maxFiles = 2000

func (l *fileList) add(use toolUse) {
	if l.byPath == nil {
		l.byPath, l.byName = map[string]*file{}, map[string][]*file{}
	}
	l.calls++
	// A bonus is counted in calls: how much more recent such a use makes a file seem.
	for _, p := range use.mentioned {
		l.touch(p, -100)
	}
	for _, p := range use.read {
		l.touch(p, 0)
	}
	for _, p := range use.changed {
		l.touch(p, 0).changed = true
	}
}

func (l *fileList) touch(p string, bonus int) *file {
	if len(l.byPath) > maxFiles {
		kept := l.ranked()[:maxFiles/2]
		clear(l.byPath)
		clear(l.byName)
		for _, f := range kept {
			l.insert(f)
		}
	}
	f := l.find(path.Clean(p))
	f.uses++
	f.score = max(f.score, l.calls+bonus+30*min(f.uses, 8))
	return f
}

// find takes "a/b.go" and "/repo/a/b.go" for one file, and keeps the longer path.
func (l *fileList) find(p string) *file {
	if f := l.byPath[p]; f != nil {
		return f
	}
	const namesakes = 50 // a project can have thousands of index.js
	same := l.byName[path.Base(p)]
	for _, f := range slices.Backward(same[max(0, len(same)-namesakes):]) {
		if endsWith(f.path, p) {
			return f
		}
		if endsWith(p, f.path) {
			delete(l.byPath, f.path)
			f.path, l.byPath[p] = p, f
			return f
		}
	}
	f := &file{path: p, score: -1 << 30}
	l.insert(f)
	return f
}

// endsWith reports whether short is a relative way to write long.
func endsWith(long, short string) bool {
	for strings.HasPrefix(short, "../") {
		short = short[len("../"):]
	}
	folder, ok := strings.CutSuffix(long, short)
	return ok && strings.HasSuffix(folder, "/")
}

func (l *fileList) insert(f *file) {
	l.byPath[f.path] = f
	l.byName[path.Base(f.path)] = append(l.byName[path.Base(f.path)], f)
}

func (l *fileList) ranked() []*file {
	rank := func(f *file) int {
		if f.changed {
			return f.score + 300
		}
		return f.score
	}
	return slices.SortedFunc(maps.Values(l.byPath), func(a, b *file) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.path, b.path))
	})
}

// render lists as many of the best files as fit, a folder to a line.
func (l *fileList) render(budget int) string {
	ranked := l.ranked()
	root := commonRoot(ranked[:min(len(ranked), 30)])
	heading := "Files (* changed)"
	if root != "" {
		heading = "Files (* changed; ./ is " + root + ")"
	}
	budget -= tokens.Estimate(heading) + 10
	folders, listed := map[string][]string{}, 0
	for _, f := range ranked {
		folder, name := path.Split(f.path)
		if inside, ok := strings.CutPrefix(folder, root); ok {
			folder = inside
		}
		if folder = cmp.Or(folder, "./"); f.changed {
			name += "*"
		}
		if strings.Contains(name, " ") {
			name = `"` + name + `"`
		}
		cost := tokens.Estimate(name)
		if folders[folder] == nil {
			cost += tokens.Estimate(folder) + 2
		}
		if cost <= budget {
			folders[folder], budget, listed = append(folders[folder], name), budget-cost, listed+1
		}
	}
	var b strings.Builder
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		slices.Sort(folders[folder])
		b.WriteString("- " + folder + ": " + strings.Join(folders[folder], " ") + "\n")
	}
	if 0 < listed && listed < len(ranked) {
		fmt.Fprintf(&b, "(and %d more)\n", len(ranked)-listed)
	}
	return section(heading, b.String())
}

// commonRoot returns the absolute folder that saves most by being named once.
func commonRoot(files []*file) string {
	uses := map[string]int{}
	for _, f := range files {
		for dir := path.Dir(f.path); path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
			uses[dir+"/"]++
		}
	}
	root, saved := "", 0
	for _, dir := range slices.Sorted(maps.Keys(uses)) {
		// Relative paths are listed beside these, so only the project's own folder will do.
		if n := uses[dir]; n > 1 && n*n*n*len(dir) > saved {
			root, saved = dir, n*n*n*len(dir)
		}
	}
	return root
}
