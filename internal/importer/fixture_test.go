package importer_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

var (
	logs = []string{"dsh.jsonl", "dsh4.jsonl", "claude.jsonl", "codex.jsonl", "pi.jsonl", "qwen.jsonl", "gemini.jsonl"}
	// sessions are the samples that agents wrote.
	sessions = append([]string{"gemini.json", "opencode.json", "cline.json"}, logs...)
	samples  = append([]string{"body.json", "ollama.json", "messages.json", "responses.json"}, sessions...)
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func sample(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	check(tb, err)
	return string(text)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

// frames compresses each part alone, as DSH does each batch that it writes.
func frames(parts ...string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	var out []byte
	for _, part := range parts {
		out = w.EncodeAll([]byte(part), out)
	}
	return string(out)
}

func outline(events []*conversation.Event) []string {
	lines := make([]string, len(events))
	for i, e := range events {
		lines[i] = fmt.Sprintf("%d %s %s: %s", e.Seq, e.Kind, e.Origin, e.FullText())
	}
	return lines
}

// A fixture is a folder of files, and a store to import them into.
type fixture struct {
	testing.TB
	importer.Importer
	dir string
}

func newFixture(tb testing.TB) *fixture {
	st, err := store.Open(tb.Context(), tb.TempDir(), dialects.Read)
	check(tb, err)
	tb.Cleanup(func() { check(tb, st.Close()) })
	return &fixture{tb, importer.Importer{Store: st, Progress: func(string, int, int) {}}, tb.TempDir()}
}

func (f *fixture) write(name, text string) string {
	path := filepath.Join(f.dir, name)
	check(f, os.MkdirAll(filepath.Dir(path), 0o700))
	check(f, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (f *fixture) run(paths ...string) (results []importer.Result) {
	f.Helper()
	f.Done = func(r importer.Result) { results = append(results, r) }
	check(f, f.Import(f.Context(), paths))
	return results
}

// put writes and imports a file that must be sound.
func (f *fixture) put(name, text string) importer.Result {
	f.Helper()
	r := f.run(f.write(name, text))[0]
	check(f, r.Err)
	return r
}

func (f *fixture) stored(id string) []string {
	f.Helper()
	events, err := f.Store.Events(f.Context(), id)
	check(f, err)
	return outline(events)
}

func (f *fixture) sessions() []store.Session {
	f.Helper()
	sessions, err := f.Store.Sessions(f.Context())
	check(f, err)
	return sessions
}
