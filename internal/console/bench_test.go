package console

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// prose returns about 1 KB, in which a few words are everywhere and most are rare.
func prose(seq conversation.Seq) string {
	words := rand.NewZipf(rand.New(rand.NewPCG(uint64(seq), 0)), 1.2, 1, 20_000)
	var b strings.Builder
	for n := 1; b.Len() < 1000; n++ {
		fmt.Fprintf(&b, "word%d ", words.Uint64())
		if n%12 == 0 {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// BenchmarkPages serves each page from a store of over 100,000 events.
func BenchmarkPages(b *testing.B) {
	for _, sessions := range []int{1, 500} {
		b.Run(fmt.Sprint("sessions=", sessions), func(b *testing.B) {
			f, turns := newFixture(b, ""), 50_000/sessions
			for i := range sessions {
				f.converse(store.Session{ID: fmt.Sprint(i), Workspace: fmt.Sprint(i % 10)}, turns, prose)
			}
			f.check(f.Store.CatchUp(b.Context()))
			for _, page := range []struct{ name, path string }{
				{"sessions", "/"},
				{"budget", "/console/budget"},
				{"overview", sessionPath("0", "overview")},
				{"overview-oldest", sessionPath("0", "overview?page=99999&turns=99999")},
				{"transcript", sessionPath("0", "transcript")},
				{"transcript-first", sessionPath("0", "transcript?from=0")},
				{"transcript-middle", sessionPath("0", fmt.Sprint("transcript?seq=", turns))},
				{"context", sessionPath("0", "context")},
				{"search-rare", "/console/search?q=word9000"},
				{"search-common", "/console/search?q=word0+word1+word2"},
			} {
				b.Run(page.name, func(b *testing.B) {
					for b.Loop() {
						fixture{b, f.Console}.get(page.path)
					}
				})
			}
		})
	}
}
