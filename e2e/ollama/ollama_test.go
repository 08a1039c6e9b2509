//go:build linux

// Package ollama tests the handoff binary against a real Ollama. It needs ollama
// and unshare on PATH.
package ollama

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/e2e/tinymodel"
)

var handoff harness.Handoff

func TestMain(m *testing.M) { harness.RunIsolated(m, "../..", &handoff) }

type object = map[string]any

// A rig is a gateway in front of Ollama.
type rig struct {
	*testing.T
	ollama, gateway *harness.Server
	recorder        *harness.Recorder
}

func newRig(t *testing.T, flags ...string) rig {
	t.Helper()
	r := rig{T: t, ollama: harness.Ollama(t)}
	r.recorder = harness.Record(t, r.ollama.URL)
	r.gateway = handoff.Serve(t, r.recorder.URL, flags...)
	return r
}

// post requires status 200, and a reply that holds want.
func (r rig) post(url string, request object, want string) []byte {
	r.Helper()
	body, err := json.Marshal(request)
	if err != nil {
		r.Fatal(err)
	}
	req, err := http.NewRequestWithContext(r.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		r.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		r.Fatal(err)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK || !bytes.Contains(reply, []byte(want)) {
		r.Fatalf("%s: status %d, error %v, want %s in: %s", url, resp.StatusCode, err, want, reply)
	}
	return reply
}

// work runs a Chat tool loop of some 600 tokens a step, streamed in every other one.
func (r rig) work(system string, steps int) {
	r.Helper()
	tools := []object{{"type": "function", "function": object{"name": "read", "parameters": object{"type": "object"}}}}
	history := []object{{"role": "system", "content": system}, {"role": "user", "content": "Read every report."}}
	for step := range steps {
		request := object{"model": "tiny", "messages": history, "tools": tools, "max_tokens": 4, "stream": step%2 == 1}
		r.post(r.gateway.URL+"/v1/chat/completions", request, `"finish_reason":"length"`)
		id := fmt.Sprint("call_", step)
		call := object{"id": id, "type": "function", "function": object{"name": "read", "arguments": fmt.Sprintf(`{"report":%d}`, step)}}
		history = append(history,
			object{"role": "assistant", "content": "", "tool_calls": []object{call}},
			object{"role": "tool", "tool_call_id": id, "content": prose(600)},
		)
	}
}

// prose returns text of about so many tokens.
func prose(tokens int) string { return strings.Repeat("The export waited on a lock. ", tokens/7) }

var loadLine = regexp.MustCompile(`llama_context: n_ctx += (\d+)`)

// finish checks the windows that the model was loaded with, and that every prompt
// went whole and with the last of them. It returns the number of summary requests.
func (r rig) finish(loads ...int) (summaries int) {
	r.Helper()
	r.gateway.Stop()
	for i, e := range r.recorder.Finish() {
		var request struct {
			Messages []object
			Truncate *bool
			Options  struct {
				Window int `json:"num_ctx"`
			}
		}
		if json.Unmarshal(e.Request, &request) != nil || len(request.Messages) == 0 || strings.HasSuffix(e.Path, "_tokens") {
			continue
		}
		if e.Path != "/api/chat" || request.Options.Window != loads[len(loads)-1] || request.Truncate == nil || *request.Truncate {
			r.Errorf("request %d went to %s with num_ctx %d, or may be truncated", i, e.Path, request.Options.Window)
		}
		if e.Header.Get("X-Handoff-Purpose") == "compaction" {
			summaries++
		}
	}
	r.ollama.Stop()
	var got []int
	for _, match := range loadLine.FindAllStringSubmatch(r.ollama.Log(r.T), -1) {
		window, _ := strconv.Atoi(match[1])
		got = append(got, window)
	}
	if !slices.Equal(got, loads) {
		r.Errorf("the model was loaded with %v, want %v", got, loads)
	}
	return summaries
}

func TestGivenWindowServesTurnsAndSummariesWithOneLoad(t *testing.T) {
	r := newRig(t, "--window", "6k")
	r.work("Be careful.", 10)
	if r.finish(6<<10) == 0 {
		t.Error("no summary was asked for")
	}
}

func TestWindowIsRaisedForAnAgentThatNeedsIt(t *testing.T) {
	r := newRig(t)
	r.work(prose(1500), 3)
	r.post(r.gateway.URL+"/v1/chat/completions", object{"model": "tiny", "max_tokens": 4, "messages": []object{{"role": "user", "content": "A title?"}}}, "choices")
	r.finish(harness.OllamaWindow, tinymodel.Window)
	if n := strings.Count(r.gateway.Log(t), "too little room"); n != 1 {
		t.Errorf("the choice was announced %d times", n)
	}
}

func TestEveryDialectGetsTheWindow(t *testing.T) {
	r := newRig(t, "--window", "32k") // more than the model was trained for
	text := prose(2 * harness.OllamaWindow)
	messages := []object{{"role": "user", "content": text}}
	for _, stream := range []bool{false, true} {
		thinking := object{"type": "enabled", "budget_tokens": 2} // which Ollama refuses for this model
		r.post(r.gateway.URL+"/v1/messages", object{"model": "tiny", "stream": stream, "max_tokens": 4, "thinking": thinking, "messages": messages}, `"stop_reason":"max_tokens"`)
		r.post(r.gateway.URL+"/v1/responses", object{"model": "tiny", "stream": stream, "max_output_tokens": 4, "input": text}, `"reason":"max_output_tokens"`)
		r.post(r.gateway.URL+"/api/chat", object{"model": "tiny", "stream": stream, "options": object{"num_predict": 4}, "messages": messages}, `"done_reason":"length"`)
	}
	r.finish(tinymodel.Window)
}

func TestClientsOwnWindowWins(t *testing.T) {
	r := newRig(t, "--window", "8k")
	messages := []object{{"role": "system", "content": prose(2200)}, {"role": "user", "content": "Hello."}}
	r.post(r.gateway.URL+"/api/chat", object{"model": "tiny", "options": object{"num_ctx": 4096, "num_predict": 4}, "messages": messages}, `"done":true`)
	r.finish(4096)
}

// The control: through /v1, Ollama drops what does not fit its own window, and answers 200.
func TestOllamaTruncatesInSilence(t *testing.T) {
	r := rig{T: t, ollama: harness.Ollama(t)}
	messages := []object{{"role": "user", "content": prose(2 * harness.OllamaWindow)}}
	body := r.post(r.ollama.URL+"/v1/chat/completions", object{"model": "tiny", "max_tokens": 4, "messages": messages}, "usage")
	var reply struct {
		Usage struct {
			Prompt int `json:"prompt_tokens"`
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil || reply.Usage.Prompt > harness.OllamaWindow {
		t.Errorf("it read %d tokens, error %v", reply.Usage.Prompt, err)
	}
}
