package messages_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/messages"
)

var dialect messages.Dialect

// The tests write turns in a shorthand: a role, then a word for each block. A
// word is text, or "think", "muse:SIGNATURE", "call:ID" or "result:ID", or
// "use:ID" or "used:ID" for a server's tool. It ends in * for a cache marker, and
// in ** for one of an hour. The word _ is empty text.

func blocks(words ...string) string {
	var raws []string
	for _, word := range words {
		bare := strings.TrimRight(word, "*")
		var block string
		switch kind, id, _ := strings.Cut(bare, ":"); kind {
		case "think":
			block = `"type":"thinking","thinking":"Hm.","signature":"c2ln"`
		case "muse":
			block = fmt.Sprintf(`"type":"thinking","thinking":"Hm.","signature":%q`, id)
		case "use":
			block = fmt.Sprintf(`"type":"server_tool_use","id":%q,"name":"web_fetch","input":{}`, id)
		case "used":
			block = fmt.Sprintf(`"type":"web_fetch_tool_result","tool_use_id":%q,"content":{}`, id)
		case "call":
			block = fmt.Sprintf(`"type":"tool_use","id":%q,"name":"f","input":{}`, id)
		case "result":
			block = fmt.Sprintf(`"type":"tool_result","tool_use_id":%q,"content":"ok"`, id)
		default:
			block = fmt.Sprintf(`"type":"text","text":%q`, strings.Trim(bare, "_"))
		}
		marker := []string{"", `,"cache_control":{"type":"ephemeral"}`, `,"cache_control":{"type":"ephemeral","ttl":"1h"}`}
		raws = append(raws, "{"+block+marker[len(word)-len(bare)]+"}")
	}
	return wire.Array(raws...)
}

func turns(shorthand string) (raws []string) {
	for turn := range strings.SplitSeq(shorthand, ", ") {
		words := strings.Fields(turn)
		raws = append(raws, fmt.Sprintf(`{"role":%q,"content":%s}`, words[0], blocks(words[1:]...)))
	}
	return raws
}

func parse(t *testing.T, fields string, turns ...string) *wire.Request {
	t.Helper()
	r, err := dialect.Parse(`{"messages":`+wire.Array(turns...)+fields+"}", nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// surface reads turns, and also "ours TEXT" and "found ID" for our own text and results.
func surface(t *testing.T, shorthand string) (list []*conversation.Message) {
	for turn := range strings.SplitSeq(shorthand, ", ") {
		switch role, rest, _ := strings.Cut(turn, " "); role {
		case "ours":
			list = append(list, conversation.Plain(conversation.Content{Role: conversation.User, Text: rest}))
		case "found":
			list = append(list, dialect.Write(conversation.Content{Role: conversation.Tool, CallID: rest, Text: "ok"}))
		default:
			list = append(list, parse(t, "", turns(turn)...).Messages...)
		}
	}
	return list
}

func TestEncodeTurns(t *testing.T) {
	turn, summary := wire.Outgoing{Turn: true}, wire.Outgoing{Summary: true}
	carried := func(n int) wire.Outgoing { return wire.Outgoing{Turn: true, Carried: n} }
	for _, tc := range []struct {
		name, fields, client, surface string
		out                           wire.Outgoing
		want                          string
	}{
		{
			"our result joins the client's", "", "user a", "assistant call:1 call:2, found 1, user result:2 b", turn,
			"assistant call:1 call:2, user result:1 result:2 b",
		},
		{"results go first", "", "user a", "user result:1 b, found 2", turn, "user result:1 result:2 b"},
		{
			"only carried thinking goes", "", "user a", "ours h, assistant think call:1, user result:1, assistant think call:2, user result:2", carried(3),
			"user h, assistant call:1, user result:1, assistant think call:2, user result:2",
		},
		{"a turn of only thinking goes whole", "", "user a", "user a, assistant think, user b", carried(3), "user a b"},
		{"unsigned thinking stays", "", "user a", "ours h, assistant muse: b, user c", carried(3), "user h, assistant muse: b, user c"},
		{
			"a server's result goes with its shadowed use", "", "user a", "ours h, assistant used:1 use:2 used:2 use:3 call:4, user result:4", carried(3),
			"user h, assistant use:2 used:2 use:3 call:4, user result:4",
		},
		{
			"a summary leaves no server tool waiting", "", "user a", "assistant use:1 call:2, user result:2, assistant used:1 use:3 call:4, user result:4, ours i", summary,
			"assistant use:1 call:2, user result:2, assistant used:1 call:4, user result:4 i",
		},
		{"a heartbeat's text goes", "", "user a", "user a, assistant _ think _ b", turn, "user a, assistant think b"},
		{"system messages follow the handoff", "", "user a", "system s, ours h, user b, assistant c", carried(4), "user h b, system s, assistant c"},
		{"no user turn follows a system message", "", "user a", "user a, system s, ours i", summary, "user a, system s i"},

		{"no markers if the client has none", `,"system":` + blocks("s*"), "user a", "ours h, user b", turn, "user h b"},
		{"the client's choice stands", "", "user a, assistant b*, user c", "ours h, assistant b*, user c", turn, "user h, assistant b*, user c"},
		{"a shadowed marker", "", "user a**, assistant b, user c", "ours h, assistant b, user c", turn, "user h**, assistant b, user c**"},
		{
			"a hidden round", "", "user a*", "user a*, assistant think call:1, found 1", turn,
			"user a*, assistant think call:1, user result:1*",
		},
		{
			"a summary marks the last request's end, and not its instruction", "", "user z*", "user result:1, assistant b think _, ours i", summary,
			"user result:1*, assistant b* think, user i",
		},
		{
			"stored markers give way", `,"system":` + blocks("s*", "t*"), "user z*", "user a*, assistant b*, user c*, assistant d*, user e", turn,
			"user a, assistant b, user c*, assistant d, user e*",
		},
		{
			"the automatic marker counts", `,"cache_control":{"type":"ephemeral"},"tools":` + blocks("s*", "t*"), "user z*", "user a*, assistant b, user c", turn,
			"user a, assistant b, user c*",
		},
		{"an hour comes first", "", "user z**", "user a*, assistant b, user c", turn, "user a**, assistant b, user c**"},
		{"no hour after five minutes", `,"system":` + blocks("s*"), "user c*", "user a**, assistant b, user c*", turn, "user a*, assistant b, user c*"},
		{"an export has four at most", "", "user z", "user a* b* c*, assistant d*, user e*", wire.Outgoing{}, "user a b* c*, assistant d*, user e*"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.out.Messages = surface(t, tc.surface)
			body := dialect.Encode(parse(t, tc.fields, turns(tc.client)...), tc.out)
			if diff := cmp.Diff(turns(tc.want), wire.Members(body.String()).Array("messages")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestASystemMessageForOneTurnGetsNoMarker(t *testing.T) {
	const reminder = `{"role":"system","clear_at":"next_user_message","content":"Be brief."}`
	r := parse(t, "", turns("user a*")[0], reminder)
	body := dialect.Encode(r, wire.Outgoing{Turn: true, Messages: append(r.Messages, surface(t, "assistant call:1, found 1")...)})
	want := slices.Insert(turns("user a*, assistant call:1, user result:1*"), 1, reminder)
	if diff := cmp.Diff(want, wire.Members(body.String()).Array("messages")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAStreamThatEndsAfterItsOpeningIsNoReply(t *testing.T) {
	opening := wire.EventText("message_start", wire.Members(`{"message":{"content":[],"usage":{"input_tokens":900}}}`))
	resp := &http.Response{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(strings.NewReader(opening))}
	if _, err := wire.ReadRound(resp, dialect.NewAnswer(parse(t, ""), nil), wire.Limit{}, func(string) {}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestSystemTextOfOursFollowsTheClients(t *testing.T) {
	ours := conversation.Plain(conversation.Content{Role: conversation.System, Text: "ours"})
	body := dialect.Encode(parse(t, `,"system":`+blocks("attribution", "prompt*")), wire.Outgoing{Messages: []*conversation.Message{ours}})
	if got, want := body.String(), `{"messages":[],"system":`+blocks("attribution", "prompt*", "ours")+"}"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// After the handoff, a template's server would read it again each time that changes.
func TestCarriedSystemTextStaysInTheCachedPrefix(t *testing.T) {
	out := wire.Outgoing{Messages: surface(t, "system s, ours h, user b"), Carried: 3, SelfHosted: true}
	body := wire.Members(dialect.Encode(parse(t, `,"system":`+blocks("prompt")), out).String())
	if system, messages := body.Get("system"), body.Array("messages"); system != blocks("prompt", "s") || !slices.Equal(messages, turns("user h b")) {
		t.Errorf("got %s", body)
	}
}

func TestThinkingSettings(t *testing.T) {
	manual := func(limit, budget int) string {
		return fmt.Sprintf(`,"max_tokens":%d,"thinking":{"type":"enabled","budget_tokens":%d}`, limit, budget)
	}
	const adaptive, edits = `,"thinking":{"type":"adaptive"}`, `,"context_management":{"edits":[%s{"type":"clear_tool_uses"}]}`
	for _, tc := range []struct {
		name, fields string
		out          wire.Outgoing
		want         string
	}{
		{"above the budget", manual(32000, 4000), wire.Outgoing{OutputCap: 8000}, manual(8000, 4000)},
		{"room to keep the budget", manual(32000, 31999), wire.Outgoing{OutputCap: 8000, Headroom: 40000}, manual(32000, 31999)},
		{"room for the budget and the cap", manual(32000, 10000), wire.Outgoing{OutputCap: 8000, Headroom: 40000}, manual(18000, 10000)},
		{"no room", manual(32000, 31999), wire.Outgoing{OutputCap: 16000}, manual(16000, 4096)},
		{"less room, the same budget", manual(32000, 31999), wire.Outgoing{OutputCap: 9000}, manual(9000, 4096)},
		{"the least budget", manual(32000, 31999), wire.Outgoing{OutputCap: 1025}, manual(1025, 1024)},
		{"too little to think", manual(32000, 31999), wire.Outgoing{OutputCap: 1024}, `,"max_tokens":1024,"thinking":{"type":"disabled"}`},
		{"interleaved", manual(8000, 20000), wire.Outgoing{OutputCap: 4000}, manual(4000, 20000)},
		{"adaptive has no budget", adaptive, wire.Outgoing{OutputCap: 500}, adaptive + `,"max_tokens":500`},
		{"adaptive is turned down", adaptive, wire.Outgoing{NoThinking: true}, adaptive + `,"output_config":{"effort":"low"}`},
		{
			"off, with the edit that needs it", manual(9000, 2000) + fmt.Sprintf(edits, `{"type":"clear_thinking_20251015"},`),
			wire.Outgoing{NoThinking: true, OutputCap: 1500},
			`,"max_tokens":1500,"thinking":{"type":"disabled"}` + fmt.Sprintf(edits, ""),
		},
	} {
		if got, want := dialect.Encode(parse(t, tc.fields), tc.out).String(), `{"messages":[]`+tc.want+"}"; got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", tc.name, got, want)
		}
	}
}

func TestRespellTrimsOnlyUnsignedThinking(t *testing.T) {
	signed := turns("assistant think long*")[0]
	for original, want := range map[string]string{
		signed:                                 "assistant think cut",
		strings.ReplaceAll(signed, "c2ln", ""): "assistant cut",
	} {
		got := dialect.Respell(parse(t, "", original).Messages[0], conversation.Content{Role: conversation.Assistant, Text: "cut"})
		if got.Raw != turns(want)[0] {
			t.Errorf("got %s, want %s", got.Raw, want)
		}
	}
}

func TestServerToolsAndSignaturesAreWeighedButAreNoCalls(t *testing.T) {
	sealed := strings.Repeat("Zk9x", 2000)
	r := parse(t, "", `{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"`+sealed+`"},
		{"type":"server_tool_use","id":"s","name":"web_search","input":{}},
		{"type":"web_search_tool_result","tool_use_id":"s","content":[{"encrypted_content":"`+sealed+`"}]}]}`)
	if m := r.Messages[0]; len(r.Messages) != 1 || m.Calls != nil || m.Tokens < 2000 || m.Tokens > 2100 {
		t.Errorf("%d events, the first with calls %v and %d tokens", len(r.Messages), m.Calls, m.Tokens)
	}
	if !r.Constrained {
		t.Error("a prefilled reply is not constrained")
	}
}

func TestSessionHint(t *testing.T) {
	for user, want := range map[string]string{`{"session_id":"s"}`: "s", "user_a_account__session_s": "s", "someone": "someone", "": ""} {
		if got := parse(t, `,"metadata":{"user_id":`+wire.Marshal(user)+"}").SessionHint; got != want {
			t.Errorf("%s: got %q, want %q", user, got, want)
		}
	}
}

func TestReadRefusesATurnOfSeveralEvents(t *testing.T) {
	if m, err := dialect.Read(turns("user result:1 result:2")[0]); err == nil {
		t.Errorf("got %+v", m.Content)
	}
}

func TestHeadersAndErrors(t *testing.T) {
	h := http.Header{}
	dialect.Authorize(h, "key")
	got := []string{h.Get("X-Api-Key"), h.Get("Anthropic-Version")}
	for _, status := range []int{400, 413, 429, 502} {
		got = append(got, wire.Members(dialect.ErrorBody(status, "c", "m")).Object("error").Text("type"))
	}
	if want := []string{"key", "2023-06-01", "invalid_request_error", "request_too_large", "rate_limit_error", "api_error"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
