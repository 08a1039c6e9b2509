package translate

import (
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/ollama"
)

// A request is refused, or becomes one that the server's dialect reads, and the same one each time.
func FuzzRequest(f *testing.F) {
	f.Add(`{"system":"s","tools":[{"name":"f"}],"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"base64","data":"AA"}}]}]}]}`)
	f.Add(`{"tools":[{"type":"custom","name":"f"}],"input":[{"type":"custom_tool_call","call_id":"a","name":"f","input":"x"},` +
		`{"type":"custom_tool_call_output","call_id":"a","output":"y"}]}`)
	f.Add(`{"format":"json","messages":[{"role":"assistant","tool_calls":[{"function":{"name":"f"}}]},{"role":"tool","images":["iVBORw0KGgo="]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, client := range append(translated, chat.Dialect{}) {
			if _, err := client.Parse(body, nil); err != nil {
				continue
			}
			for _, server := range []wire.Dialect{chat.Dialect{}, ollama.Dialect{}} {
				if client == server {
					continue
				}
				sent, _, err := Between(client.Name(), server.Name()).Request(body)
				if err != nil {
					continue
				}
				again, _, _ := Between(client.Name(), server.Name()).Request(body)
				if _, err := server.Parse(sent, nil); err != nil || again != sent {
					t.Fatalf("%s to %s: %v\n%s\n%s", client.Name(), server.Name(), err, sent, again)
				}
			}
		}
	})
}

// Whatever deltas a Chat server sends, every client hears the same text and number of calls.
func FuzzReply(f *testing.F) {
	f.Add(`{"reasoning":"Hm."}`, `{"content":"Yes."}`, callPiece("", "f", "{}"))
	f.Add(callPiece(`"index":0,`, "f", "{"), callPiece(`"index":1,"id":"b",`, "g", ""), callPiece(`"index":0,`, "", "}"))
	f.Fuzz(func(t *testing.T, a, b, c string) {
		for _, delta := range []string{a, b, c} {
			if wire.Check(delta) != nil {
				return
			}
		}
		stream := streamOf("stop", a, b, c)
		want, _ := hear(translated[0], stream)
		for _, d := range translated {
			got, err := hear(d, stream)
			if err != nil || !got.Complete || got.Text != want.Text || len(got.Calls) != len(want.Calls) {
				t.Fatalf("%s: %v\n%s\nwant\n%s", d.Name(), err, got.Raw, want.Raw)
			}
		}
	})
}
