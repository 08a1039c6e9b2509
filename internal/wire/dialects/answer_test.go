package dialects_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

type calls = []conversation.Call

var (
	lookup = conversation.Call{ID: "call_1", Name: "session_search", Arguments: `{"query":"port"}`}
	read   = conversation.Call{ID: "call_2", Name: "read", Arguments: `{"path":"a.go"}`}
	list   = conversation.Call{ID: "call_3", Name: "list", Arguments: `{}`}
)

var answers = []struct {
	name   string
	rounds []reply
	text   string
	calls  calls
}{
	{"text", []reply{{text: "Hello there."}}, "Hello there.", nil},
	{"nothing", []reply{{}}, "", nil},
	{"capped", []reply{{text: "It was a", capped: true}}, "It was a", nil},
	{"calls", []reply{{thought: "Hm.", text: "On it.", calls: calls{read, list}}}, "On it.", calls{read, list}},
	{"silent hidden round", []reply{{calls: calls{lookup}}, {text: "8080."}}, "8080.", nil},
	{
		"hidden rounds that speak",
		[]reply{{thought: "Where?", text: "Looking. ", calls: calls{lookup}}, {thought: "Again.", calls: calls{lookup}}, {thought: "Ah.", text: "8080.", calls: calls{read}}},
		"Looking. 8080.",
		calls{read},
	},
	{"nothing after a hidden round", []reply{{text: "Looking.", calls: calls{lookup}}, {}}, "Looking.", nil},
	{"mixed, ours first", []reply{{calls: calls{lookup, read, list}}}, "", calls{read, list}},
	{"mixed, ours between", []reply{{text: "Both.", calls: calls{read, lookup, list}}}, "Both.", calls{read, list}},
	{"only hidden calls at the end", []reply{{text: "One.", calls: calls{lookup}}, {calls: calls{lookup}}}, "One.", nil},
	{"only a hidden call", []reply{{calls: calls{lookup}}}, "", nil},
}

// Each way of carrying a round must give the client the same answer.
var carriers = []struct {
	name             string
	stream, upstream bool
	beatEvery        int
}{
	{"streamed", true, true, 0},
	{"a heartbeat before each frame", true, true, 1},
	{"a heartbeat now and then", true, true, 4},
	{"whole", false, false, 0},
	{"whole for a client that streams", true, false, 0},
	{"streamed for a client that does not", false, true, 1},
}

func TestAnswers(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, tc := range answers {
			for _, via := range carriers {
				t.Run(tc.name+"/"+via.name, func(t *testing.T) {
					e := f.exchange(t, via.stream)
					var usage compact.Usage
					for i, r := range tc.rounds {
						usage = compact.Usage{Prompt: 1000 + i, Cached: 900 - i, Output: 7}
						r.id, r.usage = fmt.Sprint("round", i), usage
						round := e.play(t, r, via.upstream, via.beatEvery)
						equal(t, "round", f.asRead(conversation.Content{Role: conversation.Assistant, Text: r.text, Reasoning: r.thought, Calls: r.calls})[0], round.Content)
						equal(t, "ending", []any{usage, true, r.capped}, []any{round.Usage, round.Complete, round.Capped})
						replayed := f.sent(t, f.Blank("m"), wire.Outgoing{Messages: []*conversation.Message{round.Message}})
						equal(t, "replayed round", []conversation.Content{round.Content}, contents(replayed.Messages))
					}
					resent, a := e.finish(t)
					equal(t, "answer", []any{tc.text, f.asRead(conversation.Content{Calls: tc.calls})[0].Calls, usage.Prompt, tc.calls != nil}, []any{resent.Text, resent.Calls, a.prompt, a.wantsResults})
				})
			}
		}
	})
}

func (e *exchange) play(t *testing.T, r reply, streamed bool, beatEvery int) wire.Round {
	t.Helper()
	frames, body := e.fixture.server(r)
	if !streamed {
		round, err := e.read("application/json", "\n\n"+body)
		if err != nil {
			t.Fatal(err)
		}
		return round
	}
	e.Begin()
	for i, frame := range e.fixture.frames(t, strings.Join(frames, "")) {
		if beatEvery > 0 && i%beatEvery == beatEvery-1 {
			e.send(e.Heartbeat())
		}
		out, err := e.Frame(frame)
		if err != nil {
			t.Fatal(err)
		}
		e.send(out)
	}
	return e.End()
}

func TestTextStreamsLive(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		e := f.exchange(t, true)
		frames, _ := f.server(reply{id: "a", text: "firstlater"})
		round, err := e.readFrames(upTo(frames, "later")...)
		if !errors.Is(err, io.ErrUnexpectedEOF) || round.Complete || round.Text != "first" {
			t.Errorf("a broken stream gave %+v, %v", round.Content, err)
		}
		if !strings.Contains(e.sent.String(), "first") {
			t.Errorf("text was held back:\n%s", &e.sent)
		}
		if resent, _ := e.finish(t); resent.Text != "first" {
			t.Errorf("the client got %q", resent.Text)
		}
	})
}

func TestARoundThatFailsEarlyCanBeRepeated(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		opening, _ := f.server(reply{id: "lost", text: "firstlater"})
		empty, _ := f.server(reply{id: "lost"})
		hidden, _ := f.server(reply{id: "lost", calls: calls{lookup}})
		for name, frames := range map[string][]string{
			"error first":         {f.overflow},
			"error after opening": append(upTo(opening, "first"), f.keepAlive(), f.overflow),
			"error in our call":   append(upTo(hidden, "port"), f.overflow),
			"empty reply":         empty,
		} {
			t.Run(name, func(t *testing.T) {
				e := f.exchange(t, true)
				round, err := e.readFrames(frames...)
				var failed *wire.StreamError
				if name == "empty reply" {
					equal(t, "empty without error", true, err == nil && round.Empty())
				} else if !errors.As(err, &failed) || !strings.Contains(failed.Body, "too long") || strings.Contains(err.Error(), "too long") {
					t.Errorf("got %#v, want a StreamError that has the message in its body only", err)
				}
				equal(t, "sent so far", "", e.sent.String())
				e.play(t, reply{id: "again", text: "Fine."}, true, 0)
				if resent, _ := e.finish(t); resent.Text != "Fine." || strings.Contains(e.sent.String(), "lost") {
					t.Errorf("the failed round shows:\n%s", &e.sent)
				}
			})
		}
	})
}

func TestABrokenRoundIsForgottenIfNotStreamed(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		e := f.exchange(t, false)
		frames, _ := f.server(reply{id: "a", text: "firstlater"})
		if _, err := e.readFrames(upTo(frames, "later")...); err == nil {
			t.Fatal("no error")
		}
		e.play(t, reply{id: "b", text: "Fine."}, true, 0)
		resent, _ := e.finish(t)
		equal(t, "text", "Fine.", resent.Text)
	})
}

func TestSay(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, stream := range []bool{true, false} {
			for _, before := range []string{"", "Looking. "} {
				e := f.exchange(t, stream)
				if before != "" {
					e.send(e.Heartbeat())
					e.play(t, reply{id: "a", text: before, calls: calls{lookup}}, stream, 0)
				}
				e.send(e.Say("Ours.", compact.Usage{Prompt: 50, Cached: 20, Output: 2}))
				equal(t, "round", "Ours.", e.End().Text)
				resent, a := e.finish(t)
				equal(t, "answer", []any{before + "Ours.", 50}, []any{resent.Text, a.prompt})
			}
		}
	})
}

func TestHeartbeatIsOneThatClientsCount(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		want := map[string]string{"chat": `"content":""`, "messages": `{"type":"text_delta","text":""}`, "responses": "event: response.in_progress", "ollama": `"content":""`}[f.Name()]
		e := f.exchange(t, true)
		for range 2 {
			if beat := e.Heartbeat(); !strings.Contains(beat, want) {
				t.Errorf("no %s in:\n%s", want, beat)
			}
		}
	})
}

func TestFailKeepsTheServersWords(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, body := range []string{
			f.ErrorBody(400, "context_length_exceeded", "too long"),
			`{"type":"error","error":{"type":"invalid_request_error","message":"too long"}}`,
			"{\n\"error\": {\"code\":400,\"message\":\"too long\"}\n}",
			`{"object":"error","message":"too long","code":400}`,
			`{"error":"too long"}`,
			"too long\n",
		} {
			e := f.exchange(t, true)
			frames := f.frames(t, e.Heartbeat()+e.Fail(body))
			last := frames[len(frames)-1]
			event := wire.Members(last.Data)
			switch f.Name() {
			case "messages":
				require(t, last.Name == "error" && event.Object("error").Text("type") != "", "want an error event with a type", last)
			case "ollama":
				equal(t, "line", `{"error":"too long"}`, last.Data)
				continue
			case "responses":
				event = event.Object("response")
				require(t, last.Name == "response.failed" && event.Object("error").Text("code") != "", "want response.failed with a string as its code", last)
			}
			equal(t, "message", "too long", event.Object("error").Text("message"))
		}
	})
}

func TestAReplyOfAnotherKindIsAnError(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		for _, body := range []string{"<html>secret</html>", `{"ok":"secret"}`, `["secret"]`} {
			if _, err := f.exchange(t, false).read("text/html", body); err == nil || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s gave %v", body, err)
			}
		}
	})
}

func TestASurrogatePairMayStraddleDeltas(t *testing.T) {
	eachDialect(t, func(t *testing.T, f fixture) {
		frames, _ := f.server(reply{id: "a", text: "HIGHLOW_"})
		e := f.exchange(t, true)
		round, err := e.readFrames(strings.NewReplacer("HIGH", `\ud83d`, "LOW_", `\ude00`).Replace(strings.Join(frames, "")))
		equal(t, "round", []any{"😀", true}, []any{round.Text, err == nil})
	})
}
