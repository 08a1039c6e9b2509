package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

var (
	errUnrelated = errors.New("not a conversation in a format that Handoff reads; `handoff import --help` lists those")
	// errGarbled means that a file is malformed before its format can be told.
	errGarbled = fmt.Errorf("damaged, or %w", errUnrelated)
	errForeign = errors.New("which Handoff does not read")
)

// Logs open with a few records that say little, and their first line may be damaged.
const openingLines, openingBytes = 200, 8 << 20

// A recogniser tells formats by their signs.
type recogniser struct {
	formats []format
	wanted  marks
}

func newRecogniser(formats []format) recogniser {
	var signs []string
	for _, f := range formats {
		signs = append(signs, f.signs...)
	}
	return recogniser{formats, marksIn(signs)}
}

// formatOf returns the format that the next value shows, if any, even if the value is then malformed.
func (r recogniser) formatOf(s stream) (*format, error) {
	found := marks{}
	err := s.survey("", r.wanted, found)
	if i := slices.IndexFunc(r.formats, func(f format) bool { return slices.ContainsFunc(f.signs, found.shows) }); i >= 0 {
		return &r.formats[i], nil
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return nil, err
}

// logOf returns the format of the first line that is a known log's, if any.
func (r recogniser) logOf(text io.Reader) (*format, error) {
	lines := bufio.NewReader(io.LimitReader(text, openingBytes))
	for range openingLines {
		line, err := lines.ReadBytes('\n')
		if found, _ := r.formatOf(newStream(bytes.NewReader(line))); found != nil && found.log {
			return found, nil
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// recognise tells a file's format by its first value, or failing that by one of its first lines.
func (f *file) recognise() (found *format, err error) {
	r := newRecogniser(formats())
	var fault error
	err = f.withText(func(text io.Reader) error {
		s := newStream(text)
		found, fault = r.formatOf(s)
		fault = f.locate(s.Decoder, fault)
		return nil
	})
	if found == nil && err == nil {
		err = f.withText(func(text io.Reader) (err error) {
			found, err = r.logOf(text)
			return err
		})
	}
	switch {
	case err != nil:
		return nil, err
	case found != nil && found.foreign != "":
		return nil, fmt.Errorf("it is %s, %w", found.foreign, errForeign)
	case found != nil:
		return found, nil
	case fault != nil:
		return nil, fmt.Errorf("%w (%w)", errGarbled, fault)
	default:
		return nil, errUnrelated
	}
}
