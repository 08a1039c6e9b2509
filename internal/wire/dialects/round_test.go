package dialects_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

func TestNoReplyDiffersFromAnEmptyOne(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		frames, body := f.server(reply{id: "a"})
		const done = "data: [DONE]\n\n"
		endMarker := map[string]string{"chat": done, "messages": named("message_stop", nil) + done, "responses": done}[f.Name()]
		for _, tc := range []struct {
			name, contentType, body string
			complete                bool
		}{
			{"no body", "application/json", "", false},
			{"only padding", "application/json", "\n \n", false},
			{"no frames", f.StreamType(), "", false},
			{"only comments", f.StreamType(), f.keepAlive(), false},
			{"only an opening", f.StreamType(), frames[0], false},
			{"only an end marker", f.StreamType(), endMarker, false},
			{"empty and whole", "application/json", body, true},
			{"empty and streamed", f.StreamType(), strings.Join(frames, ""), true},
		} {
			for _, stream := range []bool{true, false} {
				round, err := f.exchange(t, stream).read(tc.contentType, tc.body)
				if err != nil || !round.Empty() || round.Complete != tc.complete {
					t.Errorf("%s: complete %t, %v", tc.name, round.Complete, err)
				}
			}
		}
	})
}

// endless repeats its text, and counts the bytes that were read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func (e *exchange) readFrom(contentType string, limit wire.Limit, body ...io.Reader) (wire.Round, error) {
	resp := &http.Response{Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(io.MultiReader(body...))}
	return wire.ReadRound(resp, e, limit, func(string) {})
}

// around cuts r's stream around the first frame that has the word.
func (f fixture) around(r reply, word string) (before, frame, after string) {
	frames, _ := f.server(r)
	i := slices.IndexFunc(frames, func(frame string) bool { return strings.Contains(frame, word) })
	return strings.Join(frames[:i], ""), frames[i], strings.Join(frames[i+1:], "")
}

func TestReadingStopsSoonAfterTheTokenLimit(t *testing.T) {
	const limit = 500
	eachDialect(t, func(t *testing.T, f fixture) {
		for name, tc := range map[string]struct {
			reply reply
			word  string
		}{
			"text":      {reply{text: " word word"}, " word"},
			"reasoning": {reply{thought: " word word"}, " word"},
			"arguments": {reply{calls: calls{{ID: "c", Name: "read", Arguments: `"rd"`}}}, `d\"`},
		} {
			if name == "arguments" && f.isOllama() {
				continue // they do not come in pieces
			}
			before, frame, _ := f.around(tc.reply, tc.word)
			deltas := &endless{text: strings.Replace(frame, tc.word, " word", 1)}
			round, err := f.exchange(t, true).readFrom(f.StreamType(), wire.Limit{Tokens: limit}, strings.NewReader(before), deltas)
			words := deltas.read / len(deltas.text)
			if err != nil || !round.Capped || !round.Complete || words < limit || words > 3*limit {
				t.Errorf("%s: stopped after %d words: capped %t, complete %t, %v", name, words, round.Capped, round.Complete, err)
			}
		}
		_, body := f.server(reply{text: strings.Repeat(" word", 3*limit)})
		if round, err := f.exchange(t, false).readFrom("application/json", wire.Limit{Tokens: limit}, strings.NewReader(body)); err != nil || !round.Capped {
			t.Errorf("whole: capped %t, %v", round.Capped, err)
		}
	})
}

func TestOnlyOutputCountsTowardsTheTokenLimit(t *testing.T) {
	const limit = 500
	eachDialect(t, func(t *testing.T, f fixture) {
		before, frame, after := f.around(reply{text: "@@"}, "@")
		var stream strings.Builder
		for _, letter := range strings.Repeat(" word", limit) {
			stream.WriteString(strings.Replace(frame, "@", string(letter), 1) + f.keepAlive())
		}
		round, err := f.exchange(t, true).readFrom(f.StreamType(), wire.Limit{Tokens: limit}, strings.NewReader(before+stream.String()+after))
		if err != nil || round.Capped {
			t.Errorf("capped %t, %v", round.Capped, err)
		}
	})
}

func TestAReplyOf128kTokensPasses(t *testing.T) {
	const words, frameBytes = 128 << 10, 400
	f := fixtureFor(chat.Dialect{})
	before, frame, after := f.around(reply{text: " word word"}, " word")
	frame = ":" + strings.Repeat(" ", frameBytes-len(frame)-2) + "\n" + frame
	deltas := io.LimitReader(&endless{text: frame}, words*frameBytes)
	round, err := f.exchange(t, true).readFrom(f.StreamType(), wire.Limit{}, strings.NewReader(before), deltas, strings.NewReader(after))
	if got := strings.Count(round.Text, "word"); err != nil || round.Capped || got != words+1 {
		t.Errorf("%d words, capped %t, %v", got, round.Capped, err)
	}
}

func TestAnEndlessReplyIsTooLarge(t *testing.T) {
	check := func(t *testing.T, f fixture, contentType, before, repeated string, most int) {
		t.Helper()
		rest := &endless{text: repeated}
		_, err := f.exchange(t, true).readFrom(contentType, wire.Limit{}, strings.NewReader(before), rest)
		if !errors.Is(err, wire.ErrReplyTooLarge) || !strings.Contains(err.Error(), "64 MB") || rest.read > most {
			t.Errorf("%.20q: after %d bytes: %v", repeated, rest.read, err)
		}
	}
	long := strings.Repeat("word ", 1<<10)
	eachDialect(t, func(t *testing.T, f fixture) {
		before, frame, _ := f.around(reply{text: long + long}, long)
		check(t, f, f.StreamType(), before, frame, 20<<20)
	})
	f := fixtureFor(chat.Dialect{})
	check(t, f, "application/json", "", long, 17<<20)
	check(t, f, f.StreamType(), "", "data: "+long+"\n", 17<<20)
	for _, repeated := range []string{long, ": " + long + "\n\n"} {
		check(t, f, f.StreamType(), "", repeated, wire.MaxBody+1)
	}
}

func TestFramesAreNotHeldBackWithoutLimit(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		if f.Name() == "messages" || f.isOllama() {
			return // they hold no frames
		}
		before, frame, _ := f.around(reply{text: "@@"}, "@")
		silent := strings.Replace(frame, `"@"`, `"","padding":"`+strings.Repeat(" ", 1<<10)+`"`, 1)
		e := f.exchange(t, true)
		if _, err := e.readFrames(before, strings.Repeat(silent, 2*wire.MaxHeld/len(silent))); err != nil || e.sent.Len() < wire.MaxHeld {
			t.Errorf("%d bytes were sent: %v", e.sent.Len(), err)
		}
	})
}
