package wire

import (
	"hash/maphash"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/handoff/handoff/internal/conversation"
)

// A Memo knows what raw JSON means for as long as some Request holds it, so that
// only what is new in a request is parsed. It keeps nothing alive itself.
// A Memo serves one dialect. The zero Memo is ready for concurrent use.
type Memo struct {
	items, joined, tools table
}

// An Item is a piece of a request, and the messages that it holds.
type Item struct {
	Raw      string
	Messages []*conversation.Message

	tools *ToolList // if it is a request's tools
	// A joined item has parts, which share its Raw, and whose whole it is.
	parts []*Item
	whole *Item
	// list and index say where the item last stood. They only feed guesses, so
	// they need not agree.
	list  atomic.Pointer[weak.Pointer[list]]
	index atomic.Int64
}

// An ItemReader checks and reads an item. The string is safe to keep.
type ItemReader func(raw string) ([]*conversation.Message, error)

// A list is the items of one request, in order.
type list struct{ items []*Item }

// publish makes l the list by which its items' successors are guessed. After
// that, l must not change.
func (l *list) publish() {
	ref := weak.Make(l)
	for i, item := range l.items {
		item.list.Store(&ref)
		item.index.Store(int64(i))
	}
}

// following returns the items that last came after it, if their request is alive.
func (it *Item) following() []*Item {
	ref := it.list.Load()
	if ref == nil {
		return nil
	}
	l, next := ref.Value(), int(it.index.Load())+1
	if l == nil || next > len(l.items) {
		return nil
	}
	return l.items[next:]
}

// item returns what read makes of raw. It does not keep raw.
func (m *Memo) item(raw string, read ItemReader) (*Item, error) {
	return m.items.get(raw, func(item *Item) (err error) {
		item.Messages, err = read(item.Raw)
		return err
	})
}

// join returns what read makes of an array of one or more items. It replaces
// them with the result's parts, so that their text is held once.
func (m *Memo) join(parts []*Item, read ItemReader) (*Item, error) {
	if whole := parts[0].whole; whole != nil && slices.Equal(whole.parts, parts) {
		return whole, nil
	}
	raws := make([]string, len(parts))
	for i, part := range parts {
		raws[i] = part.Raw
	}
	whole, err := m.joined.get(Array(raws...), func(whole *Item) (err error) {
		for _, raw := range Elements(whole.Raw) {
			whole.parts = append(whole.parts, &Item{Raw: raw, whole: whole})
		}
		whole.Messages, err = read(whole.Raw)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, part := range whole.parts {
		parts[i] = part
		m.items.put(part)
	}
	return whole, nil
}

// A table finds live items by their Raw.
type table struct {
	mu    sync.Mutex
	items map[uint64]weak.Pointer[Item]
}

var seed = maphash.MakeSeed()

// get returns the item for raw. A new one has a copy of raw, and fill completes it.
func (t *table) get(raw string, fill func(*Item) error) (*Item, error) {
	key := maphash.String(seed, raw)
	t.mu.Lock()
	ref := t.items[key]
	t.mu.Unlock()
	if item := ref.Value(); item != nil && item.Raw == raw {
		return item, nil
	}
	item := &Item{Raw: strings.Clone(raw)}
	if err := fill(item); err != nil {
		return nil, err
	}
	t.put(item)
	return item, nil
}

// put enters an item until it is collected, or another takes its key.
func (t *table) put(item *Item) {
	key, ref := maphash.String(seed, item.Raw), weak.Make(item)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.items[key] == ref {
		return
	}
	if t.items == nil {
		t.items = map[uint64]weak.Pointer[Item]{}
	}
	t.items[key] = ref
	runtime.AddCleanup(item, t.sweep, key)
}

func (t *table) sweep(key uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.items[key].Value() == nil {
		delete(t.items, key)
	}
}
