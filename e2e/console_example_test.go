//go:build linux

package e2e

import (
	"os"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// The picture in docs/console.md is this test's.
func TestConsoleShowsTheExample(t *testing.T) {
	body, err := os.ReadFile("../examples/session.json")
	if err != nil {
		t.Fatal(err)
	}
	example, err := fakemodel.Chat.Parse(body)
	if err != nil {
		t.Fatal(err)
	}
	recorded := make(chan fakemodel.Reply, 1)
	r := newConsoleRig(t, "en-US", fakemodel.Options{Window: 16 << 10, Turn: func(*fakemodel.Request) fakemodel.Reply { return <-recorded }})
	r.writeConfig("")
	r.agent.System, r.agent.Tools = example.System, example.Tools
	var session string
	for _, m := range example.Messages {
		if m.Role != fakemodel.Assistant {
			r.agent.History = append(r.agent.History, m)
			continue
		}
		recorded <- fakemodel.Reply{Text: m.Text, Calls: m.Calls}
		reply, err := r.agent.Send(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		session = reply.Header.Get("X-Handoff-Session")
	}
	r.Open(r.server.URL + "/console/sessions/" + session + "/overview")
	r.AwaitText("meterd is overbilling")
	r.Await("document.querySelectorAll('.chart .marker.handoff').length > 1")
	r.Screenshot("console")
}
