package importer_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

const benchEvents = 100_000

// A layout spells a file: its start, its nth event, and its end.
type layout struct{ start, event, end string }

// BenchmarkImport imports and indexes 100,000 events of about 1 KB. Its memory
// is all that the Go runtime has ever taken, so run one case at a time for that.
func BenchmarkImport(b *testing.B) {
	body := layout{`[{"role":"system","content":"%d"}`, `,{"role":"user","name":"n%d","content":%q}`, "]"}
	for _, bb := range []struct {
		name  string
		files int
		layout
	}{
		{"body", 1, body},
		{"bodies", 1000, body},
		{"dsh", 1, layout{
			start: `{"type":"session","version":0,"id":"s%d","createdAt":1}` + "\n",
			event: `{"type":"user/message","seq":%d,"surfaceOp":"append","data":{"role":"user","source":{"kind":"user"},"content":[{"type":"text","text":%q}]}}` + "\n",
		}},
		{"claude", 1, layout{
			start: `{"type":"summary","leafUuid":"%d"}` + "\n",
			event: `{"type":"user","sessionId":"s","uuid":"%036d","message":{"role":"user","content":[{"type":"text","text":%q}]}}` + "\n",
		}},
		{"codex", 1, layout{
			start: `{"type":"session_meta","payload":{"id":"s%d"}}` + "\n",
			event: `{"type":"response_item","payload":{"type":"message","id":"m%d","role":"user","content":[{"type":"input_text","text":%q}]}}` + "\n",
		}},
	} {
		b.Run(bb.name, func(b *testing.B) {
			dir := b.TempDir()
			for n := range bb.files {
				bb.write(b, dir, n, benchEvents/bb.files)
			}
			for b.Loop() {
				f, added := newFixture(b), 0
				for _, r := range f.run(dir) {
					check(b, r.Err)
					added += r.Added
				}
				if check(b, f.Store.CatchUp(b.Context())); added != benchEvents {
					b.Fatalf("added %d events", added)
				}
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(b.N*benchEvents)/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(float64(memory.Sys>>20), "MB")
		})
	}
}

// write makes a file of words that are as unevenly common as those of a language.
func (l layout) write(b *testing.B, dir string, n, events int) {
	file, err := os.Create(filepath.Join(dir, strconv.Itoa(n)+".json"))
	check(b, err)
	w, words := bufio.NewWriter(file), rand.NewZipf(rand.New(rand.NewPCG(1, uint64(n))), 1.1, 2, 50_000)
	fmt.Fprintf(w, l.start, n)
	for i := range events {
		var text strings.Builder
		for text.Len() < 1000 {
			text.WriteString(strconv.FormatUint(words.Uint64()*7919+20_000, 36) + " ")
		}
		fmt.Fprintf(w, l.event, i, text.String())
	}
	fmt.Fprint(w, l.end)
	check(b, w.Flush())
	check(b, file.Close())
}
