package replay

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/importer"
)

// paths lists the folder's conversations.
func paths(tb testing.TB) (found []string) {
	dir := cmp.Or(os.Getenv("HANDOFF_REPLAY"), filepath.Join("..", "..", "..", "examples"))
	entries, err := os.ReadDir(dir)
	check(tb, err)
	for _, e := range entries {
		if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(e.Name()), ".gz"), ".json") {
			found = append(found, filepath.Join(dir, e.Name()))
		}
	}
	if len(found) == 0 {
		tb.Fatalf("%s holds no .json or .json.gz file", dir)
	}
	return found
}

func read(tb testing.TB, path string) *importer.Conversation {
	c, err := importer.Read(path)
	check(tb, err)
	return c
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
