package dialects_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/messages"
	"github.com/handoff/handoff/internal/wire/ollama"
	"github.com/handoff/handoff/internal/wire/responses"
)

func FuzzParseChat(f *testing.F)       { fuzzParse(f, fixtureFor(chat.Dialect{})) }
func FuzzParseMessages(f *testing.F)   { fuzzParse(f, fixtureFor(messages.Dialect{})) }
func FuzzParseResponses(f *testing.F)  { fuzzParse(f, fixtureFor(responses.Dialect{})) }
func FuzzParseOllama(f *testing.F)     { fuzzParse(f, fixtureFor(ollama.Dialect{})) }
func FuzzAnswerOllama(f *testing.F)    { fuzzAnswer(f, fixtureFor(ollama.Dialect{})) }
func FuzzAnswerChat(f *testing.F)      { fuzzAnswer(f, fixtureFor(chat.Dialect{})) }
func FuzzAnswerMessages(f *testing.F)  { fuzzAnswer(f, fixtureFor(messages.Dialect{})) }
func FuzzAnswerResponses(f *testing.F) { fuzzAnswer(f, fixtureFor(responses.Dialect{})) }

func mustBeJSON(t *testing.T, raw string) {
	t.Helper()
	if err := wire.Check(raw); err != nil {
		t.Fatalf("%v: %s", err, raw)
	}
}

// Whatever parses is JSON, keeps its meaning when sent on, and can be shortened.
func fuzzParse(f *testing.F, d fixture) {
	f.Add(d.file(f, "loop.json"))
	f.Add(d.file(f, "unusual.json"))
	f.Add(d.body(`{"role":"user","content":"\ud800"}`, `{"role":"assistant","content":[]}`))
	f.Fuzz(func(t *testing.T, body string) {
		r, err := d.Parse(body, new(wire.Memo))
		if err != nil {
			return
		}
		mustBeJSON(t, body)
		again := d.sent(t, r, wire.Outgoing{Messages: r.Messages})
		equal(t, "messages", contents(r.Messages), contents(again.Messages))
		equal(t, "envelope", true, d.parse(t, d.Envelope(r)).SameEnvelope(r))
		out := []*conversation.Message{ours("handoff")}
		for _, m := range r.Messages {
			short := conversation.Content{Role: m.Role, CallID: m.CallID, Text: "cut", Calls: slices.Clone(m.Calls)}
			for i := range short.Calls {
				short.Calls[i].Arguments = "cut"
			}
			out = append(out, d.Respell(m, short), m, ours("note"))
		}
		for _, selfHosted := range []bool{false, true} {
			d.sent(t, r, wire.Outgoing{Messages: out, Carried: len(out) / 2, Tools: ourTools, OutputCap: 1500, Summary: true, SelfHosted: selfHosted, NoThinking: selfHosted})
		}
	})
}

// Whatever a server sends, the client gets JSON and the store gets a message it can read.
func fuzzAnswer(f *testing.F, d fixture) {
	for _, name := range transcripts(f, d) {
		given, _, _ := strings.Cut(d.file(f, name), expectedMark)
		f.Add(given, true)
	}
	frames, body := d.server(reply{id: "a", thought: "Hm.", text: "Hi.", calls: calls{lookup, read}})
	f.Add(body+roundMark+strings.Join(frames, ""), false)
	f.Add(d.overflow+roundMark+body, true)
	f.Add(`{"output":[{}],"content":[7],"choices":[{}]}`+roundMark+named("response.output_item.added", nil), true)
	f.Fuzz(func(t *testing.T, rounds string, stream bool) {
		e := d.exchange(t, stream)
		readable := func(m *conversation.Message) {
			if again, err := d.Read(m.Raw); err != nil || again.Hash != m.Hash {
				t.Fatalf("%v: %s", err, m.Raw)
			}
		}
		for reply := range strings.SplitSeq(rounds, roundMark) {
			contentType := d.StreamType()
			if wire.Members(reply) != nil || strings.HasPrefix(reply, "{") && !d.isOllama() {
				contentType = "application/json"
			}
			round, _ := e.read(contentType, reply)
			readable(round.Message)
			e.send(e.Heartbeat())
		}
		readable(e.Echo())
		if e.send(e.Finish()); !stream {
			mustBeJSON(t, e.sent.String())
			return
		}
		for _, frame := range d.frames(t, e.sent.String()+e.Fail(rounds)) {
			if frame.Data != "" && frame.Data != "[DONE]" {
				mustBeJSON(t, frame.Data)
			}
		}
	})
}
