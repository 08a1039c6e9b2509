package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 128 << 10
	maxDepth    = 32
	maxNodes    = 10_000 // after aliases are expanded
)

// parseTree turns a file's bytes into nodes. It works from the syntax tree,
// because a decoded value no longer knows its line.
func parseTree(file string, data []byte) (*node, error) {
	root := &node{file: file}
	if len(data) > maxFileSize {
		return nil, root.errorf("larger than %d KB", maxFileSize>>10)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, root.errorf("%v", err)
	}
	// The lexer can count a CRLF as two lines.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))

	tokens := lexer.Tokenize(text)
	if t := tooDeep(tokens); t != nil {
		return nil, &Error{File: file, Line: t.Position.Line, Problem: fmt.Sprintf("nested more than %d levels deep", maxDepth)}
	}
	// Duplicates are found later, when their full key is known.
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	b := builder{anchors: map[string]*node{}}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		root.line = doc.Body.GetToken().Position.Line
		if root.kind != empty {
			return nil, root.errorf(`a second YAML document; remove the "---" above it`)
		}
		if err := b.fill(root, doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// tooDeep returns the first token nested beyond maxDepth, or nil. The parser's
// memory grows with the square of the depth, and only brackets and a run of
// indicators ("- - -") can nest without the file growing likewise.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, run := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			run++
		default:
			run = 0
		}
		if brackets+run > maxDepth {
			return t
		}
	}
	return nil
}

// syntaxError leaves out the parser's excerpt of the file, which could hold a secret.
func syntaxError(file, text string, err error) error {
	cause, ok := errors.AsType[yaml.Error](err)
	if !ok || cause.GetToken() == nil {
		return &Error{File: file, Problem: "invalid YAML: " + err.Error()}
	}
	e := &Error{File: file, Line: cause.GetToken().Position.Line, Problem: "invalid YAML: " + cause.GetMessage()}
	// Point out invisible causes. The parser may report the line before the one at fault.
	for i, line := range strings.Split(text, "\n") {
		switch {
		case i+1 != e.Line && i != e.Line:
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return &Error{File: file, Line: i + 1, Problem: "indented with a tab; YAML needs spaces"}
		case strings.ContainsRune(line, '\u00a0'):
			return &Error{File: file, Line: i + 1, Problem: "has a no-break space (U+00A0); YAML needs plain spaces"}
		}
	}
	return e
}

// A builder converts the parser's syntax tree into nodes.
type builder struct {
	anchors map[string]*node
	nodes   int
}

// fill gives n, which already knows its place, the value v.
func (b *builder) fill(n *node, v ast.Node) error {
	switch v := v.(type) {
	case nil, *ast.NullNode:
	case *ast.MappingNode:
		return b.fillMapping(n, v.Values)
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range v.Values {
			child, err := b.add(n, "", item.GetToken().Position.Line)
			if err != nil {
				return err
			}
			if err := b.fill(child, item); err != nil {
				return err
			}
		}
	case *ast.AnchorNode:
		// The anchor is defined only after its value, so that no value can contain itself.
		err := b.fill(n, v.Value)
		b.anchors[v.Name.GetToken().Value] = n
		return err
	case *ast.AliasNode:
		name := v.Value.GetToken().Value
		if b.anchors[name] == nil {
			return n.errorf("no anchor &%s before this alias", name)
		}
		return b.clone(n, b.anchors[name])
	case *ast.TagNode:
		return n.errorf("YAML tags such as %s are not supported", v.Start.Value)
	case *ast.LiteralNode:
		n.kind, n.text = scalar, v.Value.Value
	default:
		// The text as written: a model called 3.10 is not the number 3.1.
		n.kind, n.text = scalar, v.GetToken().Value
	}
	return nil
}

func (b *builder) fillMapping(n *node, entries []*ast.MappingValueNode) error {
	n.kind = mapping
	merges := &node{file: n.file, key: join(n.key, "<<"), kind: list}
	for _, entry := range entries {
		parent, key := n, entry.Key.GetToken()
		if entry.Key.IsMergeKey() {
			parent = merges
		}
		first := parent.child(key.Value)
		child, err := b.add(parent, key.Value, key.Position.Line)
		if err != nil {
			return err
		}
		if first != nil {
			return child.errorf("duplicate key, first given on line %d", first.line)
		}
		if err := b.fill(child, entry.Value); err != nil {
			return err
		}
	}
	return b.merge(n, merges)
}

// merge gives n the entries that it lacks from a mapping, or from a list of them.
func (b *builder) merge(n, from *node) error {
	if from.kind == scalar {
		return from.expect(mapping)
	}
	for _, c := range from.children {
		var err error
		if from.kind == list {
			err = b.merge(n, c)
		} else if n.child(c.name) == nil {
			err = b.addClone(n, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) clone(n, from *node) error {
	n.kind, n.text = from.kind, from.text
	for _, c := range from.children {
		if err := b.addClone(n, c); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addClone(parent, from *node) error {
	child, err := b.add(parent, from.name, from.line)
	if err != nil {
		return err
	}
	return b.clone(child, from)
}

// add appends an empty child to parent.
func (b *builder) add(parent *node, name string, line int) (*node, error) {
	if b.nodes++; b.nodes > maxNodes {
		return nil, parent.errorf("more than %d values, counting those that aliases repeat", maxNodes)
	}
	child := &node{file: parent.file, line: line, name: name, key: join(parent.key, name)}
	if parent.kind == list {
		child.key = index(parent.key, len(parent.children))
	}
	parent.children = append(parent.children, child)
	return child, nil
}
