package wire

import (
	"slices"
	"strings"
	"testing"
)

func TestLines(t *testing.T) {
	for stream, want := range map[string][]string{
		"":                             nil,
		"\n{\"a\":1}\r\n\n{\"b\":2}\n": {`{"a":1}`, `{"b":2}`},
		"{\"a\":1}\n{\"b\":2}":         {`{"a":1}`, `{"b":2}`},
		"{\"a\":1}\n{\"b\":":           {`{"a":1}`, "the stream ended inside a line"},
	} {
		var got []string
		for frame, err := range Lines(strings.NewReader(stream)) {
			if err != nil {
				frame.Data = err.Error()
			}
			got = append(got, frame.Data)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", stream, got, want)
		}
	}
}
