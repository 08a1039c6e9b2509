package wire

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// A Layout says where a dialect's requests hold their bulk.
type Layout struct {
	// List is the field that holds the conversation, and Read reads its items.
	List string
	Read ItemReader
	// System, if set, is a field of system text.
	System string
}

// Split reads what all requests have in common. The request's list is left
// empty, and its items are returned. They are nil if it is not an array: the
// caller must then check that field, and replace it, or it keeps the body alive.
func (l Layout) Split(body string, memo *Memo) (*Request, []*Item, error) {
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
	tools, err := memo.Tools(fields.Get("tools"), readTools)
	if err != nil {
		return nil, nil, Explain(body, err)
	}
	if tools.Raw != "" {
		fields = fields.With("tools", tools.Raw)
	}
	r := &Request{Fields: fields, Model: fields.Text("model"), Stream: fields.Get("stream") == "true", Tools: tools}
	r.Messages = make([]*conversation.Message, 0, len(items))
	if err := l.readSystem(r, memo); err != nil {
		return nil, nil, Explain(body, err)
	}
	return r, items, nil
}

func (l Layout) cutList(s string, memo *Memo) (items []*Item, after string, err error) {
	const usualBytes = 1 << 10
	items = append(make([]*Item, 0, 1+len(s)/usualBytes), new(Item))
	after, err = cutItems(s, '[', ']', func(rest string) (string, error) {
		previous := items[len(items)-1]
		item := memo.following(previous, rest)
		if item == nil {
			raw, _, err := cutNested(rest, 2)
			if err != nil {
				return "", err
			}
			if item, err = memo.Item(raw, l.Read); err != nil {
				return "", fmt.Errorf("%s[%d]: %w", l.List, len(items)-1, err)
			}
			previous.next.Store(item)
		}
		items = append(items, item)
		return rest[len(item.Raw):], nil
	})
	return items[1:], after, err
}

// readSystem reads the field of system text as a system message. It leaves the
// field with the memo's copy of its value.
func (l Layout) readSystem(r *Request, memo *Memo) error {
	value := r.Fields.Get(l.System)
	if l.System == "" || value == "" {
		return nil
	}
	if !IsString(value) && value[0] != '[' {
		return fmt.Errorf("%q must be a string or an array", l.System)
	}
	const opening = `{"role":"system","content":`
	system, err := memo.Item(opening+value+"}", l.Read)
	if err != nil {
		return fmt.Errorf("%s: %w", l.System, err)
	}
	r.System = append(r.System, system.Messages[0])
	r.Fields = r.Fields.With(l.System, system.Raw[len(opening):][:len(value)])
	return nil
}

// Explain returns where body is malformed, if it is, and otherwise err.
func Explain(body string, err error) error { return cmp.Or(Check(body), err) }
