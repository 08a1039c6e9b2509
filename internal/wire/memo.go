package wire

import (
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
)

// memoBytes bounds the raw JSON of one generation of a Memo.
const memoBytes = 128 << 20

// A Memo remembers what raw JSON meant, so that the work on a request follows
// what is new in it. A Memo serves one dialect. The zero Memo is ready for
// concurrent use, and a nil one remembers nothing.
type Memo struct {
	messages generations[[]*conversation.Message]
	tools    generations[*ToolList]
}

// Messages returns read(raw), which must check raw. One raw value may hold
// several events. The string that read gets is safe to keep.
func (m *Memo) Messages(raw string, read func(raw string) ([]*conversation.Message, error)) ([]*conversation.Message, error) {
	if m == nil {
		return read(strings.Clone(raw))
	}
	return m.messages.get(raw, read)
}

// Tools is like Messages, for a request's tools.
func (m *Memo) Tools(raw string, read func(raw string) (*ToolList, error)) (*ToolList, error) {
	if m == nil {
		return read(strings.Clone(raw))
	}
	return m.tools.get(raw, read)
}

// Age forgets what has not been used since the last call.
func (m *Memo) Age() {
	if m != nil {
		m.messages.age()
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

func (g *generations[V]) get(raw string, read func(string) (V, error)) (V, error) {
	g.mu.Lock()
	entry, young := g.young[raw]
	known := young
	if !young {
		entry, known = g.old[raw]
	}
	g.mu.Unlock()
	if young {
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
