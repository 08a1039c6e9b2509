package document

import (
	"strings"
	"testing"
)

// Each text has "¦" where a sentence ends.
var dividedTexts = []string{
	"Use v1.2.3 of a/b.go.¦ then stop!¦ Why?\n\n¦Go on.",
	"Run go test ./... first, e.g. with `-run A. B`.¦ Set it to 5.¦ Done.",
	"1. Open https://example.com/a?b=c now.\n¦2. He said \"no.\"¦ Fine.",
	"不要改表结构。¦版本是1.2！¦「好吗？」¦はい。",
	"यह ठीक है।¦ هل هذا صحيح؟¦ نعم",
	"```\n¦a. b. Not prose. No.\n¦```\n¦Prose.¦ Yes.",
	"Whatever else you do to get the build green again today, please never\npush to main.¦ Thanks.",
}

func TestSentencesEndInAnyScriptAndNotInsideNames(t *testing.T) {
	for _, want := range dividedTexts {
		text := strings.ReplaceAll(want, "¦", "")
		var got []string
		for _, s := range splitSentences(text) {
			got = append(got, text[s.start:s.end])
		}
		if got := strings.Join(got, "¦"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzSentences checks that sentences cover their text, each byte once.
func FuzzSentences(f *testing.F) {
	for _, text := range append(dividedTexts, "\n\n\xff`.\xe3") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at := 0
		for _, s := range splitSentences(text) {
			if s.start != at || s.end <= at {
				t.Fatalf("%v follows %d", s, at)
			}
			at = s.end
		}
		if at != len(text) {
			t.Errorf("%d of %d bytes", at, len(text))
		}
	})
}
