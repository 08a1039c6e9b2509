package wire

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/handoff/handoff/internal/conversation"
)

// memoBytes bounds the raw JSON of one generation of a Memo.
const memoBytes = 128 << 20

// A Memo remembers what raw JSON meant, so that the work on a request follows
// what is new in it. A Memo serves one dialect. The zero Memo is ready for
// concurrent use, and a nil one remembers nothing.
type Memo struct {
	items generations[*Item]
	tools generations[*ToolList]
}

// An Item is an element of a request's list, and the events that it holds.
type Item struct {
	Raw      string
	Messages []*conversation.Message
	// next is the item that last came after this one.
	next atomic.Pointer[Item]
	// seen is the generation in which the item was last used.
	seen atomic.Int64
	// ends is the run that the item was last at the end of.
	ends atomic.Pointer[run]
}

// leave lets go of other items, unless the item has been used in that generation.
// Else one item in use could keep a whole forgotten conversation.
func (it *Item) leave(unless int64) {
	if it.seen.Load() < unless {
		it.next.Store(nil)
		it.ends.Store(nil)
	}
}

// A run is neighbouring items, and what they mean as one array.
type run struct {
	parts []*Item
	whole *Item
}

// An ItemReader checks and reads an item. The string is safe to keep.
type ItemReader func(raw string) ([]*conversation.Message, error)

// Item returns what read makes of raw, which is an object or an array.
func (m *Memo) Item(raw string, read ItemReader) (*Item, error) {
	item := func(raw string) (*Item, error) {
		messages, err := read(raw)
		return &Item{Raw: raw, Messages: messages}, err
	}
	if m == nil {
		return item(strings.Clone(raw))
	}
	found, err := m.items.get(raw, item)
	if err == nil {
		found.seen.Store(m.items.number.Load())
	}
	return found, err
}

// following returns the item that s starts with, if it is the last to have
// followed previous. That takes one comparison, and no scan or hash.
func (m *Memo) following(previous *Item, s string) *Item {
	item := previous.next.Load()
	if m == nil || item == nil || !strings.HasPrefix(s, item.Raw) {
		return nil
	}
	if now := m.items.number.Load(); item.seen.Swap(now) != now {
		m.items.put(item.Raw, item)
	}
	return item
}

// Join is like Item, for an array of one or more items.
func (m *Memo) Join(parts []*Item, read ItemReader) (*Item, error) {
	last := parts[len(parts)-1]
	if known := last.ends.Load(); known != nil && slices.Equal(known.parts, parts) {
		return known.whole, nil
	}
	raws := make([]string, len(parts))
	for i, part := range parts {
		raws[i] = part.Raw
	}
	whole, err := m.Item(Array(raws...), read)
	if err == nil {
		last.ends.Store(&run{slices.Clone(parts), whole})
	}
	return whole, err
}

// Tools is like Item, for a request's tools.
func (m *Memo) Tools(raw string, read func(raw string) (*ToolList, error)) (*ToolList, error) {
	if m == nil {
		return read(strings.Clone(raw))
	}
	return m.tools.get(raw, read)
}

// Age forgets what has not been used since the last call.
func (m *Memo) Age() {
	if m != nil {
		m.items.age()
		m.tools.age()
	}
}

type generations[V any] struct {
	number atomic.Int64 // of the young one

	mu         sync.Mutex
	young, old map[string]memoEntry[V]
	bytes      int
}

type memoEntry[V any] struct {
	raw   string // the map's own copy of the key
	value V
}

func (g *generations[V]) get(raw string, read func(string) (V, error)) (V, error) {
	g.mu.Lock()
	entry, young := g.young[raw]
	known := young
	if !young {
		entry, known = g.old[raw]
	}
	g.mu.Unlock()
	if !known {
		var err error
		entry.raw = strings.Clone(raw)
		if entry.value, err = read(entry.raw); err != nil {
			return entry.value, err
		}
	}
	if !young {
		g.put(entry.raw, entry.value)
	}
	return entry.value, nil
}

// put makes an entry young. It keeps raw.
func (g *generations[V]) put(raw string, value V) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, young := g.young[raw]; young {
		return
	}
	if g.bytes+len(raw) > memoBytes {
		g.turn()
	}
	if g.young == nil {
		g.young = map[string]memoEntry[V]{}
	}
	g.young[raw], g.bytes = memoEntry[V]{raw, value}, g.bytes+len(raw)
}

func (g *generations[V]) age() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.turn()
}

func (g *generations[V]) turn() {
	for _, entry := range g.old {
		if item, ok := any(entry.value).(*Item); ok {
			item.leave(g.number.Load())
		}
	}
	g.old, g.young, g.bytes = g.young, nil, 0
	g.number.Add(1)
}
