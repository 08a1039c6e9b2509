package console

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
)

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"## State\n- `a<b`":                 "<h4>State</h4><ul><li><code>a&lt;b</code></li></ul>",
		"<script>x</script>":                "<p>&lt;script&gt;x&lt;/script&gt;</p>",
		"![a](//h/i.png) [b](javascript:c)": "<p>![a](//h/i.png) [b](javascript:c)</p>",
		"> theirs\nours":                    "<blockquote><p>theirs</p></blockquote><p>ours</p>",
		"[a]: /b":                           "<p>[a]: /b</p>",
		`__init__ C:\.x &lt;`:               `<p>__init__ C:\.x &amp;lt;</p>`,
		"a\n\n      indented":               "<p>a</p><p>indented</p>",
		"```\"><i>\n<b>\n```":               `<pre><code class="language-&quot;&gt;&lt;i&gt;">&lt;b&gt;</code></pre>`,
		"[7] see seq 3-5":                   `<p><a href="transcript?seq=7#seq-7">[7]</a> see <a href="transcript?seq=3#seq-3">seq 3-5</a></p>`,
	} {
		html, err := renderMarkdown(source)
		if got := strings.ReplaceAll(string(html), "\n", ""); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestReadable(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"text":"a\n\"b\"","lines":[1,2]}`: "text: a\n\"b\"\nlines: [1,2]",
		`{"torn":`:                          `{"torn":`,
		`"text"`:                            `"text"`,
		``:                                  ``,
	} {
		if got := readable(arguments); got != want {
			t.Errorf("readable(%q) = %q, want %q", arguments, got, want)
		}
	}
}

func TestEveryPhraseIsTranslated(t *testing.T) {
	var phrases []string
	templates, _ := filepath.Glob("templates/*")
	code, _ := filepath.Glob("*.go")
	for _, name := range append(templates, code...) {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		phrases = append(phrases, all(string(source), `(?:[{(]t |phrase\()"([^"]+)"`)...)
	}
	for _, fit := range []bool{true, false} {
		policy := compact.Policy{FitToWindow: fit, ThresholdRatio: 1, MaxTokens: 8192, RetainTokens: 8192}
		phrases = append(phrases, compact.NewBudget(policy, compact.Limits{Window: 8192}).Reasons...)
	}
	slices.Sort(phrases)
	zh := catalogues()[chinese]
	if diff := cmp.Diff(slices.Compact(phrases), slices.Sorted(maps.Keys(zh))); diff != "" {
		t.Errorf("zh.json (-missing +unused):\n%s", diff)
	}
	for text, translation := range zh {
		if verbs := `(%[dsv])`; !slices.Equal(all(text, verbs), all(translation, verbs)) {
			t.Errorf("%q and %q have different verbs", text, translation)
		}
	}
}
