//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
)

// A trialReport is what the tests read of the trial command's report.json.
type trialReport struct {
	Turns               []struct{ Estimate, Calibrated, Counted int }
	Attempts            []struct{ PromptTokens, CacheReadTokens, OutputTokens int }
	Written, Mechanical int
}

// A model this small rarely writes a valid summary, so the test checks only
// what must hold whatever it says.
func TestHandoffWithATrainedModel(t *testing.T) {
	const window = 3072
	llama := harness.SmolLM(t, window)
	question := object{"messages": []object{{"role": "user", "content": "What is the capital of France?"}}, "temperature": 0, "max_tokens": 16}
	if reply, err := parseCompletion(post(t, llama.URL+chatPath, question).body); err != nil || !strings.Contains(reply.text, "Paris") {
		t.Fatalf("the converted model answered %q (error %v), want Paris", reply.text, err)
	}

	recorder := harness.Record(t, llama.URL)
	requests := toolLoop(false)
	report, handoff := trial(t, recorder.URL, requests[len(requests)-1])
	llama.Stop()

	if report.Written+report.Mechanical != 1 || len(report.Attempts) == 0 || len(report.Turns) < 2 {
		t.Fatalf("got %+v, want turns, a summary call and one handoff", report)
	}
	if !strings.Contains(handoff, firstPrompt) {
		t.Errorf("the handoff lacks the first prompt:\n%s", handoff)
	}
	for i, exchange := range recorder.Finish() {
		if exchange.Path != chatPath {
			continue
		}
		if err := upstreamError(exchange); err != nil || !bytes.Contains(exchange.Request, []byte(firstPrompt)) {
			t.Errorf("upstream request %d failed (%v) or lacks the first prompt", i, err)
		}
	}
	if strings.Contains(llama.Log(t), truncationMark) {
		t.Error("llama-server logged a truncation")
	}
	if a := report.Attempts[0]; a.OutputTokens == 0 || 3*a.CacheReadTokens < 2*a.PromptTokens {
		t.Errorf("the summary call was %+v, want an answer and two thirds cached", a)
	}
	for i, turn := range report.Turns {
		if !within(25, turn.Estimate, turn.Counted) || i > 0 && !within(10, turn.Calibrated, turn.Counted) {
			t.Errorf("turn %d was %+v, want the estimate within 25%% of the count, and 10%% once calibrated", i, turn)
		}
	}
}

func within(percent, got, want int) bool { return 100*max(got-want, want-got) <= percent*want }

// trial has the trial command replay a conversation up to its first handoff.
func trial(t *testing.T, upstream string, conversation object) (report trialReport, handoff string) {
	t.Helper()
	check := func(data []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, data)
		}
		return data
	}
	in, out := filepath.Join(t.TempDir(), "loop.json"), filepath.Join(t.TempDir(), "out")
	check(nil, os.WriteFile(in, check(json.Marshal(conversation)), 0o600))
	cmd := exec.CommandContext(t.Context(), "go", "run", "./internal/testkit/trial", "-upstream", upstream, "-handoffs", "1", "-out", out, in)
	cmd.Dir = ".."
	t.Logf("%s", check(cmd.CombinedOutput()))
	check(nil, json.Unmarshal(check(os.ReadFile(filepath.Join(out, "report.json"))), &report))
	return report, string(check(os.ReadFile(filepath.Join(out, "loop.json", "handoff-01.md"))))
}
