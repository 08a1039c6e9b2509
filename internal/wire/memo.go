package wire

import (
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
	// nextSize is the length of the item that last came after this one.
	nextSize atomic.Int64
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
	return m.items.get(raw, item)
}

// following returns the item that s starts with, if it is as long as the last
// to follow previous. Finding it so is far cheaper than scanning for its end.
func (m *Memo) following(previous *Item, s string) *Item {
	size := int(previous.nextSize.Load())
	if m == nil || size == 0 || size > len(s) {
		return nil
	}
	item, _ := m.items.get(s[:size], nil)
	return item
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
	mu         sync.Mutex
	young, old map[string]memoEntry[V]
	bytes      int
}

type memoEntry[V any] struct {
	raw   string // the map's own copy of the key
	value V
}

// get returns the zero value if raw is new and read is nil.
func (g *generations[V]) get(raw string, read func(string) (V, error)) (V, error) {
	g.mu.Lock()
	entry, young := g.young[raw]
	known := young
	if !young {
		entry, known = g.old[raw]
	}
	g.mu.Unlock()
	if young || !known && read == nil {
		return entry.value, nil
	}
	if !known {
		var err error
		entry.raw = strings.Clone(raw)
		if entry.value, err = read(entry.raw); err != nil {
			return entry.value, err
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.bytes += len(raw); g.young == nil || g.bytes > memoBytes {
		if g.young != nil {
			g.old = g.young
		}
		g.young, g.bytes = map[string]memoEntry[V]{}, len(raw)
	}
	g.young[entry.raw] = entry
	return entry.value, nil
}

func (g *generations[V]) age() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.old, g.young, g.bytes = g.young, nil, 0
}
