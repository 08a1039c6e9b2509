package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

const firstPrompt = "Mend the gazebo, and never touch the roses."

// longChat returns a body of several times 8k tokens.
func longChat() string {
	messages := []string{`{"role":"system","content":"Be brief."}`, fmt.Sprintf(`{"role":"user","content":%q}`, firstPrompt)}
	for i := range 40 {
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"c%d","type":"function","function":{"name":"look","arguments":"{}"}}]}`, i),
			fmt.Sprintf(`{"role":"tool","tool_call_id":"c%d","content":%q}`, i, strings.Repeat("The plank is sound. ", 100)))
	}
	return `{"model":"m","temperature":0.5,"messages":` + wire.Array(append(messages, `{"role":"user","content":"Now paint it."}`)...) + "}"
}

// modelServer answers chat completions with handle, and knows no other route.
func modelServer(t *testing.T, handle http.HandlerFunc) string {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", handle)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func streamText(w http.ResponseWriter, text, finish string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"id":"r","choices":[{"index":0,"delta":{"content":%s},"finish_reason":%s}]}`+"\n\n", wire.Marshal(text), finish)
	if finish != "null" {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
	_ = http.NewResponseController(w).Flush()
}

func TestCompactFile(t *testing.T) {
	const written = "The planks have all been inspected."
	headings := []string{"Objective", "State", "Decisions", "Constraints", "Exact Facts", "Files", "Failed Attempts", "Verification", "Pending Work", "Next Step"}
	summary := "# Context Handoff\n## " + strings.Join(headings, "\n- "+written+"\n## ") + "\n- " + written
	url := modelServer(t, func(w http.ResponseWriter, _ *http.Request) { streamText(w, summary, `"stop"`) })
	sh := newShell(t)
	sh.write("chat.json", longChat())
	for _, upstream := range []string{"", url} {
		args := []string{"compact", "chat.json", "--window", "8k", "--upstream", upstream}
		handoff, stderr := sh.exits(0, args...)
		sh.contains(handoff, "# Context Handoff", firstPrompt)
		sh.contains(stderr, "82 messages", "window 8192")
		if strings.Contains(stderr, "Asking m for the summary") != (upstream != "") {
			t.Errorf("upstream %q: progress:\n%s", upstream, stderr)
		}

		body, _ := sh.exits(0, append(args, "--json")...)
		request, err := chat.Dialect{}.Parse(body, nil)
		sh.check(err)
		sh.contains(body, `"temperature":0.5`, "Be brief.", firstPrompt, "Now paint it.")
		size := 0
		for _, m := range request.Messages {
			size += m.Tokens
		}
		if byModel := upstream != ""; size > 8192 || strings.Contains(handoff, written) != byModel || strings.Contains(body, written) != byModel {
			t.Errorf("upstream %q: %d tokens, handoff:\n%s", upstream, size, handoff)
		}
	}
	if _, err := os.Stat(filepath.Join(sh.home, ".handoff")); err == nil {
		t.Error("compacting a file made a data folder")
	}
}

func TestCompactReportsARefusal(t *testing.T) {
	url := modelServer(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "{}", http.StatusUnauthorized) })
	sh := newShell(t)
	sh.write("chat.json", longChat())
	stdout, stderr := sh.exits(1, "compact", "chat.json", "--window", "8k", "--upstream", url)
	sh.contains(stderr, "the model wrote no summary", "401")
	if stdout != "" {
		t.Errorf("stdout %q", stdout)
	}
}

func TestCompactTakesEveryFormat(t *testing.T) {
	sh := newShell(t)
	for name, format := range map[string]struct{ header, prompt, reply string }{
		"dsh": {
			`{"type":"session","version":0,"id":"s","createdAt":1}`,
			`{"type":"user/message","data":{"role":"user","source":{"kind":"user"},"content":[{"type":"text","text":%q}]}}`,
			`{"type":"assistant/message","data":{"message":{"role":"assistant","content":[{"type":"text","text":%q}]}}}`,
		},
		"claude": {
			"",
			`{"type":"user","sessionId":"s","message":{"content":%q}}`,
			`{"type":"assistant","sessionId":"s","message":{"content":%q}}`,
		},
		"codex": {
			`{"type":"session_meta","payload":{"id":"s"}}`,
			`{"type":"response_item","payload":{"role":"user","content":%q}}`,
			`{"type":"response_item","payload":{"role":"assistant","content":%q}}`,
		},
	} {
		turn := fmt.Sprintf(format.reply+"\n"+format.prompt+"\n", strings.Repeat("The plank is sound. ", 100), "Go on.")
		sh.write(name, format.header+"\n"+fmt.Sprintf(format.prompt+"\n", firstPrompt)+strings.Repeat(turn, 40))
		body, _ := sh.exits(0, "compact", name, "--window", "8k", "--json")
		sh.check(wire.Check(body))
		if sh.contains(body, "# Context Handoff", firstPrompt); len(body) > 20*len(turn) {
			t.Errorf("%s: %d bytes are left", name, len(body))
		}
	}
}

func TestCompactLeavesAShortFile(t *testing.T) {
	const body = `{"model":"m","messages":[{"role":"user","content":"hi"}]}`
	sh := newShell(t)
	sh.write("chat.json", body)
	stdout, stderr := sh.exits(0, "compact", "chat.json", "--json")
	if sh.contains(stderr, "Nothing to compact"); stdout != body+"\n" {
		t.Errorf("printed %s", stdout)
	}
}

func TestCompactReportsExcerptsWithoutAHandoff(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", fmt.Sprintf(`{"messages":[{"role":"user","content":%q}]}`, strings.Repeat("plank ", 30000)))
	stdout, stderr := sh.exits(0, "compact", "chat.json", "--window", "8k", "--json")
	sh.contains(stdout, "omitted")
	sh.contains(stderr, "Excerpts of oversized messages took the context from")
}

func TestCompactWithoutAModelNeedsNoSummaryRoute(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", longChat())
	sh.write(".handoff/config.yaml", "compaction: {summarizationProvider: default, summarizationModel: small}")
	stdout, _ := sh.exits(0, "compact", "chat.json", "--window", "8k")
	sh.contains(stdout, "No model summary", firstPrompt)
}

func TestCompactFileWidensTheDefaultWindow(t *testing.T) {
	sh := newShell(t)
	sh.write("chat.json", strings.Replace(longChat(), "Be brief.", strings.Repeat("Be brief. ", 7000), 1))
	handoff, stderr := sh.exits(0, "compact", "chat.json")
	sh.contains(handoff, "# Context Handoff", firstPrompt)
	sh.contains(stderr, "window 32768")

	_, stderr = sh.exits(1, "compact", "chat.json", "--window", "16k")
	sh.contains(stderr, "window of 16384 tokens")
}
