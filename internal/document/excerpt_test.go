package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

func TestShare(t *testing.T) {
	for budget, want := range map[int]int{-5: 0, 15: 5, 110: 50, 310: 200} {
		if got := Share([]int{200, 10, 100}, budget); got != want {
			t.Errorf("budget %d: got %d, want %d", budget, got, want)
		}
	}
}

func TestTheGapSaysExactlyWhatIsMissing(t *testing.T) {
	text := strings.Repeat("naïve 导出 line\n", 500)
	short := Source{Seq: 7, Readable: true}.Text(text, 200)
	head, rest, _ := strings.Cut(short, "\n[… ")
	_, tail, _ := strings.Cut(rest, " …]\n")
	var omitted, offset int
	if _, err := fmt.Sscanf(rest, "%d characters omitted; session_event_read with seq 7, offset %d", &omitted, &offset); err != nil {
		t.Fatal(err)
	}
	if whole := head + string([]rune(text)[offset:offset+omitted]) + tail; whole != text || tokens.Estimate(short) > 200 {
		t.Errorf("bad excerpt:\n%s", short)
	}
}

func TestExcerptedArgumentsStayValidJSON(t *testing.T) {
	long := strings.Repeat(`say \"导出\"\n\\ \ud83d\ude42 `, 900)
	for name, arguments := range map[string]string{
		"a string":     `{"path":"a.go","text":"` + long + `"}`,
		"a nest":       `{"path":"a.go","edits":[{"text":"` + long + `"}]}`,
		"many members": `{` + strings.Repeat(`"k":1,`, 3000) + `"k":1}`,
		"an array":     `["` + long + `"]`,
		"cut off":      `{"text":"` + long + "\xff",
	} {
		for _, budget := range []int{0, 60, 500} {
			m := conversation.Plain(conversation.Content{Role: conversation.Assistant, Reasoning: long, Calls: []conversation.Call{{ID: "x", Name: "write", Arguments: arguments}}})
			short := conversation.Plain(Source{Seq: 7}.Content(m, budget))
			got := short.Calls[0]
			if !json.Valid([]byte(got.Arguments)) || got.ID != "x" || short.Tokens > max(60, budget*9/8) || m.Calls[0].Arguments != arguments {
				t.Errorf("%s in %d: %d tokens, %s", name, budget, short.Tokens, got.Arguments)
			}
			if budget == 500 && strings.HasPrefix(arguments, `{"path"`) {
				wantAll(t, got.Arguments, `{"path":"a.go",`)
			}
		}
	}
}

func TestAnExcerptKeepsWordsBetweenInjectedBlocks(t *testing.T) {
	block := "<ide_selection>" + strings.Repeat("x := 1\n", 900) + "</ide_selection>\n"
	m := conversation.Plain(conversation.Content{Role: conversation.User, Text: block + "Rename this.\n" + block})
	wantAll(t, Source{}.Content(m, 200).Text, "Rename this.")
}

func TestTranscriptShortensResultsBeforeWords(t *testing.T) {
	words := strings.Repeat("Mind the cursor. ", 30) + "Go."
	s := session{}.user(words)
	for range 40 {
		s = s.tool("read", `{"path":"a.go"}`, strings.Repeat("a line of output\n", 300))
	}
	for _, budget := range []int{600, 4000, 20000} {
		entries := Transcript(s.reply("The end."), budget, 1000)
		text := Chunk(Summary{}, entries)
		wantAll(t, text, words, "[assistant] The end.")
		if size := tokens.Estimate(text); size > budget+30 || budget > 600 && len(entries) != len(s)+1 {
			t.Errorf("budget %d: %d entries of %d tokens", budget, len(entries), size)
		}
	}
}
