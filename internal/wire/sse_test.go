package wire_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/wire"
)

func collect(r io.Reader) (frames []wire.Frame, err error) {
	for frame, err := range wire.Frames(r) {
		if err != nil {
			return frames, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

var streams = []struct {
	name, stream string
	want         []string // each frame's name and data
	broken       bool
}{
	{"named", "event: a\ndata: {}\n\ndata:[DONE]\n\n", []string{"a={}", "=[DONE]"}, false},
	{"BOM, CRLF and blank lines", "\ufeffevent: a\r\ndata: {}\r\n\r\n\r\n\r\n", []string{"a={}"}, false},
	{"several data lines", "data: [1,\ndata: 2]\n\n", []string{"=[1,\n2]"}, false},
	{"comment", ": keep-alive\n\n", []string{"="}, false},
	{"error field", "error: {\"code\":400}\n\n", []string{`error={"error":{"code":400}}`}, false},
	{"no last blank line", "data: {}", []string{"={}"}, false},
	{"torn", "data: {}\n\ndata: {\"a", []string{"={}"}, true},
}

func TestFrames(t *testing.T) {
	for _, tc := range streams {
		frames, err := collect(strings.NewReader(tc.stream))
		var got []string
		for _, f := range frames {
			got = append(got, f.Name+"="+f.Data)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" || (err != nil) != tc.broken {
			t.Errorf("%s: error %v (-want +got):\n%s", tc.name, err, diff)
		}
	}
}

func TestFramesReportsAFailedRead(t *testing.T) {
	frames, err := collect(io.MultiReader(strings.NewReader("data: {}\n\ndata: {}"), iotest.ErrReader(io.ErrClosedPipe)))
	if len(frames) != 1 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q, %v", frames, err)
	}
}

// Frames do not depend on how bytes arrive, and Raw forwards them unchanged.
func FuzzFrames(f *testing.F) {
	for _, tc := range streams {
		f.Add(tc.stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		want, _ := collect(strings.NewReader(stream))
		trickled, _ := collect(iotest.OneByteReader(strings.NewReader(stream)))
		var raw strings.Builder
		for _, frame := range want {
			raw.WriteString(frame.Raw)
		}
		forwarded, _ := collect(strings.NewReader("\n" + raw.String()))
		if diff := cmp.Diff(want, trickled) + cmp.Diff(want, forwarded); diff != "" {
			t.Fatal(diff)
		}
	})
}
