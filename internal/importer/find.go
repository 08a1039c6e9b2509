package importer

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

var (
	extension = regexp.MustCompile(`(?i)\.jsonl?(\.gz|\.zstd?)?$`)
	dshName   = regexp.MustCompile(`(?i)^session(?:\.v(\d+))?\.jsonl(\.zstd)?$`)
)

// A candidate is a path that may hold a conversation.
type candidate struct {
	path string
	// named is set if the user gave this path, not its folder. It is then an error if it holds no conversation.
	named bool
	err   error
}

// find lists the files among paths, and the likely ones in the folders.
func find(paths []string) []candidate {
	var found []candidate
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			found = append(found, findIn(path)...)
		} else {
			found = append(found, candidate{path: path, named: true})
		}
	}
	return found
}

// findIn follows links to files, but not to folders, which could form a loop.
func findIn(dir string) []candidate {
	var found []candidate
	entries, err := os.ReadDir(dir)
	if err != nil {
		found = append(found, candidate{path: dir, err: err})
	}
	for _, entry := range withoutMigrated(entries) {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			found = append(found, findIn(path)...)
		} else if extension.MatchString(path) && isRegular(path) {
			found = append(found, candidate{path: path})
		}
	}
	return found
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// withoutMigrated drops the logs that DSH has rewritten in a later format.
func withoutMigrated(entries []fs.DirEntry) []fs.DirEntry {
	version := func(entry fs.DirEntry) (n int, ok bool) {
		match := dshName.FindStringSubmatch(entry.Name())
		if match == nil {
			return 0, false
		}
		n, _ = strconv.Atoi(match[1]) // format 0 has no number
		return n, true
	}
	newest := 0
	for _, entry := range entries {
		n, _ := version(entry)
		newest = max(newest, n)
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		n, ok := version(entry)
		return ok && n < newest
	})
}

// glob returns the paths below dir that match a pattern. The name of dir may have any characters.
func glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern) // our patterns are well formed
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}
