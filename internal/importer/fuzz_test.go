package importer_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// FuzzRead checks that what is accepted can be stored, replayed and read back.
func FuzzRead(f *testing.F) {
	for _, name := range samples {
		f.Add(sample(f, name))
	}
	f.Add(rollout(`"id":"t2"`, "t1", 3, "three"))
	f.Add(gzipped(sample(f, "body.json")))
	f.Add(frames(strings.SplitAfter(sample(f, "dsh.jsonl"), "\n")...))
	f.Fuzz(checkReadable)
}

// FuzzReaders puts any value in place of one in a sample. Such a file is still well formed
// and of its format, and so reaches the reader, as few of FuzzRead's do.
func FuzzReaders(f *testing.F) {
	for i := range samples {
		for j, value := range []string{`null`, `""`, `[[],{}]`, `{"type":"text"}`, `-1`} {
			f.Add(uint(i), uint(7*j+i), value)
		}
	}
	f.Fuzz(func(t *testing.T, which, at uint, value string) {
		text := sample(t, samples[which%uint(len(samples))])
		pieces := strings.SplitAfter(text, `":`)
		start := len(strings.Join(pieces[:1+at%uint(len(pieces)-1)], ""))
		dec := jsontext.NewDecoder(strings.NewReader(text[start:]))
		_ = dec.SkipValue() // within a string there is none, and the value is inserted
		checkReadable(t, text[:start]+value+text[start+int(dec.InputOffset()):])
	})
}

func checkReadable(t *testing.T, text string) {
	c, err := readText(t, text)
	if err != nil {
		return
	}
	if _, err := c.Dialect.Parse(c.Dialect.Envelope(c.Request), nil); err != nil {
		t.Errorf("the envelope cannot be read back: %v", err)
	}
	last := conversation.Seq(-1)
	for _, e := range c.Events {
		if e.Seq <= last || e.IsEdit() && e.Replaces.Last >= e.Seq {
			t.Fatalf("seq %d, for %v, follows %d", e.Seq, e.Span(), last)
		}
		if last = e.Seq; e.Kind == conversation.KindRetraction {
			continue // it has no text
		}
		if m, err := dialects.Read(e.Dialect, e.Raw); err != nil || m.Hash != e.Hash {
			t.Fatalf("seq %d reads back differently: %v", e.Seq, err)
		}
	}
}
