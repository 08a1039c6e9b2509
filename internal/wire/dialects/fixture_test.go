package dialects_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// A fixture is a dialect with the other ends of its wire.
type fixture struct {
	wire.Dialect
	// list is the request's field for messages, and overflow an in-stream error.
	list, overflow string
	server         server
	client         client
}

func fixtureFor(d wire.Dialect) fixture {
	f := map[string]fixture{
		"chat": {
			list: "messages", server: chatServer, client: client{chatStream, chatWhole},
			overflow: `data: {"error":{"code":400,"message":"prompt is too long"}}` + "\n\n",
		},
		"messages": {
			list: "messages", server: messagesServer, client: client{messagesStream, messagesWhole},
			overflow: named("error", object{"error": object{"type": "invalid_request_error", "message": "prompt is too long"}}),
		},
		"responses": {
			list: "input", server: responsesServer, client: client{responsesStream, responsesWhole},
			overflow: named("response.failed", object{"response": object{"error": object{"message": "prompt is too long"}}}),
		},
		"ollama": {
			list: "messages", server: ollamaServer, client: client{ollamaStream, ollamaWhole},
			overflow: `{"error":"prompt is too long"}` + "\n",
		},
	}[d.Name()]
	f.Dialect = d
	return f
}

func eachDialect(t *testing.T, test func(*testing.T, fixture)) {
	for _, d := range dialects.All() {
		t.Run(d.Name(), func(t *testing.T) { test(t, fixtureFor(d)) })
	}
}

var ourTools = []wire.Tool{{Name: "session_search", Description: "Search.", Parameters: `{"type":"object"}`}}

// keepAlive is what a server may send to break a silence.
func (f fixture) keepAlive() string {
	if f.isOllama() {
		return "\n"
	}
	return ": keep-alive\n\n"
}

// body returns a request with the given elements as its messages.
func (f fixture) body(elements ...string) string {
	return `{"model":"m","store":false,"` + f.list + `":` + wire.Array(elements...) + "}"
}

func (f fixture) file(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", f.Name(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (f fixture) parse(t testing.TB, body string) *wire.Request {
	t.Helper()
	r, err := f.Parse(body, new(wire.Memo))
	if err != nil {
		t.Fatalf("Parse: %v\n%s", err, body)
	}
	return r
}

// sent returns the request that a server would receive.
func (f fixture) sent(t testing.TB, r *wire.Request, out wire.Outgoing) *wire.Request {
	t.Helper()
	return f.parse(t, f.Encode(r, out).String())
}

// An exchange is one answer in the making.
type exchange struct {
	wire.Answer
	fixture fixture
	stream  bool
	sent    strings.Builder
}

func (f fixture) exchange(t testing.TB, stream bool) *exchange {
	fields := wire.Members(f.body()).With("stream", wire.Marshal(stream)).With("stream_options", `{"include_usage":true}`)
	return &exchange{Answer: f.NewAnswer(f.parse(t, fields.String()), ourTools), fixture: f, stream: stream}
}

func (e *exchange) send(s string) { e.sent.WriteString(s) }

func (e *exchange) read(contentType, body string) (wire.Round, error) {
	return wire.ReadRound(&http.Response{Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body))}, e, wire.Limit{}, e.send)
}

func (e *exchange) readFrames(frames ...string) (wire.Round, error) {
	return e.read(e.fixture.StreamType(), strings.Join(frames, ""))
}

// finish ends the answer, checks that the client will send back the echo, and
// returns what it will send.
func (e *exchange) finish(t *testing.T) (conversation.Content, received) {
	t.Helper()
	echo := e.Echo()
	e.send(e.Finish())
	var a received
	if e.stream {
		a = e.fixture.client.stream(t, e.fixture.frames(t, e.sent.String()))
	} else if err := wire.Check(e.sent.String()); err != nil {
		t.Fatalf("%v:\n%s", err, &e.sent)
	} else {
		a = e.fixture.client.whole(wire.Members(e.sent.String()))
	}
	if strings.Contains(e.sent.String(), ourTools[0].Name) {
		t.Errorf("the client saw our tool:\n%s", &e.sent)
	}
	resent := e.fixture.parse(t, e.fixture.body(a.resent...)).Messages
	if len(resent) == 0 && (wire.Round{Message: echo}).Empty() {
		return echo.Content, a
	}
	if len(resent) != 1 || resent[0].Hash != echo.Hash {
		t.Fatalf("the client resends\n%s\nbut the echo is\n%s", a.resent, echo.Raw)
	}
	return resent[0].Content, a
}

func contents(messages []*conversation.Message) []conversation.Content {
	list := make([]conversation.Content, len(messages))
	for i, m := range messages {
		list[i] = m.Content
	}
	return list
}

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func decoded(t *testing.T, raw string) (v any) {
	t.Helper()
	if err := json.Unmarshal([]byte(raw), &v); err != nil {
		t.Fatalf("%v:\n%s", err, raw)
	}
	return v
}
