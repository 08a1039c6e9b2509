package wire

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"github.com/handoff/handoff/internal/conversation"
)

// A reader splits lists in which an item with "part" in it is to be joined.
type reader struct {
	memo  Memo
	mu    sync.Mutex
	reads int
}

func (rd *reader) split(t *testing.T, list string) (*Request, []*Item) {
	t.Helper()
	read := func(raw string) ([]*conversation.Message, error) {
		rd.mu.Lock()
		defer rd.mu.Unlock()
		if rd.reads++; raw[0] == '{' && strings.Contains(raw, "part") {
			return nil, nil
		}
		return []*conversation.Message{{Raw: raw}}, nil
	}
	layout := Layout{List: "list", Read: read, Join: read, System: "system"}
	r, items, err := layout.Split(`{"system":"s","tools":[{}],"list":[`+list+`]}`, &rd.memo)
	if err != nil {
		t.Error(err)
	}
	return r, items
}

func (t *table) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.items)
}

const history = `{"a":1},{"part":1},{"part":2},{"a":1},{"b":2},{"part":2},{"a":1},{"c":3}`

func TestWhatARequestHoldsIsKnownAsLongAsItLives(t *testing.T) {
	var rd reader
	held, _ := rd.split(t, history)
	reads := rd.reads
	for _, list := range []string{history, `{"c":3},{"part":1},{"part":2},{"b":2}`, history} {
		runtime.GC()
		if r, _ := rd.split(t, list); rd.reads != reads || r.Tools != held.Tools {
			t.Fatalf("%s was read anew", list)
		}
	}
	runtime.KeepAlive(held)
	for rd.memo.items.size()+rd.memo.joined.size()+rd.memo.tools.size() > 0 { // cleanups run in the background
		runtime.GC()
	}
}

func TestAKnownHistoryNeedsOneLookupEvenIfItRepeatsItself(t *testing.T) {
	var rd reader
	held, first := rd.split(t, `{"opening":0},`+history)
	// What is not found by following its neighbour now has to be read.
	rd.memo.items.mu.Lock()
	clear(rd.memo.items.items)
	rd.memo.items.mu.Unlock()
	rd.memo.items.put(first[0])
	rd.reads = 0
	if _, second := rd.split(t, `{"opening":0},`+history); !slices.Equal(first, second) || rd.reads != 1 {
		t.Errorf("%d reads, want only that of the system text", rd.reads)
	}
	runtime.KeepAlive(held)
}

func TestALiveItemKeepsNoDeadConversation(t *testing.T) {
	var rd reader
	held, _ := rd.split(t, `{"a":1},{"part":2}`)
	var dead []weak.Pointer[Item]
	_, items := rd.split(t, `{"a":1},{"part":1},{"part":2},{"b":2}`)
	for _, item := range items[1:] {
		dead = append(dead, weak.Make(item))
	}
	runtime.GC()
	for _, ref := range dead {
		if item := ref.Value(); item != nil {
			t.Errorf("%s is still in memory", item.Raw)
		}
	}
	runtime.KeepAlive(held)
}

func TestJoinedItemsHoldTheirTextOnce(t *testing.T) {
	r, items := new(reader).split(t, `{"part":1} , {"part":2}`)
	whole := items[0].Raw
	if whole != `[{"part":1},{"part":2}]` || unsafe.StringData(r.list.items[0].Raw) != unsafe.StringData(whole[1:]) {
		t.Errorf("%s does not hold its parts", whole)
	}
}

func TestMemoIsSafeToShare(t *testing.T) {
	var rd reader
	var group sync.WaitGroup
	for n := range 4 {
		group.Go(func() {
			for i := range 200 {
				last := fmt.Sprintf(`{"n":%d}`, (n+i)%3)
				if _, items := rd.split(t, history+","+last); items[len(items)-1].Raw != last {
					t.Errorf("got %s for %s", items[len(items)-1].Raw, last)
				}
			}
		})
	}
	group.Wait()
}
