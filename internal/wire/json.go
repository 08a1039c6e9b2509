package wire

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth bounds the nesting of a request.
const MaxDepth = 256

// lenient accepts the flawed JSON that model servers accept.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Unmarshal decodes raw JSON. Its errors say where the fault is, but quote
// nothing, since raw may be conversation text.
func Unmarshal(raw string, v any) error {
	err := json.Unmarshal([]byte(raw), v, lenient)
	var semantic *json.SemanticError
	if errors.As(err, &semantic) {
		return fmt.Errorf("the value at %q has the wrong type", semantic.JSONPointer)
	}
	var syntactic *jsontext.SyntacticError
	if errors.As(err, &syntactic) {
		return fmt.Errorf("malformed JSON at byte %d", syntactic.ByteOffset)
	}
	return err
}

// Marshal encodes a value of ours, which cannot fail.
func Marshal(v any) string {
	if text, ok := v.(string); ok {
		return string(appendQuoted(make([]byte, 0, len(text)+len(text)/8+2), text))
	}
	raw, err := json.Marshal(v, lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(raw)
}

func appendQuoted(raw []byte, text string) []byte {
	raw, _ = jsontext.AppendQuote(raw, text) // invalid UTF-8 is replaced
	return raw
}

// Check reports malformed JSON.
func Check(raw string) error {
	if jsontext.Value(raw).IsValid(lenient) {
		return nil
	}
	return Unmarshal(raw, new(jsontext.Value))
}

// An Object is a JSON object whose values stay as they were written, so that
// splicing it loses nothing. Methods return changed copies.
type Object []Member

// A Member is a name and its raw JSON value.
type Member struct{ Name, Value string }

// Get returns a member's raw value, or "" if it is absent or null. As on most
// servers, the last of duplicate names counts.
func (o Object) Get(name string) string {
	for _, m := range slices.Backward(o) {
		if m.Name == name {
			if m.Value == "null" {
				break
			}
			return m.Value
		}
	}
	return ""
}

// Text returns a member's value if it is a string.
func (o Object) Text(name string) string { return Unquote(o.Get(name)) }

// Count returns a member's value if it is a positive number, and otherwise 0.
func (o Object) Count(name string) int {
	if n, err := strconv.ParseFloat(o.Get(name), 64); err == nil && n >= 1 {
		return int(min(n, 1<<30))
	}
	return 0
}

// Has returns those of the names that have a value.
func (o Object) Has(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o.Get(name) == "" })
}

// Object returns a member's value if it is an object.
func (o Object) Object(name string) Object { return Members(o.Get(name)) }

// Array returns a member's elements if it is an array.
func (o Object) Array(name string) []string { return Elements(o.Get(name)) }

// With sets a member to a raw value, in place if it exists.
func (o Object) With(name, value string) Object {
	at := slices.IndexFunc(o, func(m Member) bool { return m.Name == name })
	if at < 0 {
		at = len(o)
	}
	changed := append(append(make(Object, 0, len(o)+1), o[:at]...), Member{name, value})
	for _, m := range o[at:] {
		if m.Name != name {
			changed = append(changed, m)
		}
	}
	return changed
}

// Without removes members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// Only keeps the named members.
func (o Object) Only(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return !slices.Contains(names, m.Name) })
}

// String returns the object as JSON.
func (o Object) String() string {
	raw := append(make([]byte, 0, 512), '{')
	for i, m := range o {
		if i > 0 {
			raw = append(raw, ',')
		}
		raw = append(append(appendQuoted(raw, m.Name), ':'), m.Value...)
	}
	return string(append(raw, '}'))
}

// A Body is JSON in pieces, so that a long history is sent without a copy of it.
type Body []string

func (b Body) String() string { return strings.Join(b, "") }

// Splice returns the object as JSON, with the named member's value replaced by
// an array of raw elements.
func (o Object) Splice(name string, elements []string) Body {
	body := append(make(Body, 0, 3*len(o)+2*len(elements)+3), "{")
	for i, m := range o {
		if i > 0 {
			body = append(body, ",")
		}
		if body = append(body, Marshal(m.Name)+":"); m.Name != name {
			body = append(body, m.Value)
			continue
		}
		body = append(body, "[")
		for j, e := range elements {
			if j > 0 {
				body = append(body, ",")
			}
			body = append(body, e)
		}
		body = append(body, "]")
	}
	return append(body, "}")
}

// Members returns the members of raw if it is an object.
func Members(raw string) Object {
	o, _ := SplitObject(raw)
	return o
}

// Elements returns the elements of raw if it is an array.
func Elements(raw string) []string {
	elements, _ := SplitArray(raw)
	return elements
}

// IsString reports whether a valid raw value is a string.
func IsString(raw string) bool { return strings.HasPrefix(raw, `"`) }

// Unquote returns the text of raw if it is a string. Invalid UTF-8 is replaced.
// Text without escapes shares the memory of raw.
func Unquote(raw string) string {
	if !IsString(raw) {
		return ""
	}
	if text := raw[1:max(1, len(raw)-1)]; !strings.Contains(text, `\`) && utf8.ValidString(text) {
		return text
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // it reads on after invalid UTF-8
	return string(text)
}

// Array joins raw values.
func Array(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }

// Concat joins two raw JSON strings without decoding either.
func Concat(a, b string) string { return a[:len(a)-1] + b[1:] }

// Pieces assembles a JSON string from the raw strings of a stream's deltas. It
// decodes none of them, since one may end in the middle of a surrogate pair.
type Pieces struct{ escaped []byte }

// Add appends raw if it is a string, and reports whether it had any text.
func (p *Pieces) Add(raw string) bool {
	if !IsString(raw) || raw == `""` {
		return false
	}
	p.escaped = append(p.escaped, raw[1:len(raw)-1]...)
	return true
}

// Empty reports whether there is no text yet.
func (p *Pieces) Empty() bool { return len(p.escaped) == 0 }

// Raw returns the JSON string.
func (p *Pieces) Raw() string { return `"` + string(p.escaped) + `"` }

// Text returns the decoded text.
func (p *Pieces) Text() string { return Unquote(p.Raw()) }

// Compact removes layout and needless escapes from valid JSON, as a chat
// template would.
func Compact(raw string) string {
	value := jsontext.Value(raw)
	_ = value.Format(lenient) // what is not valid stays as it is
	if string(value) == raw {
		return raw // and no copy of it
	}
	return string(value)
}
