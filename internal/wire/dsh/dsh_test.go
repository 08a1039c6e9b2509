package dsh_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dsh"
)

func decode(d *dsh.Decoder, line string) (*conversation.Event, error) {
	var r dsh.Record
	if err := wire.Unmarshal(line, &r); err != nil {
		return nil, err
	}
	return d.Event(r)
}

func TestMessages(t *testing.T) {
	const text = `[{"type":"text","text":"hi"}]`
	result := conversation.Content{Role: conversation.Tool, Text: "hi", CallID: "c", Failed: true}
	tests := []struct {
		name, kind, data string
		want             conversation.Content
		origin           conversation.Origin
		words            string
	}{
		{
			"prompt", "user/message", `{"role":"user","source":{"kind":"user"},"content":` + text + `}`,
			conversation.Content{Role: conversation.User, Text: "hi"},
			conversation.FromHuman, "hi",
		},
		{
			"injected", "user/message", `{"role":"user","source":{"kind":"plugin:x"},"content":[{"type":"text","text":"hi"},{"type":"image"}]}`,
			conversation.Content{Role: conversation.User, Text: "hi", Images: 1},
			conversation.FromClient, "",
		},
		{
			"reply", "assistant/message", `{"message":{"role":"assistant","content":[{"type":"reasoning","text":"hm"},{"type":"tool-call","id":"c","name":"ls","arguments":"{}"}]}}`,
			conversation.Content{Role: conversation.Assistant, Reasoning: "hm", Calls: []conversation.Call{{ID: "c", Name: "ls", Arguments: "{}"}}},
			conversation.FromModel, "",
		},
		{
			"result in format 0", "tool/result", `{"message":{"role":"user","content":[{"type":"tool-result","toolCallId":"c","isError":true,"content":` + text + `}]}}`,
			result, conversation.FromTool, "",
		},
		{
			"result in format 4", "tool/result", `{"message":{"role":"tool","toolCallId":"c","isError":true,"content":` + text + `}}`,
			result, conversation.FromTool, "",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			e, err := decode(new(dsh.Decoder), fmt.Sprintf(`{"type":%q,"seq":0,"time":1500,"surfaceOp":"append","data":%s}`, tt.kind, tt.data))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tt.want, e.Content); diff != "" {
				t.Error(diff)
			}
			if e.Origin != tt.origin || e.Words != tt.words || e.Seq != 0 || e.Time.UnixMilli() != 1500 {
				t.Errorf("origin %s, words %q, seq %d, time %v", e.Origin, e.Words, e.Seq, e.Time)
			}
			stored, err := dsh.Read(e.Raw)
			if diff := cmp.Diff(e.Message, stored); err != nil || diff != "" {
				t.Errorf("read back: %v %s", err, diff)
			}
		})
	}
}

func user(seq int, op string) string {
	return fmt.Sprintf(`{"type":"user/message","seq":%d,"surfaceOp":%s,"data":{"role":"user","content":[]}}`, seq, op)
}

func result(seq int, op string) string {
	return fmt.Sprintf(`{"type":"tool/result","seq":%d,"surfaceOp":%s,"data":{"message":{"role":"tool","content":[]}}}`, seq, op)
}

func TestReplacementsSpanOriginalSeqs(t *testing.T) {
	lines := []string{
		user(0, `"append"`), user(2, `"append"`), result(4, `"append"`), user(5, `"append"`),
		`{"type":"assistant/message","seq":6,"surfaceOp":"append","data":{"message":{"role":"assistant","content":[]}}}`,
		`{"type":"compaction/prune","seq":7,"data":{}}`,
		result(8, `{"op":"replace","start":4,"end":4}`),
		user(9, `{"op":"replace","start":0,"end":2}`),
		user(10, `{"op":"replace","startSeq":9,"endSeq":8}`),
	}
	want := []string{"0 message {0 0}", "2 message {2 2}", "4 message {4 4}", "5 message {5 5}", "8 excerpt {4 4}", "9 handoff {0 2}", "10 handoff {0 4}"}
	for resumeAt := range lines {
		var got []string
		d, log := new(dsh.Decoder), new(conversation.Log)
		for i, line := range lines {
			if i == resumeAt {
				d = dsh.Resume(log.Events())
			}
			e, err := decode(d, line)
			if err != nil {
				t.Fatal(err)
			}
			if e != nil {
				log.Append(e)
				got = append(got, fmt.Sprint(e.Seq, " ", e.Kind, " ", e.Span()))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("resumed at %d: %s", resumeAt, diff)
		}
		if s := log.Snapshot().Surface; len(s) != 2 || s[0].Seq != 10 || s[1].Seq != 5 {
			t.Errorf("surface = %v, want seqs 10 and 5", s)
		}
	}
}

func TestDamagedRecords(t *testing.T) {
	for line, want := range map[string]string{
		user(3, `{"op":"replace"}`):                        "names no range",
		user(3, `{"op":"replace","start":2,"end":1}`):      "not a range of earlier events",
		user(3, `{"op":"replace","start":1,"end":3}`):      "not a range of earlier events",
		user(3, `{"op":"replace","start":"1","end":2}`):    "wrong type",
		`{"type":"tool/result","seq":3,"data":{"turn":1}}`: `seq 3: a message must be`,
	} {
		if _, err := decode(new(dsh.Decoder), line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", line, err, want)
		}
	}
}
