package dialects_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// loop is what every dialect's loop.json says.
var loop = []conversation.Content{
	{Role: conversation.User, Text: "Fix the test.", Images: 1},
	{Role: conversation.Assistant, Text: "Reading.", Reasoning: "Start with the file.", Calls: calls{read, list}},
	{Role: conversation.Tool, CallID: "call_2", Text: "package a"},
	{Role: conversation.Tool, CallID: "call_3", Text: "a.go\nb.go"},
	{Role: conversation.User, Text: "Keep the API."},
	{Role: conversation.System, Text: "The date has changed."},
	{Role: conversation.Assistant, Text: "Done."},
	{Role: conversation.User, Text: "Thanks."},
}

func ours(text string) *conversation.Message {
	return conversation.Plain(conversation.Content{Role: conversation.User, Text: text})
}

func texts(messages []*conversation.Message) (list []string) {
	for _, m := range messages {
		list = append(list, m.FullText())
	}
	return list
}

func TestParse(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		r := f.parse(t, f.file(t, "loop.json"))
		equal(t, "messages", f.asRead(loop...), contents(r.Messages))
		equal(t, "system", []conversation.Content{{Role: conversation.System, Text: "Be brief."}}, contents(r.System))
		equal(t, "tools", []string{"read", "list"}, r.Tools.Names)
		hint := "s-1"
		if f.isOllama() {
			hint = "" // it has no field for one
		}
		equal(t, "controls", []any{"m", 4096, hint, true, true, false, false},
			[]any{r.Model, r.OutputCap, r.SessionHint, r.Stream, r.Thinking, r.Constrained, r.Opaque})
	})
}

func TestRoundTrip(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, body := range []string{f.file(t, "loop.json"), f.file(t, "unusual.json"), f.body()} {
			r := f.parse(t, body)
			equal(t, "body", decoded(t, body), decoded(t, f.Encode(r, wire.Outgoing{Messages: r.Messages}).String()))

			// Export has only the envelope and each event's Raw form.
			var stored []*conversation.Message
			for _, m := range slices.Concat(r.System, r.Messages) {
				again, err := dialects.Read(m.Dialect, m.Raw)
				if err != nil {
					t.Fatal(err)
				}
				equal(t, "message read alone", m, again)
				stored = append(stored, again)
			}
			exported := f.Encode(f.parse(t, f.Envelope(r)), wire.Outgoing{Messages: stored[len(r.System):]})
			kept := wire.Members(body).Only("model", "max_tokens", "system", "instructions", "tools", f.list)
			if f.Name() != "messages" { // only there is the cap required
				kept = kept.Without("max_tokens")
			}
			equal(t, "export", decoded(t, kept.String()), decoded(t, exported.String()))
		}
	})
}

func TestMessagesOfAnyDialectCanBeSent(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, other := range dialects.All() {
			from := fixtureFor(other)
			messages := from.parse(t, from.file(t, "loop.json")).Messages
			got := f.sent(t, f.Blank("m"), wire.Outgoing{Messages: messages}).Messages
			if f.isOllama() != from.isOllama() { // ids do not survive that
				equal(t, "from "+other.Name(), texts(messages), texts(got))
			} else if !slices.EqualFunc(messages, got, (*conversation.Message).Same) {
				t.Errorf("from %s: %+v", other.Name(), contents(got))
			}
		}
	})
}

func TestOurTextMakesNoTurnOfItsOwn(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		r := f.parse(t, f.file(t, "loop.json"))
		m := r.Messages
		for name, tc := range map[string]struct {
			messages []*conversation.Message
			want     []string
		}{
			"before a user":    {[]*conversation.Message{ours("A"), ours("B"), m[7]}, []string{"user A B Thanks."}},
			"after a user":     {[]*conversation.Message{m[4], ours("A"), ours("B")}, []string{"user Keep the API. A B"}},
			"around the model": {[]*conversation.Message{ours("A"), m[6], ours("B")}, []string{"user A", "assistant Done.", "user B"}},
			"after a result":   {[]*conversation.Message{m[1], m[2], m[3], ours("A")}, []string{"assistant Reading.", "tool package a", "tool a.go b.go A"}},
		} {
			var got []string
			for _, m := range f.sent(t, r, wire.Outgoing{Messages: tc.messages, SelfHosted: true}).Messages {
				got = append(got, strings.Join(strings.Fields(string(m.Role)+" "+m.Text), " "))
			}
			equal(t, name, tc.want, got)
		}
	})
}

func TestSummaryRequest(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		r := f.parse(t, f.file(t, "loop.json"))
		turn := f.sent(t, r, wire.Outgoing{Messages: r.Messages, Tools: ourTools, Turn: true})
		summary := f.sent(t, r, wire.Outgoing{Messages: r.Messages, Tools: ourTools, Summary: true, OutputCap: 3000})
		equal(t, "tools", []string{"read", "list", "session_search"}, turn.Tools.Names)
		equal(t, "same envelope, cap", []any{true, 3000}, []any{summary.SameEnvelope(turn), summary.OutputCap})
		present, dropped := f.Controls(r)
		equal(t, "temperature present, none dropped", true, slices.Contains(present, "temperature") && len(dropped) == 0)
		equal(t, "controls", turn.Fields.Only(present...), summary.Fields.Only(present...))

		forced := f.parse(t, f.file(t, "unusual.json"))
		free := f.sent(t, forced, wire.Outgoing{Messages: forced.Messages[:1], Summary: true})
		_, dropped = f.Controls(forced)
		constraints := 2
		if f.isOllama() { // it has a format, but no tool choice
			constraints = 1
		} else {
			equal(t, "calls forbidden", true, f.sent(t, r, wire.Outgoing{NoCalls: true}).Constrained)
		}
		equal(t, "constrained before, after; streamed; dropped", []any{true, false, true, constraints}, []any{forced.Constrained, free.Constrained, free.Stream, len(dropped)})

		equal(t, "thinking", false, f.sent(t, r, wire.Outgoing{NoThinking: true, SelfHosted: true}).Thinking)
		toolless := f.parse(t, wire.Members(f.body()).With("tools", "[]").String())
		equal(t, "fields without tools", []string{}, f.sent(t, toolless, wire.Outgoing{Summary: true, NoCalls: true}).Fields.Has("tools", "tool_choice"))
	})
}

func TestRespell(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		r := f.parse(t, f.file(t, "loop.json"))
		for i, m := range r.Messages {
			for _, images := range []int{m.Images, 0} {
				short := m.Content
				short.Text, short.Images, short.Calls = "cut", images, slices.Clone(m.Calls)
				if len(short.Calls) > 0 {
					short.Calls[0].Arguments = `{"path":"…"}`
				}
				messages := slices.Clone(r.Messages)
				messages[i] = f.Respell(m, short)
				equal(t, "excerpt", short, messages[i].Content)
				equal(t, "as sent", contents(messages), contents(f.sent(t, r, wire.Outgoing{Messages: messages}).Messages))
				equal(t, "unknown field kept", strings.Contains(m.Raw, "x_kept"), strings.Contains(messages[i].Raw, "x_kept"))
			}
		}
	})
}

func TestPartsAreCounted(t *testing.T) {
	prose, blob := strings.Repeat("some words ", 2000), strings.Repeat("QUJD", 100_000)
	eachDialect(t, func(t *testing.T, f fixture) {
		for part, want := range map[string]int{
			`{"type":"hologram","notes":["` + prose + `"]}`:                     tokens.Estimate(prose),
			`{"type":"hologram","data":"` + blob + `"}`:                         tokens.PerImage,
			`{"type":"image","source":{"type":"base64","data":"` + blob + `"}}`: tokens.PerImage,
		} {
			m := f.parse(t, f.body(`{"role":"user","content":[`+part+`]}`)).Messages[0]
			if m.Text != "" || m.Tokens < want || m.Tokens > want+50 {
				t.Errorf("%.40s: %d tokens and %d bytes of text, want about %d and none", part, m.Tokens, len(m.Text), want)
			}
		}
	})
}

func TestCitableSourcesAreTextThatCanBeExcerpted(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, part := range []string{
			`{"type":"document","title":"Notes","context":"a.md","source":{"type":"text","data":"Long."}}`,
			`{"type":"document","title":"Notes","context":"a.md","source":{"type":"content","content":[{"type":"text","text":"Long."}]}}`,
			`{"type":"search_result","title":"Notes","source":"a.md","content":[{"type":"text","text":"Long."}]}`,
		} {
			m := f.parse(t, f.body(`{"role":"user","content":[`+part+`]}`)).Messages[0]
			equal(t, "content", conversation.Content{Role: conversation.User, Text: "Notes\na.md\nLong."}, m.Content)
			equal(t, "excerpt", ours("cut").Content, f.Respell(m, ours("cut").Content).Content)
		}
	})
}

func TestBrokenTextPassesThrough(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		const broken = "a\xff\xc3 " + `\ud83d b \udc00`
		r := f.parse(t, f.body(`{"role":"user","content":"`+broken+`"}`))
		equal(t, "text", "a\ufffd\ufffd \ufffd b \ufffd", r.Messages[0].Text)
		if body := f.Encode(r, wire.Outgoing{Messages: append(r.Messages, ours("A")), Summary: true}); !strings.Contains(body.String(), broken) {
			t.Errorf("changed: %q", body)
		}
	})
}

func TestBadRequests(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		const good = `{"role":"user","content":"secret"}`
		nested := func(depth int) string { // the body, its list and the message are three levels
			return f.body(`{"role":"user","content":"secret","x":` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + "}")
		}
		memo := new(wire.Memo)
		if _, err := f.Parse(nested(wire.MaxDepth), memo); err != nil {
			t.Errorf("the deepest nesting: %v", err)
		}
		if _, err := f.Parse(`{"model":"m"}`, memo); (err == nil) != f.isOllama() { // there it loads the model
			t.Errorf("no messages: %v", err)
		}
		for body, want := range map[string]string{
			"":                         "malformed JSON",
			`["secret"]`:               "not a JSON object",
			`{"messages":7,"input":7}`: f.list + `" must be`,
			f.body(good)[:50]:          "malformed JSON at byte",
			f.body(good) + "secret":    "malformed JSON at byte",
			f.body(good, `"secret"`):   f.list + "[1]",
			f.body(`[` + good + `]`):   f.list + "[0]",
			f.body(`{"x":"secret"}`):   f.list + "[0]",
			nested(wire.MaxDepth + 1):  "more than 256 levels",
			f.body(`{"role":"user","content":"secret\x"}`):      "malformed JSON at byte",
			f.body(`{"role":"user","content":[secret}]`):        "malformed JSON at byte",
			`{"tools":{"secret":1},` + f.body()[1:]:             `"tools" must be`,
			`{"temperature":secret,` + f.body()[1:]:             "malformed JSON at byte",
			fmt.Sprintf(`{%q:[secret],`, f.list) + f.body()[1:]: "malformed JSON at byte",
		} {
			if _, err := f.Parse(body, memo); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%.60s: got %v, want %q and no quote", body, err, want)
			}
		}
	})
}

func TestParseKeepsMessagesButNotTheBody(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, text := range []string{f.file(t, "loop.json"), `{"tools":null,"system":null,"messages":[],"input":"Hello."}`} {
			memo := new(wire.Memo)
			data := []byte(strings.Repeat(" ", 4096) + text) // large enough to be on the heap
			body := weak.Make(&data[0])
			first, err := f.Parse(unsafe.String(&data[0], len(data)), memo)
			if runtime.GC(); err != nil || body.Value() != nil {
				t.Fatalf("the body is still alive, or: %v", err)
			}
			second, _ := f.Parse(text, memo)
			if !slices.Equal(first.Messages, second.Messages) || !slices.Equal(first.System, second.System) || first.Tools != second.Tools {
				t.Error("the second request was read anew")
			}
			runtime.KeepAlive(first)
		}
	})
}
