package main

import (
	"os"
	"strings"
	"testing"
)

func TestShellsCompleteSessionIDs(t *testing.T) {
	sh := newShell(t)
	sh.write("talk.json", `[{"role":"user","content":"Paint the $(fence)."}]`)
	imported, _ := sh.exits(0, "import", "talk.json")
	id := strings.Fields(imported)[0]
	for line, want := range map[string]string{
		"export ":                   id + "\n:4\n",
		"read " + id[:2]:            id + "\n:4\n",
		"search --session ":         id + "\n:4\n",
		"brief ":                    id + "\n:0\n", // or a file
		"read " + id + " ":          ":4\n",
		"serve ":                    ":4\n",
		"dsh status --profile web ": ":4\n",
		"import ":                   ":0\n",
		"serve --config ":           ":0\n",
		"delete _":                  ":4\n",
	} {
		if got, _ := sh.exits(0, strings.Split("__complete "+line, " ")...); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
}

func TestCompletionCreatesNothing(t *testing.T) {
	sh := newShell(t)
	offered, _ := sh.exits(0, "__complete", "export", "")
	if made, err := os.ReadDir(sh.home); err != nil || len(made) > 0 || offered != ":4\n" {
		t.Errorf("offered %q, and left %v (%v)", offered, made, err)
	}
}
