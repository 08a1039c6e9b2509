package config

import (
	"fmt"
	"regexp"
	"strconv"
)

type kind int

const (
	empty kind = iota // a key with no value, which counts as not given
	scalar
	mapping
	list
)

// A node is a value in the file, with aliases and merges already expanded.
type node struct {
	file     string
	line     int
	name     string // its key in the parent mapping
	key      string // the full key
	kind     kind
	text     string
	children []*node
}

// child returns the entry called name, or nil.
func (n *node) child(name string) *node {
	for _, c := range n.children {
		if c.name == name {
			return c
		}
	}
	return nil
}

// given is like child, but passes over an entry with no value.
func (n *node) given(name string) *node {
	if c := n.child(name); c != nil && c.kind != empty {
		return c
	}
	return nil
}

// expect checks that n is empty or of kind k.
func (n *node) expect(k kind) error {
	if n.kind == k || n.kind == empty {
		return nil
	}
	names := map[kind]string{scalar: "a single value", mapping: `"key: value" entries`, list: "a list"}
	return n.errorf("want %s, not %s", names[k], names[n.kind])
}

func (n *node) errorf(format string, args ...any) error {
	return &Error{File: n.file, Line: n.line, Key: n.key, Problem: fmt.Sprintf(format, args...)}
}

func (n *node) recordLines(lines map[string]int) {
	if n.kind != empty {
		lines[n.key] = n.line
	}
	for _, c := range n.children {
		c.recordLines(lines)
	}
}

var bareName = regexp.MustCompile(`^[\w-]+$`)

// join extends a full key. It quotes names such as "qwen2.5", whose dot would
// read as a level.
func join(key, name string) string {
	if !bareName.MatchString(name) {
		name = strconv.Quote(name)
	}
	if key == "" {
		return name
	}
	return key + "." + name
}

// index gives the full key of a list's item.
func index(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }
