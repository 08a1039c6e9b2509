package document

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
)

// noteRoot keeps what an action shows of the project's folder.
func (l *fileList) noteRoot(a *clients.Action) {
	if clients.IsAbs(a.Folder) {
		l.folders.add(a.Folder, 1)
	}
	for word := range strings.FieldsSeq(a.Command) {
		if hint := path.Clean(strings.TrimSuffix(word, "...")); !clients.IsAbs(hint) && strings.Contains(hint, "/") {
			l.hints.add(hint, 1)
		}
	}
}

// inferRoot returns the project's folder as the calls show it, or nothing.
func (l *fileList) inferRoot() string {
	// holds counts the files below each folder. starts counts the evidence that relative paths start there.
	holds, starts, relative := map[string]int{}, map[string]int{}, false
	for p := range l.byPath {
		if !clients.IsAbs(p) {
			relative = true
			continue
		}
		for dir := path.Dir(p); len(dir) > 1; dir = path.Dir(dir) {
			holds[dir]++
			rest := strings.TrimPrefix(p, dir+"/")
			if l.byPath[rest].uses > 0 || l.hints[rest] > 0 || l.hints[path.Dir(rest)] > 0 {
				starts[dir] += 1 + 3*strings.Count(rest, "/") // a bare name may be a namesake's
			}
		}
	}
	if root := best(starts, func(dir string) int { return starts[dir] }); root != "" {
		return root
	}
	if root := best(l.folders, func(dir string) int { return l.folders[dir] * holds[dir] * holds[dir] }); root != "" || relative {
		return root
	}
	// With no relative path to misplace, any folder is true. This one saves most by being named once.
	return best(holds, func(dir string) int { return (holds[dir] - 1) * holds[dir] * holds[dir] * len(dir) })
}

// best returns the folder with the highest score above 0.
func best(folders map[string]int, score func(string) int) (folder string) {
	highest := 0
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		if s := score(dir); s > highest {
			folder, highest = dir, s
		}
	}
	return folder
}
