package translate

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/messages"
	"github.com/handoff/handoff/internal/wire/ollama"
	"github.com/handoff/handoff/internal/wire/responses"
)

var translated = []wire.Dialect{messages.Dialect{}, responses.Dialect{}, ollama.Dialect{}}

// hear reads a Chat server's stream as a client of dialect d does.
func hear(d wire.Dialect, stream string) (wire.Round, error) {
	header := http.Header{"Content-Type": {wire.EventStream}}
	resp := &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(stream))}
	if bridge := Between(d.Name(), chat.Name); bridge != nil {
		bridge.Reply(resp)
	}
	defer resp.Body.Close()
	return wire.ReadRound(resp, d.NewAnswer(d.Blank("m"), nil), wire.Limit{}, func(string) {})
}

func streamOf(finish string, deltas ...string) string {
	var out strings.Builder
	for _, delta := range deltas {
		out.WriteString(wire.FrameText("", `{"choices":[{"delta":`+delta+"}]}"))
	}
	return out.String() + wire.FrameText("", `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`) + wire.FrameText("", "[DONE]")
}

// callPiece returns a delta with a piece of a call, which has the given members.
func callPiece(members, name, arguments string) string {
	return fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, members, name, arguments)
}

func TestCallsAreToldApartHoweverTheyAreLabelled(t *testing.T) {
	const a, b = `"index":0,"id":"a",`, `"index":0,"id":"b",`
	for name, tt := range map[string]struct {
		pieces []string
		want   string
	}{
		"no ids or indexes":      {[]string{callPiece("", "f", `{"n":1}`), callPiece("", "f", `{"n":2}`), callPiece("", "g", `{}`)}, `f{"n":1} f{"n":2} g{}`},
		"one index":              {[]string{callPiece(a, "f", `{"n"`), callPiece(b, "f", `{}`), callPiece(a, "", `:1}`)}, `f{"n":1} f{}`},
		"one id":                 {[]string{callPiece(a, "f", `{}`), callPiece(`"index":1,"id":"a",`, "g", `{}`)}, `f{} g{}`},
		"a late id":              {[]string{callPiece(`"index":0,`, "f", ""), callPiece(a, "", `{"n":1}`)}, `f{"n":1}`},
		"a new id on each piece": {[]string{callPiece(a, "f", `{"n"`), callPiece(b, "", `:1}`)}, `f{"n":1}`},
		"an index at first only": {[]string{callPiece(a, "f", `{"n"`), callPiece("", "", `:1}`)}, `f{"n":1}`},
		"the name on each piece": {[]string{callPiece("", "f", `{"n":`), callPiece("", "f", `{}}`), callPiece("", "f", "")}, `f{"n":{}}`},
	} {
		for _, d := range append(translated, chat.Dialect{}) {
			round, err := hear(d, streamOf("stop", tt.pieces...))
			var got []string
			for _, call := range round.Calls {
				got = append(got, call.Name+call.Arguments)
			}
			if err != nil || strings.Join(got, " ") != tt.want {
				t.Errorf("%s, in %s: %s, %v", name, d.Name(), got, err)
			}
		}
	}
}

func TestEveryClientHearsTheSameReply(t *testing.T) {
	const thought = `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"so."}]}]}` // as Mistral spells it
	stream := streamOf("model_length", `{"reasoning_content":"","reasoning":"Hm, "}`, thought, `{"content":[{"type":"text","text":"Yes"}]}`)
	for _, d := range translated {
		round, err := hear(d, stream)
		if err != nil || round.Reasoning != "Hm, so." || round.Text != "Yes" || !round.Capped {
			t.Errorf("%s: %s, capped %v, %v", d.Name(), round.Raw, round.Capped, err)
		}
	}
}

func TestAFailedReplyIsNotPassedOffAsFinished(t *testing.T) {
	for _, d := range translated {
		for want, stream := range map[string]string{
			"error":                        streamOf("error", `{"content":"Half"}`),
			"abort":                        streamOf("abort", `{"content":"Half"}`),
			"insufficient_system_resource": streamOf("insufficient_system_resource"),
			"Overloaded":                   wire.FrameText("", `{"choices":[{"error":{"message":"Overloaded"},"finish_reason":"error"}]}`),
		} {
			_, err := hear(d, stream)
			if failure, ok := errors.AsType[*wire.StreamError](err); !ok || !strings.Contains(failure.Body, want) {
				t.Errorf("%s: %v, want an error that says %s", d.Name(), err, want)
			}
		}
	}
}

func TestOllamasCachedTokensAreReported(t *testing.T) {
	const reply = `{"message":{"content":"OK"},"done":true,"prompt_eval_count":30,"prompt_eval_cached_count":20}`
	body, err := io.ReadAll(ollamaReply(t, Between(chat.Name, ollama.Name), http.StatusOK, "application/json", strings.NewReader(reply)))
	if err != nil || !strings.Contains(string(body), `"cached_tokens":20`) {
		t.Errorf("%s, %v", body, err)
	}
}

func TestAnErrorInPlaceOfAWholeReplyGetsAStatus(t *testing.T) {
	for body, want := range map[string]int{
		`{"error":{"message":"Slow down.","code":429}}`: http.StatusTooManyRequests,
		`{"error":{"message":"It broke.","code":7}}`:    http.StatusBadGateway,
	} {
		for _, d := range translated {
			resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
			Between(d.Name(), chat.Name).Reply(resp)
			if resp.Body.Close(); resp.StatusCode != want {
				t.Errorf("%s: status %d for %s", d.Name(), resp.StatusCode, body)
			}
		}
	}
}
