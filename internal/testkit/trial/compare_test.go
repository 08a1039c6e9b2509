package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// recording saves a conversation in which each result is the only place that
// names a function, and each call names the same file.
func recording(t *testing.T) string {
	t.Helper()
	messages := []object{{"role": "user", "content": "Look through the parser."}}
	for i := range 40 {
		id := fmt.Sprint("call", i)
		call := object{"id": id, "type": "function", "function": object{"name": "read", "arguments": fmt.Sprintf(`{"path":"parser.go","page":%d}`, i)}}
		result := strings.Repeat("nothing of note here\n", 40) + fmt.Sprintf("the stage numbered %d calls parseStage%02d\n", 1000+i, i)
		messages = append(messages, object{"role": "assistant", "tool_calls": []object{call}}, object{"role": "tool", "tool_call_id": id, "content": result})
	}
	dir := folder(t.TempDir())
	if err := dir.writeJSON("parser.json", object{"model": "m", "messages": messages}); err != nil {
		t.Fatal(err)
	}
	return string(dir)
}

// searcher reads the right file, and searches its history for every question if it can.
func searcher(r *fakemodel.Request) fakemodel.Reply {
	last := r.Last().Text
	stage := regexp.MustCompile(`(\d+) calls `).FindStringSubmatch(last)
	switch {
	case stage != nil && r.Last().Role == "user" && len(r.Tools) > 1:
		return fakemodel.Reply{Calls: []fakemodel.ToolCall{{Name: "session_event_search", Arguments: `{"query":"` + stage[1] + `"}`}}}
	case strings.HasPrefix(last, "nothing of note"):
		return fakemodel.Reply{Calls: []fakemodel.ToolCall{{Name: "read", Arguments: `{"path":"parser.go"}`}}}
	}
	return fakemodel.Reply{Text: "I see: " + strings.Join(regexp.MustCompile(`parseStage\d+`).FindAllString(last, -1), " ")}
}

func TestComparisonPutsTheSameProbesToEachPolicy(t *testing.T) {
	program := filepath.Join(t.TempDir(), "handoff")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../../cmd/handoff").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	model := fakemodel.New(fakemodel.Options{Turn: searcher})
	server, out := httptest.NewServer(model), filepath.Join(t.TempDir(), "out")
	defer server.Close()
	var printed strings.Builder
	args := []string{"-upstream", server.URL, "-out", out, "-window", "6000", "-steps", "2", "-questions", "4", "-policy", oldest, "-policy", program, recording(t)}
	if err := run(t.Context(), args, &printed); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`question +handoff +4 +\d +4 +4 +4 +0\n`,
		`question +oldest +4 +[1-3] +0 +0 +0 +0\n`,
		`step +handoff +2 +2 +0 +0 +2 +0\n`,
		`step +oldest +2 +2 +0 +0 +2 +0\n`,
	} {
		if !regexp.MustCompile(want).MatchString(printed.String()) {
			t.Errorf("no %q in:\n%s", want, &printed)
		}
	}

	var outcomes []outcome
	text, _ := os.ReadFile(filepath.Join(out, "outcomes.json"))
	if err := json.Unmarshal(text, &outcomes); err != nil || len(outcomes) != 12 {
		t.Fatalf("got %d outcomes and the error %v, want 12", len(outcomes), err)
	}
	for i, o := range outcomes[:6] {
		if other := outcomes[6+i]; o.Want[0] != other.Want[0] {
			t.Errorf("probe %d wants %q under one policy and %q under the other", i+1, o.Want, other.Want)
		}
	}
	turns := 0
	for _, call := range model.Calls() {
		if !call.Summary {
			turns++
		}
	}
	if want := 12 + 4; turns != want {
		t.Errorf("the server read %d turns, want %d: the probes, and one after each search", turns, want)
	}
}
