package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A format is one way in which conversations are saved.
type format struct {
	// name goes into session ids, so it never changes.
	name string
	// agent is the program that writes it, if only one does.
	agent string
	// dialect spells the envelope, and list is the field that holds its messages.
	dialect, list string
	read          func(*transcript, io.Reader) error
}

func bodyFormat() *format   { return &format{"body", "", "chat", "messages", readBody} }
func dshFormat() *format    { return &format{"dsh", "dsh", "chat", "messages", readDSH} }
func claudeFormat() *format { return &format{"claude", "claude", "messages", "messages", readClaude} }
func codexFormat() *format  { return &format{"codex", "codex", "responses", "input", readCodex} }

var errUnrelated = errors.New("not a Chat Completions body or message array, nor a log of DSH, Claude Code or Codex")

// errGarbled means that a file is malformed before its format can be told.
var errGarbled = fmt.Errorf("damaged, or %w", errUnrelated)

// Logs open with a few records that say little, and their first line may be damaged.
const openingLines, openingBytes = 200, 8 << 20

// recognise tells a file's format by its first value, or failing that by one
// of its first lines.
func (f *file) recognise() (found *format, err error) {
	var fault error
	err = f.withText(func(text io.Reader) error {
		dec := newDecoder(&limitedReader{text, maxRecord, errRecordSize})
		found, fault = recogniseValue(dec)
		fault = f.locate(dec, fault)
		return nil
	})
	if found != nil && found.name == bodyFormat().name {
		err = f.withText(func(text io.Reader) error {
			found.dialect = cmp.Or(bodyDialect(text), found.dialect)
			return nil
		})
	}
	if found != nil || err != nil {
		return found, err
	}
	err = f.withText(func(text io.Reader) error {
		lines := bufio.NewReader(io.LimitReader(text, openingBytes))
		for range openingLines {
			line, err := lines.ReadBytes('\n')
			if log, _ := recogniseValue(newDecoder(bytes.NewReader(line))); log != nil && log.name != bodyFormat().name {
				found = log
				break
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		return nil
	})
	switch {
	case found != nil || err != nil:
		return found, err
	case fault != nil:
		return nil, fmt.Errorf("%w (%w)", errGarbled, fault)
	default:
		return nil, errUnrelated
	}
}

// recogniseValue reads no more of a value than it takes to know its format.
func recogniseValue(dec *jsontext.Decoder) (*format, error) {
	first, err := dec.ReadToken()
	switch {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, err
	case first.Kind() == '[':
		return recogniseMessages(dec)
	case first.Kind() != '{':
		return nil, nil
	}
	seen := map[string]string{}
	for dec.PeekKind() != '}' {
		name, err := readString(dec)
		if err != nil {
			return nil, err
		}
		if name == "messages" && dec.PeekKind() == '[' {
			_, _ = dec.ReadToken() // it has been peeked
			return recogniseMessages(dec)
		}
		if seen[name], err = readString(dec); err != nil {
			return nil, err
		}
		if found := recogniseRecord(seen); found != nil {
			return found, nil
		}
	}
	return nil, nil
}

func recogniseRecord(members map[string]string) *format {
	has := func(name string) bool { _, ok := members[name]; return ok }
	switch kind := members["type"]; {
	case kind == "session" && has("version") && has("createdAt"), kind == "user/message":
		return dshFormat()
	case kind == "session_meta", kind == "response_item":
		return codexFormat()
	case has("parentUuid"), has("leafUuid"), (kind == "user" || kind == "assistant") && has("sessionId"):
		return claudeFormat()
	}
	return nil
}

// recogniseMessages looks for a role in the first element of an open array.
func recogniseMessages(dec *jsontext.Decoder) (*format, error) {
	if first, err := dec.ReadToken(); err != nil || first.Kind() != '{' {
		return nil, err
	}
	for dec.PeekKind() != '}' {
		name, err := readString(dec)
		if err != nil {
			return nil, err
		}
		value, err := readString(dec)
		if err != nil {
			return nil, err
		}
		if name == "role" && slices.Contains([]string{"system", "developer", "user", "assistant", "tool"}, value) {
			return bodyFormat(), nil
		}
	}
	return nil, nil
}

// readString returns the next value if it is a string, and skips it if not.
func readString(dec *jsontext.Decoder) (string, error) {
	if dec.PeekKind() != '"' {
		return "", dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}

func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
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
