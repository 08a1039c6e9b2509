package importer

import (
	"slices"
	"strings"
)

// A mark is something that a JSON value may have. It is the path of a member, such as
// "message.role", or of any element, such as "tools[].name", and then perhaps a demand:
//
//	=word  it is that string
//	=*     it is a string that is not empty
//	{      it is an object
//
// The list of messages has the path "[]", whatever its name, and if it is the whole value.
type marks map[string]bool

// shows reports whether the marks make up a sign. A sign is marks with spaces between
// them, all of which must be there; "a|b" asks for either, and "!a" that a is not there.
func (found marks) shows(sign string) bool {
	for choice := range strings.FieldsSeq(sign) {
		choice, negated := strings.CutPrefix(choice, "!")
		if slices.ContainsFunc(strings.Split(choice, "|"), func(mark string) bool { return found[mark] }) == negated {
			return false
		}
	}
	return true
}

// marksIn returns the marks of the signs, and each path that leads to one.
func marksIn(signs []string) marks {
	all := marks{"messages": true, "input": true}
	for mark := range strings.FieldsSeq(strings.NewReplacer("|", " ", "!", "").Replace(strings.Join(signs, " "))) {
		for i, c := range mark + "." {
			if strings.ContainsRune(".[={", c) {
				all[mark[:i]] = true
			}
		}
		all[mark] = true
	}
	return all
}

// survey notes which of the wanted marks the next value has. After an error, found has those before it.
func (s stream) survey(path string, wanted, found marks) error {
	if !wanted[path] {
		return s.SkipValue()
	}
	note := func(mark string) {
		if wanted[mark] {
			found[mark] = true
		}
	}
	note(path)
	switch s.PeekKind() {
	case '"':
		token, err := s.ReadToken()
		if err != nil {
			return err
		}
		if text := token.String(); text != "" {
			note(path + "=*")
			note(path + "=" + text[:min(len(text), 64)])
		}
		return nil
	case '{':
		note(path + "{")
		return s.each(func(name string) error {
			if path != "" {
				name = path + "." + name
			}
			return s.survey(name, wanted, found)
		})
	case '[':
		if path == "messages" || path == "input" {
			path = ""
		}
		return s.each(func(string) error {
			if path == "" {
				s.nextRecord()
			}
			return s.survey(path+"[]", wanted, found)
		})
	}
	return s.SkipValue()
}
