package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// A yamlText is a config file with LF line ends. Its methods change keys of the
// compaction section by splicing, since printing a syntax tree would respell
// the rest. They make no promise for odd layouts: the caller reads the result back.
type yamlText string

// entryPattern matches from a key to its value. The groups are the key's name,
// and the value with the space before it.
var entryPattern = regexp.MustCompile(`^["']?(\w+)["']?[ \t]*:(?:[ \t]+&\S+)?((?:[ \t]*[^\s,}#]+)?)`)

// with sets a key, and adds it or the section if need be.
func (t yamlText) with(name, value string) yamlText {
	root, heading, section := t.outline()
	switch {
	case heading == nil && root != nil && root.IsFlowStyle:
		t = t.prepend(root, "compaction", fmt.Sprintf("{%q: %s}", name, value))
	case heading == nil:
		if t != "" && !strings.HasSuffix(string(t), "\n") {
			t += "\n"
		}
		t += yamlText(fmt.Sprintf("compaction:\n  %s: %s\n", name, value))
	case section == nil && root.IsFlowStyle:
		t = t.replace(heading, valueGroup, fmt.Sprintf(" {%q: %s}", name, value))
	case section == nil:
		t = t.replace(heading, valueGroup, "").below(heading, heading.Key.GetToken().Position.Column+2, name, value)
	case entryOf(section, name) != nil:
		t = t.replace(entryOf(section, name), valueGroup, " "+value)
	case section.IsFlowStyle:
		t = t.prepend(section, name, value)
	default:
		t = t.below(heading, section.Values[0].Key.GetToken().Position.Column, name, value)
	}
	return t
}

// renamed renames a key. If the new name exists, it sets the old key to null instead.
func (t yamlText) renamed(from, to string) yamlText {
	_, _, section := t.outline()
	switch old := entryOf(section, from); {
	case old == nil:
		return t
	case entryOf(section, to) != nil:
		return t.replace(old, valueGroup, " null")
	default:
		return t.replace(old, nameGroup, to)
	}
}

// outline returns the top mapping, its compaction entry and that entry's mapping. Each may be nil.
func (t yamlText) outline() (root *ast.MappingNode, heading *ast.MappingValueNode, section *ast.MappingNode) {
	file, err := parser.ParseBytes([]byte(t), 0)
	if err != nil {
		return nil, nil, nil
	}
	for _, doc := range file.Docs {
		if m := mappingOf(doc.Body); m != nil {
			root = m
		}
	}
	if heading = entryOf(root, "compaction"); heading != nil {
		section = mappingOf(heading.Value)
	}
	return root, heading, section
}

func mappingOf(n ast.Node) *ast.MappingNode {
	if anchor, ok := n.(*ast.AnchorNode); ok {
		n = anchor.Value
	}
	m, _ := n.(*ast.MappingNode)
	return m
}

func entryOf(m *ast.MappingNode, name string) *ast.MappingValueNode {
	if m != nil {
		for _, entry := range m.Values {
			if entry.Key.GetToken().Value == name {
				return entry
			}
		}
	}
	return nil
}

// The groups of entryPattern.
const (
	nameGroup = iota + 1
	valueGroup
)

func (t yamlText) replace(entry *ast.MappingValueNode, group int, text string) yamlText {
	at := t.offset(entry.Key.GetToken().Position)
	match := entryPattern.FindStringSubmatchIndex(string(t[at:]))
	if match == nil {
		return t
	}
	return t[:at+match[2*group]] + yamlText(text) + t[at+match[2*group+1]:]
}

// below adds an entry on a line of its own, under the heading's.
func (t yamlText) below(heading *ast.MappingValueNode, column int, name, value string) yamlText {
	at := t.offset(heading.Key.GetToken().Position)
	line, rest, _ := strings.Cut(string(t[at:]), "\n")
	return t[:at] + yamlText(fmt.Sprintf("%s\n%*s%s: %s\n%s", line, column-1, "", name, value, rest))
}

// prepend adds an entry within braces, in a spelling that keeps JSON valid.
func (t yamlText) prepend(m *ast.MappingNode, name, value string) yamlText {
	at, entry := min(len(t), t.offset(m.Start.Position)+len("{")), fmt.Sprintf("%q: %s", name, value)
	if len(m.Values) > 0 {
		entry += ", "
	}
	return t[:at] + yamlText(entry) + t[at:]
}

// offset returns the byte at a position, whose column counts characters.
func (t yamlText) offset(p *token.Position) int {
	line, column := 1, 1
	for at, r := range t {
		if line == p.Line && column == p.Column {
			return at
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return len(t)
}
