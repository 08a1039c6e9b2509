package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/wire"
)

// A stream decodes a file of any size, in which no one message passes maxRecord.
type stream struct {
	*jsontext.Decoder
	limited *limitedReader
}

func newStream(text io.Reader) stream {
	limited := &limitedReader{text, maxRecord, errRecordSize}
	return stream{newDecoder(limited), limited}
}

func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// each calls read to consume each value in the object or array that comes next. An element has no name.
func (s stream) each(read func(name string) error) error {
	open, err := s.ReadToken()
	inObject := open.Kind() == '{'
	for err == nil && s.PeekKind() != '}' && s.PeekKind() != ']' {
		name := ""
		if inObject {
			token, err := s.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		err = read(name)
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

// nextRecord renews the allowance, after a message.
func (s stream) nextRecord() { s.limited.left = maxRecord }

// eachMessage reads a file that is one JSON value: an array of messages, or an object with the
// array named list. It passes each message to take, and returns the object with that array empty.
// All comes without white space, and so is the same however the file was indented.
func (t *transcript) eachMessage(text io.Reader, list string, take func(raw string) error) (rest wire.Object, err error) {
	s, n := newStream(text), 0
	message := func(string) error {
		raw, err := s.ReadValue()
		if err != nil {
			return err
		}
		s.nextRecord()
		if err := take(wire.Compact(string(raw))); err != nil {
			return fmt.Errorf("%s[%d]: %w", list, n, err)
		}
		n++
		return nil
	}
	member := func(name string) (err error) {
		value := jsontext.Value("[]")
		switch {
		case name != list:
			value, err = s.ReadValue()
		case rest.Get(list) != "" || s.PeekKind() != '[':
			err = fmt.Errorf("%q must be one array", list)
		default:
			err = s.each(message)
		}
		rest = append(rest, wire.Member{Name: name, Value: wire.Compact(string(value))})
		return err
	}
	if s.PeekKind() == '[' {
		err = s.each(message)
	} else {
		err = s.each(member)
	}
	if err == nil {
		err = s.end()
	}
	return rest, t.file.locate(s.Decoder, err)
}

func (s stream) end() error {
	_, err := s.ReadToken()
	if err == io.EOF { //nolint:errorlint // a wrapped one would be the decompressor's
		return nil
	}
	return cmp.Or(err, errors.New("more JSON follows the conversation; save each in its own file"))
}

// locate gives an error its line. It drops the decoder's words, which quote the text.
func (f *file) locate(dec *jsontext.Decoder, err error) error {
	if err == nil {
		return nil
	}
	offset := dec.InputOffset()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	if malformed {
		offset = syntax.ByteOffset
	}
	switch {
	case errors.Is(err, errRecordSize):
		err = errRecordSize
	case errors.Is(err, errExpansion):
		err = errExpansion
	case cutShort(err):
		err = errors.New("the JSON is cut short")
	case malformed:
		err = errors.New("malformed JSON")
	}
	return fmt.Errorf("line %d: %w", f.lineAt(offset), err)
}
