package wire_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

func TestMemoForgetsWhatIsNotUsed(t *testing.T) {
	var memo wire.Memo
	var reads strings.Builder
	use := func(raws ...string) {
		for _, raw := range raws {
			_, err := memo.Tools(raw, func(raw string) (*wire.ToolList, error) {
				if reads.WriteString(raw); raw == "!" {
					return nil, errors.New("bad")
				}
				return new(wire.ToolList), nil
			})
			if (err != nil) != (raw == "!") {
				t.Errorf("%s: %v", raw, err)
			}
		}
		memo.Age()
	}
	use("a", "b", "a", "!", "!")
	use("a")
	use("a", "b")
	if want := "ab!!b"; reads.String() != want {
		t.Errorf("read %q, want %q", &reads, want)
	}
}

func TestMemoIsSafeToShareOrLeaveNil(t *testing.T) {
	for _, memo := range []*wire.Memo{nil, {}} {
		var group sync.WaitGroup
		for _, raw := range []string{"a", "b", "a", "b"} {
			group.Go(func() {
				for range 200 {
					list, err := memo.Tools(raw, func(raw string) (*wire.ToolList, error) { return &wire.ToolList{Raw: raw}, nil })
					if memo.Age(); err != nil || list.Raw != raw {
						t.Errorf("got %v, %v for %q", list, err, raw)
					}
				}
			})
		}
		group.Wait()
	}
}

func TestAnItemInUseKeepsNoForgottenConversation(t *testing.T) {
	var memo wire.Memo
	split := func(list string) []*wire.Item {
		layout := wire.Layout{List: "list", Read: func(string) ([]*conversation.Message, error) { return nil, nil }}
		_, items, err := layout.Split(`{"list":[`+list+`]}`, &memo)
		if err != nil {
			t.Fatal(err)
		}
		return items
	}
	forgotten := weak.Make(split(`{"hi":0},{"a":1},{"b":2}`)[2])
	for range 3 {
		split(`{"hi":0}`)
		memo.Age()
	}
	if runtime.GC(); forgotten.Value() != nil {
		t.Error("the end of the conversation is still in memory")
	}
	runtime.KeepAlive(&memo)
}
