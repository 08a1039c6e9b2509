package wire_test

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// The memo guesses the next item from what came there before. The items here
// start alike, so that it often guesses wrong.
func TestAListSplitsAlikeWhateverTheMemoHasSeen(t *testing.T) {
	layout := wire.Layout{List: "list", Read: func(raw string) ([]*conversation.Message, error) { return nil, wire.Check(raw) }}
	choices := []string{`{}`, `{"a":1}`, `{"a":2}`, `{"a":1,"b":{}}`, `{"a":"},{"}`, `{"":{}}`}
	random := rand.New(rand.NewPCG(1, 2))
	var memo wire.Memo
	held := make([]*wire.Request, 7)
	for n := range 2000 {
		var want, got []string
		for range random.IntN(5) {
			want = append(want, choices[random.IntN(len(choices))])
		}
		r, items, err := layout.Split(`{"list":[`+strings.Join(want, []string{",", " , "}[n%2])+`],"model":"m"}`, &memo)
		if err != nil || r.Model != "m" || items == nil {
			t.Fatalf("%q: %v", want, err)
		}
		for _, item := range items {
			got = append(got, item.Raw)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		held[n%len(held)] = r
	}
	runtime.KeepAlive(held)
}
