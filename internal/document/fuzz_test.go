package document

import (
	"encoding/json"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

// FuzzCallArguments checks that an excerpt of a call's arguments is JSON.
func FuzzCallArguments(f *testing.F) {
	f.Add("edit", `{"path":"a/b.go","lines":[1,2],"text":"one\ntwo \ud83d"}`, uint8(20))
	f.Add("bash", `{"command":["sh","-c","cat a.go | grep x"]}`, uint8(0))
	f.Add("apply_patch", "*** Update File: a.go\n+x", uint8(3))
	f.Fuzz(func(t *testing.T, name, arguments string, budget uint8) {
		call := conversation.Call{ID: "c", Name: name, Arguments: arguments}
		m := conversation.Plain(conversation.Content{Role: conversation.Assistant, Calls: []conversation.Call{call}})
		short := Source{Seq: 1}.Content(m, int(budget)).Calls[0].Arguments
		if short != arguments && !json.Valid([]byte(short)) {
			t.Errorf("the excerpt is %q", short)
		}
	})
}
