package history_test

import (
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/search/lookup"
)

// sourceTexts cuts Go's own source into n texts of about 1 KB.
func sourceTexts(b *testing.B, n int) (texts []string) {
	root := os.DirFS(filepath.Join(build.Default.GOROOT, "src"))
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "testdata") {
			return err
		}
		data, err := fs.ReadFile(root, path)
		var text strings.Builder
		for line := range strings.Lines(string(data[:min(len(data), 200<<10)])) {
			if text.WriteString(line); text.Len() >= 1000 {
				texts = append(texts, strings.ToValidUTF8(text.String(), ""))
				text.Reset()
			}
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		b.Fatalf("read Go's source: %v", err)
	}
	return slices.Repeat(texts, 1+n/len(texts))[:n]
}

// BenchmarkSearch times a tool call that follows an append, so it includes
// bringing the index up to date.
func BenchmarkSearch(b *testing.B) {
	for _, size := range []struct{ events, sessions int }{{10_000, 1}, {100_000, 1}, {10_000, 20}, {100_000, 200}} {
		b.Run(fmt.Sprintf("events=%d/sessions=%d", size.events, size.sessions), func(b *testing.B) {
			f, texts := newFixture(b), sourceTexts(b, size.events)
			for i := 1; i <= 5; i++ {
				texts[i*len(texts)/6] += "The vault role for key rotation is ocelot-7731.\n"
			}
			bytes, each := 0, size.events/size.sessions
			for i := range size.sessions {
				f.start(fmt.Sprint(i), users(texts[i*each:(i+1)*each]...)...)
			}
			for _, text := range texts {
				bytes += len(text)
			}
			began := time.Now()
			if err := f.store.CatchUp(b.Context()); err != nil {
				b.Fatal(err)
			}
			b.Logf("indexed %.0f events/s; log %.2f and index %.2f times the text", float64(size.events)/time.Since(began).Seconds(),
				fileSize(b, f.dir, "handoff.db")/float64(bytes), fileSize(b, f.dir, "index.db")/float64(bytes))

			nouns := strings.Fields("value file name pointer buffer field key package result slice token header")
			tool := lookup.EventSearch
			if size.sessions > 1 {
				tool = lookup.SessionSearch
			}
			for _, q := range []struct{ name, query string }{
				{"selective", "ocelot-7731"},
				{"question", "what is the error that the function returns if the type of a WORD is not a string?"},
				{"common", "if err != nil { return err }"},
			} {
				b.Run(q.name, func(b *testing.B) {
					var took []time.Duration
					for b.Loop() {
						b.StopTimer()
						f.add("0", user(texts[len(took)%1000]))
						query := strings.Replace(q.query, "WORD", nouns[len(took)%len(nouns)], 1)
						b.StartTimer()
						began := time.Now()
						found := f.run("0", tool, fmt.Sprintf(`{"query":%q}`, query))
						if took = append(took, time.Since(began)); len(hitsIn(found)) < 3 {
							b.Fatalf("too few hits: %s", found)
						}
					}
					slices.Sort(took)
					b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
					b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
				})
			}
		})
	}
}

func fileSize(b *testing.B, dir, name string) float64 {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		b.Fatal(err)
	}
	return float64(info.Size())
}
