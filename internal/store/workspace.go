package store

import (
	"os"
	"path/filepath"
)

// Workspace returns the stored form of a workspace: for a directory, its
// absolute path with links resolved, and for anything else, the name as given.
func Workspace(dirOrName string) string {
	if info, err := os.Stat(dirOrName); err != nil || !info.IsDir() {
		return dirOrName
	}
	dir, err := filepath.Abs(dirOrName)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return dirOrName
	}
	return dir
}
