package main

import (
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

var examples = filepath.Join("..", "..", "..", "examples")

func TestTrialCountsWhatTheModelDid(t *testing.T) {
	const prose = "I have looked at the files."
	for name, c := range map[string]struct {
		reply func(call int64) string
		want  []string
	}{
		"valid": {
			func(int64) string { return fakemodel.ValidSummary + "## Files\n- no/such/file.go\n" },
			[]string{`new summary +2 of 2`, `first attempt +2 of 2`, `recovery +2 of 2`, `codes +\[\]`, `ungrounded +2\n`, `cached .*\([89]\d%\)`},
		},
		"valid when asked again": {
			func(call int64) string { return []string{fakemodel.ValidSummary, prose}[call%2] },
			[]string{`new summary +2 of 2`, `first attempt +0 of 2`, `recovery +2 of 2`, `codes +\[missing-structure:2\]`},
		},
		"never valid": {
			func(int64) string { return prose },
			[]string{`new summary +0 of 2`, `recovery +0 of \d`, `refused +0 of \d`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			model := fakemodel.New(fakemodel.Options{Summary: func(*fakemodel.Request) fakemodel.Reply {
				return fakemodel.Reply{Text: c.reply(calls.Add(1))}
			}})
			server, out := httptest.NewServer(model), filepath.Join(t.TempDir(), "out")
			defer server.Close()
			var printed strings.Builder
			if err := run(t.Context(), []string{"-upstream", server.URL + "/v1", "-handoffs", "2", "-out", out, examples}, &printed); err != nil {
				t.Fatal(err)
			}
			for _, want := range c.want {
				if !regexp.MustCompile(want).MatchString(printed.String()) {
					t.Errorf("no %q in:\n%s", want, &printed)
				}
			}
			for _, call := range model.Calls() {
				if !call.Summary && call.Cap != 1 || call.Violation != "" {
					t.Errorf("a call had the cap %d and the violation %q", call.Cap, call.Violation)
				}
			}
			for file, want := range map[string]string{"call-01.md": strings.TrimSpace(c.reply(1)), "handoff-02.md": "## Ledger"} {
				if text, err := os.ReadFile(filepath.Join(out, "session.json", file)); !strings.Contains(string(text), want) {
					t.Errorf("%s lacks %q (error %v):\n%s", file, want, err, text)
				}
			}
		})
	}
}

func TestTrialSaysWhyItCannotStart(t *testing.T) {
	server := httptest.NewServer(fakemodel.New(fakemodel.Options{}))
	defer server.Close()
	for want, args := range map[string][]string{
		"usage":          {"-out", t.TempDir(), examples},
		"found no .json": {"-upstream", server.URL, "-out", t.TempDir(), t.TempDir()},
		"exists":         {"-upstream", server.URL, "-out", t.TempDir(), examples},
	} {
		if err := run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
