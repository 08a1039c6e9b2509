package wire_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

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
