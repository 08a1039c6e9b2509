package wire_test

import (
	"math/rand/v2"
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
		if n%7 == 0 {
			memo.Age()
		}
	}
}

func TestARepeatedHistoryIsReadOnce(t *testing.T) {
	reads := 0
	read := wire.ItemReader(func(string) ([]*conversation.Message, error) {
		reads++
		return nil, nil
	})
	var memo wire.Memo
	split := func(list string) []*wire.Item {
		_, items, err := wire.Layout{List: "list", Read: read}.Split(`{"list":[`+list+`]}`, &memo)
		if err != nil {
			t.Fatal(err)
		}
		return items
	}
	for range 5 {
		split(`{"a":1},{"b":2},{"c":3}`)
		memo.Age()
	}
	// Items that were found through their neighbours have stayed young all the same.
	items := split(`{"c":3},{"b":2}`)
	if reads != 3 {
		t.Errorf("3 items were read %d times", reads)
	}
	for _, run := range [][]*wire.Item{items, items[1:], items} {
		var raws []string
		for _, item := range run {
			raws = append(raws, item.Raw)
		}
		if whole, err := memo.Join(run, read); err != nil || whole.Raw != wire.Array(raws...) {
			t.Errorf("%s were joined as %s, %v", raws, whole.Raw, err)
		}
	}
}
