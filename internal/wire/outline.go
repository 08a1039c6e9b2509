package wire

import (
	"cmp"
	"slices"
	"strings"
)

// An Outline is an object whose nested lists were split in the same pass as
// itself. Splitting them level by level would scan their text once for each.
type Outline struct {
	Object
	lists []outlineList
}

type outlineList struct {
	name  string
	items []Outline
}

// SplitOutline splits a JSON object, and at any depth the arrays that have one
// of the names. Values are unchecked.
func SplitOutline(raw string, names ...string) (Outline, error) {
	o, after, err := cutOutline(raw, names, 1)
	if err != nil || trimSpace(after) != "" {
		return Outline{}, cmp.Or(err, errShape)
	}
	return o, nil
}

// List returns the elements of a named array. One that is no object is empty.
func (o Outline) List(name string) []Outline {
	for _, l := range slices.Backward(o.lists) {
		if l.name == name {
			return l.items
		}
	}
	return nil
}

func cutOutline(s string, names []string, levels int) (o Outline, after string, err error) {
	if levels > MaxDepth {
		return o, "", errTooDeep
	}
	o.Object, after, err = cutObject(s, func(name string) cutter {
		if !slices.Contains(names, name) {
			return cutValue
		}
		return func(s string) (value, rest string, err error) {
			if !strings.HasPrefix(s, "[") {
				return cutValue(s)
			}
			items, rest, err := cutOutlines(s, names, levels+1)
			o.lists = append(o.lists, outlineList{name, items})
			return s[:len(s)-len(rest)], rest, err
		}
	})
	return o, after, err
}

func cutOutlines(s string, names []string, levels int) (items []Outline, after string, err error) {
	after, err = cutItems(s, '[', ']', func(s string) (rest string, err error) {
		var item Outline
		if strings.HasPrefix(s, "{") {
			item, rest, err = cutOutline(s, names, levels+1)
		} else {
			_, rest, err = cutValue(s)
		}
		items = append(items, item)
		return rest, err
	})
	return items, after, err
}
