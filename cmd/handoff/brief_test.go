package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestBrief(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", longChat())
	imported, _ := sh.exits(0, "import", "chat.json")
	model := fake.New(fake.Options{})
	server := httptest.NewServer(model)
	defer server.Close()

	for _, source := range []string{"chat.json", strings.Fields(imported)[0]} {
		mechanical, _ := sh.exits(0, "brief", source)
		sh.contains(mechanical, "\n"+firstPrompt+"\n", "Now paint it.", "No model summary", "Do only what is still pending")
		written, _ := sh.exits(0, "brief", source, "--upstream", server.URL)
		sh.contains(written, firstPrompt, "The scripted model has read")
		if calls := model.TakeCalls(); len(calls) != 1 || calls[0].Header.Get("X-Handoff-Purpose") != "brief" || calls[0].Model != "m" {
			t.Errorf("%s: %d calls of the model", source, len(calls))
		}
	}
	_, stderr := sh.exits(1, "brief", "absent")
	sh.contains(stderr, "no such session")
}
