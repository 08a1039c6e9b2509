package fakemodel

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func start(t *testing.T, d Dialect, o Options) *Client {
	server := httptest.NewServer(New(o))
	t.Cleanup(server.Close)
	return &Client{URL: server.URL, Dialect: d, System: "Be brief.", Tools: []string{"read"}}
}

func TestToolLoopIsCached(t *testing.T) {
	for _, d := range Dialects() {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint(d, stream), func(t *testing.T) {
				c := start(t, d, Options{Thinking: true, ReplayReasoning: true, Alternate: true, Turn: func(*Request) Reply {
					return Reply{Text: "Reading é.", Calls: []ToolCall{{ID: "read", Name: "read", Arguments: `{"path":"x"}`}, {ID: "list", Name: "list"}}}
				}})
				c.Stream = stream
				c.Say("Read it.")
				for previous, i := 0, 0; i < 3; i++ {
					r, err := c.Send(t.Context())
					if want := `<assistant> Reading é.<call>read read {"path":"x"}<call>list list {}`; err != nil || r.String() != want || len(r.Thoughts) != 1 {
						t.Fatalf("got %+v, %v; want %s with a thought", r, err, want)
					}
					if r.Cached < previous || r.Prompt <= r.Cached {
						t.Errorf("usage is %+v after a prompt of %d", r.Usage, previous)
					}
					previous = r.Prompt
					c.Answer("text")
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	user, text := Message{Role: User, Text: "Go."}, Message{Role: Assistant, Text: "Done."}
	call, result := Message{Role: Assistant, Calls: []ToolCall{{"a", "read", "{}"}}}, Message{Role: Tool, CallID: "a", Text: "x"}
	thought := Message{Role: Assistant, Thoughts: []Thought{{"Hm.", "forged"}}}
	for _, test := range []struct {
		dialect Dialect
		options Options
		history []Message
		want    string
	}{
		{Chat, Options{}, []Message{user, result}, "without its call"},
		{Messages, Options{}, []Message{user, call, user}, "without its result"},
		{Responses, Options{}, []Message{user, call}, "has no result"},
		{Chat, Options{}, []Message{call, result}, "no user query"},
		{Chat, Options{}, []Message{user, {Role: System, Text: "x"}}, "at the beginning"},
		{Chat, Options{Alternate: true}, []Message{user, call, result, user}, "must alternate"},
		{Chat, Options{ReplayReasoning: true}, []Message{user, text, user}, "reasoning_content"},
		{Messages, Options{}, []Message{user, thought, user}, "invalid signature"},
		{Responses, Options{}, []Message{user, thought, user}, "following item"},
		{Chat, Options{Window: 10}, []Message{user}, "exceed_context_size_error"},
		{Messages, Options{Flavour: VLLM, Window: 1024}, []Message{user}, "at least"},
		{Responses, Options{Flavour: Opaque, Window: 10}, []Message{user}, "context_length_exceeded"},
	} {
		t.Run(test.want, func(t *testing.T) {
			c := start(t, test.dialect, test.options)
			c.History = test.history
			if _, err := c.Send(t.Context()); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestRefusedBodies(t *testing.T) {
	marked := strings.Repeat(`{"type":"text","text":"x","cache_control":{}},`, 5)
	for d, body := range map[Dialect]string{
		Chat:      `{"tools":[],"messages":[{"role":"user","content":"x"}]}`,
		Messages:  `{"messages":[{"role":"user","content":[` + marked + `{"type":"text","text":"x"}]}]}`,
		Responses: `{"tools":[{"name":"a"},{"name":"a"}],"input":"x"}`,
	} {
		if _, err := d.Parse([]byte(body)); err == nil {
			t.Errorf("%s accepts %s", d, body)
		}
	}
}

func TestClientNoticesFaults(t *testing.T) {
	for _, d := range Dialects() {
		for fault, fails := range map[Fault]bool{Reset: true, Tear: true, ErrorEvent: true, CloseAfter: false} {
			c := start(t, d, Options{Turn: func(*Request) Reply { return Reply{Text: "Some words.", Fault: fault} }})
			c.Stream = true
			c.Say("Go.")
			if _, err := c.Send(t.Context()); (err != nil) != fails {
				t.Errorf("%s, fault %d: got %v", d, fault, err)
			}
		}
	}
}
