package dialects_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
)

var update = flag.Bool("update", false, "rewrite what the transcripts expect")

const (
	roundMark    = "-- round --\n"
	expectedMark = "-- model --\n"
)

var varying = regexp.MustCompile(`[A-Z2-7]{26}|\d{10}|\d{4}-[-:.\dT]+Z`) // our ids, and times

// A transcript has a note, each round as the server streams it, and then what
// is expected: the rounds as the model sees them again, and the client's stream.
// The comment ": heartbeat" marks a silence.
func TestTranscripts(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, name := range transcripts(t, f) {
			t.Run(name, func(t *testing.T) {
				given, want, _ := strings.Cut(f.file(t, name), expectedMark)
				e, got := f.exchange(t, true), ""
				for _, stream := range strings.Split(given, roundMark)[1:] {
					got += e.replay(t, stream).Raw + "\n"
				}
				e.finish(t)
				got = varying.ReplaceAllString(got+"-- client --\n"+e.sent.String(), "0")
				if !*update {
					equal(t, "transcript", want, got)
				} else if err := os.WriteFile(filepath.Join("testdata", f.Name(), name), []byte(given+expectedMark+got), 0o644); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
}

func transcripts(t testing.TB, f fixture) []string {
	paths, _ := filepath.Glob(filepath.Join("testdata", f.Name(), "*.txt"))
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

func (e *exchange) replay(t *testing.T, stream string) wire.Round {
	e.Begin()
	for _, frame := range e.fixture.frames(t, stream) {
		if strings.TrimSpace(frame.Raw) == ": heartbeat" {
			e.send(e.Heartbeat())
			continue
		}
		out, err := e.Frame(frame)
		if err != nil {
			t.Fatal(err)
		}
		e.send(out)
	}
	return e.End()
}
