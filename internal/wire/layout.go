package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// A Layout says where a dialect's requests hold their bulk.
type Layout struct {
	// List is the field that holds the conversation, and Read reads its items.
	List string
	Read ItemReader
	// Join, if set, reads neighbouring items in which Read finds no message, as
	// one array.
	Join ItemReader
	// System, if set, is a field of system text.
	System string
}

// Split reads what all requests have in common. It returns the list's items, and
// leaves its field empty. If the field is not an array, the items are nil, and
// the caller must reject the request or pass the field to ReadField.
func (l Layout) Split(body string, memo *Memo) (*Request, []*Item, error) {
	if memo == nil {
		memo = new(Memo)
	}
	var items []*Item
	fields, err := splitObject(body, func(name string) cutter {
		if name != l.List {
			return cutValue
		}
		return func(s string) (value, rest string, err error) {
			if items = nil; !strings.HasPrefix(s, "[") {
				return cutValue(s)
			}
			items, rest, err = l.cutList(s, memo)
			return "[]", rest, err
		}
	})
	seen := map[string]bool{}
	for i := len(fields) - 1; i >= 0 && err == nil; i-- {
		m := fields[i]
		bulky := m.Name == "tools" || m.Name == l.List || m.Name == l.System && l.System != ""
		if seen[m.Name] || m.Value == "null" || !bulky {
			fields[i].Value, err = strings.Clone(m.Value), Check(m.Value)
		}
		fields[i].Name, seen[m.Name] = strings.Clone(m.Name), true
	}
	switch {
	case errors.Is(err, errTooDeep):
		return nil, nil, err
	case errors.Is(err, errShape):
		return nil, nil, Explain(body, errors.New("the body is not a JSON object"))
	case err != nil:
		return nil, nil, Explain(body, err)
	}
	tools, err := memo.tools.get(fields.Get("tools"), func(item *Item) (err error) {
		item.tools, err = readTools(item.Raw)
		return err
	})
	if err != nil {
		return nil, nil, Explain(body, err)
	}
	if tools.Raw != "" {
		fields = fields.With("tools", tools.Raw)
	}
	r := &Request{Fields: fields, Model: fields.Text("model"), Stream: fields.Get("stream") == "true", Tools: tools.tools}
	r.memo, r.list, r.fields = memo, &list{items}, []*Item{tools}
	r.Messages = make([]*conversation.Message, 0, len(items))
	if err := l.readSystem(r); err != nil {
		return nil, nil, Explain(body, err)
	}
	if items != nil && l.Join != nil {
		if items, err = l.join(items, memo); err != nil {
			return nil, nil, err
		}
	}
	r.list.publish()
	return r, items, nil
}

// cutList reads the array that s starts with. It expects each item to be the one
// that came next in an earlier request, which takes one comparison to confirm.
func (l Layout) cutList(s string, memo *Memo) (items []*Item, after string, err error) {
	const usualBytes = 1 << 10
	items = make([]*Item, 0, len(s)/usualBytes)
	var expected []*Item
	after, err = cutItems(s, '[', ']', func(rest string) (string, error) {
		if len(expected) > 0 && strings.HasPrefix(rest, expected[0].Raw) {
			item := expected[0]
			items, expected = append(items, item), expected[1:]
			return rest[len(item.Raw):], nil
		}
		raw, rest, err := cutNested(rest, 2)
		if err != nil {
			return "", err
		}
		item, err := memo.item(raw, l.Read)
		if err != nil {
			return "", fmt.Errorf("%s[%d]: %w", l.List, len(items), err)
		}
		items, expected = append(items, item), item.following()
		return rest, nil
	})
	return items, after, err
}

// join returns the items, with one in place of each run that holds no message.
func (l Layout) join(items []*Item, memo *Memo) ([]*Item, error) {
	joined := make([]*Item, 0, len(items))
	for len(items) > 0 {
		n := slices.IndexFunc(items, func(item *Item) bool { return len(item.Messages) > 0 })
		if n == 0 {
			joined, items = append(joined, items[0]), items[1:]
			continue
		}
		if n < 0 {
			n = len(items)
		}
		whole, err := memo.join(items[:n], l.Join)
		if err != nil {
			return nil, err
		}
		joined, items = append(joined, whole), items[n:]
	}
	return joined, nil
}

func (l Layout) readSystem(r *Request) error {
	value := r.Fields.Get(l.System)
	if l.System == "" || value == "" {
		return nil
	}
	if !IsString(value) && value[0] != '[' {
		return fmt.Errorf("%q must be a string or an array", l.System)
	}
	return l.ReadField(r, l.System, conversation.System)
}

// ReadField adds a message to r that has the named field as its content. The
// field then shares the message's memory, and no longer the body's.
func (l Layout) ReadField(r *Request, name string, role conversation.Role) error {
	opening, value := `{"role":"`+string(role)+`","content":`, r.Fields.Get(name)
	item, err := r.memo.item(opening+value+"}", l.Read)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.Add(item.Messages[0])
	r.Fields = r.Fields.With(name, item.Raw[len(opening):][:len(value)])
	r.fields = append(r.fields, item)
	return nil
}

// Explain returns where body is malformed, if it is, and otherwise err.
func Explain(body string, err error) error { return cmp.Or(Check(body), err) }
