package responses_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/responses"
)

var dialect responses.Dialect

const (
	user      = `{"role":"user","content":"Hi."}`
	reply     = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hello."}]}`
	reasoning = `{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"c2ln"}`
	unknown   = `{"type":"hologram"}`
)

func parse(t *testing.T, fields string) *wire.Request {
	t.Helper()
	r, err := dialect.Parse("{"+fields+"}", nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func input(items ...string) string { return `"input":` + wire.Array(items...) }

func TestOpaque(t *testing.T) {
	for fields, want := range map[string]bool{
		`"previous_response_id":"r"`:                                 true,
		`"conversation":{"id":"c"},"input":"Hi."`:                    true,
		`"background":true,"input":"Hi."`:                            true,
		`"prompt":{"id":"p"}`:                                        true,
		input(`{"type":"item_reference","id":"i"}`):                  true,
		input(reply, `{"id":"i"}`):                                   true,
		input(`{"type":"compaction","encrypted_content":"x"}`, user): true,
		input(user, `{"type":"compaction_trigger"}`):                 true,
		`"previous_response_id":null,"background":false,"input":""`:  false,
		input(user, unknown):                                         false,
	} {
		r := parse(t, fields)
		if body := dialect.Encode(r, wire.Outgoing{Messages: r.Messages}).String(); r.Opaque != want || body != "{"+fields+"}" {
			t.Errorf("%s: opaque is %v, and it is sent as %s", fields, r.Opaque, body)
		}
	}
}

func TestEvents(t *testing.T) {
	r := parse(t, `"instructions":"One.",`+input(`{"role":"developer","content":"Two."}`, user,
		reasoning, `{"type":"web_search_call","id":"w"}`, unknown, reply,
		`{"type":"tool_search_call","execution":"server","call_id":null}`, `{"type":"tool_search_output","execution":"server","call_id":null}`,
		`{"type":"custom_tool_call","call_id":"a","name":"patch","input":"text"}`, `{"type":"local_shell_call","call_id":"b","action":{"command":["ls"]}}`,
		`{"type":"custom_tool_call_output","call_id":"a","output":"ok"}`, `{"type":"local_shell_call_output","id":"b","output":"a.go"}`))
	var got []conversation.Content
	for _, m := range append(r.System, r.Messages...) {
		got = append(got, m.Content)
	}
	want := []conversation.Content{
		{Role: conversation.System, Text: "One."},
		{Role: conversation.System, Text: "Two."},
		{Role: conversation.User, Text: "Hi."},
		{Role: conversation.Assistant, Text: "Hello.", Reasoning: "Hm.", Calls: []conversation.Call{
			{ID: "a", Name: "patch", Arguments: "text"}, {ID: "b", Name: "local_shell", Arguments: `{"command":["ls"]}`},
		}},
		{Role: conversation.Tool, CallID: "a", Text: "ok"},
		{Role: conversation.Tool, CallID: "b", Text: "a.go"},
	}
	if diff := cmp.Diff(want, got); diff != "" || len(r.System) != 2 {
		t.Errorf("%d are system text (-want +got):\n%s", len(r.System), diff)
	}
}

func TestAnUnknownItemDoesNotSplitAConversation(t *testing.T) {
	var transcript []*conversation.Event
	for _, m := range append(parse(t, input(user, unknown)).Messages, parse(t, input(reply)).Messages...) {
		transcript = append(transcript, conversation.NewEvent(conversation.KindMessage, m))
	}
	if a := conversation.Align(transcript, parse(t, input(user, unknown, reply, user)).Messages); len(a.Displaced) != 0 || len(a.New) != 1 {
		t.Errorf("%d events are displaced and %d new", len(a.Displaced), len(a.New))
	}
}

func TestEncode(t *testing.T) {
	ours := conversation.Plain(conversation.Content{Role: conversation.User, Text: "Ours."})
	const screenshot = `{"type":"computer_call_output","call_id":"a","output":{"type":"computer_screenshot"}}`
	const stateless, tool = `"input":[],"store":false,"reasoning":{"effort":"low"}`, `{"type":"function","name":"f","description":"","parameters":{},"strict":false}`
	for _, tc := range []struct {
		fields string
		add    *conversation.Message
		out    wire.Outgoing
		want   string
	}{
		{`"input":"Hi."`, ours, wire.Outgoing{}, input(`{"role":"user","content":"Hi.\n\nOurs."}`)},
		{input(screenshot), ours, wire.Outgoing{}, input(screenshot, `{"type":"message","role":"user","content":"Ours."}`)},
		{input(reasoning, reply), nil, wire.Outgoing{Carried: 1, Turn: true}, input(reasoning, reply)},
		{input(user, reply, reasoning, user, reasoning), nil, wire.Outgoing{Turn: true}, input(user, reply, user)},
		{input(user, reasoning), nil, wire.Outgoing{}, input(user, reasoning)},
		{input(), nil, wire.Outgoing{OutputCap: 3}, input() + `,"max_output_tokens":16`},
		{
			stateless, nil,
			wire.Outgoing{Turn: true, Tools: []wire.Tool{{Name: "f", Parameters: "{}"}}},
			stateless + `,"tools":[` + tool + `],"include":["reasoning.encrypted_content"]`,
		},
	} {
		r := parse(t, tc.fields)
		if tc.out.Messages = r.Messages; tc.add != nil {
			tc.out.Messages = append(tc.out.Messages, tc.add)
		}
		if got := dialect.Encode(r, tc.out).String(); got != "{"+tc.want+"}" {
			t.Errorf("got  %s\nwant {%s}", got, tc.want)
		}
	}
}

func TestRespellTrimsOnlyPlainReasoning(t *testing.T) {
	for item, want := range map[string]string{reasoning: "Hm.", `{"type":"reasoning","content":[{"type":"reasoning_text","text":"Hm."}]}`: ""} {
		got := dialect.Respell(parse(t, input(item, reply)).Messages[0], conversation.Content{Role: conversation.Assistant, Text: "cut"})
		if got.Reasoning != want || got.Text != "cut" || len(wire.Elements(got.Raw)) != 2 {
			t.Errorf("got %s", got.Raw)
		}
	}
}

func TestShellOutputIsTextThatCanBeExcerpted(t *testing.T) {
	const form = `{"type":"shell_call_output","call_id":"a","output":[{"stdout":%q,"stderr":%q,"outcome":{"type":"exit","exit_code":1}},` +
		`{"stdout":%q,"stderr":"","outcome":{"type":"timeout"}}]}`
	m := parse(t, input(fmt.Sprintf(form, "one", "two", "three"))).Messages[0]
	short := dialect.Respell(m, conversation.Content{Role: conversation.Tool, CallID: "a", Text: "cut"})
	if m.Text != "one\ntwo\nthree" || short.Raw != fmt.Sprintf(form, "cut", "", "") {
		t.Errorf("read %q, and shortened it to %s", m.Text, short.Raw)
	}
}

func TestAReplyThatReachesTheCapIsCappedWhateverItsStatus(t *testing.T) {
	for _, tc := range []struct {
		requested, echoed string
		want              bool
	}{{"100", "null", true}, {"101", "null", false}, {"99", "null", false}, {"null", "null", false}, {"4096", "100", true}} {
		answer := dialect.NewAnswer(parse(t, `"input":[],"max_output_tokens":`+tc.requested), nil)
		_, err := answer.Whole(fmt.Sprintf(`{"status":"completed","max_output_tokens":%s,"output":[%s],"usage":{"output_tokens":100}}`, tc.echoed, reply))
		if got := answer.End().Capped; got != tc.want || err != nil {
			t.Errorf("%+v: got %v, %v", tc, got, err)
		}
	}
}

func TestAStoredResponseEndsUnderTheServersID(t *testing.T) {
	answer := dialect.NewAnswer(parse(t, `"input":[],"stream":true`), nil)
	answer.Heartbeat()
	if _, err := answer.Whole(`{"id":"resp_stored","output":[` + reply + "]}"); err != nil {
		t.Fatal(err)
	}
	if end := answer.Finish(); !strings.Contains(end, `"id":"resp_stored"`) {
		t.Errorf("got %s", end)
	}
}
