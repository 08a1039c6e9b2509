package console

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzMarkdown checks that conversation text gives no markup but plain layout and links to events.
func FuzzMarkdown(f *testing.F) {
	f.Add("## a\n> [7] <script>\n3. `<b>` seq 3-5\n- [x](javascript:y)\n\n```\"><i>\n<b>\n```")
	ours := regexp.MustCompile(`</?(p|h[3-6]|ul|ol|li|blockquote|pre|code|br|a)>|<ol start="\d+">|` +
		`<code class="language-[^"<>]*">|<a href="transcript\?seq=\d+#seq-\d+">`)
	f.Fuzz(func(t *testing.T, source string) {
		html, err := renderMarkdown(source)
		if err != nil || strings.ContainsAny(ours.ReplaceAllString(string(html), ""), "<>") {
			t.Errorf("got %q, %v", html, err)
		}
	})
}
