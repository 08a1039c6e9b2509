//go:build linux

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/e2e/tinymodel"
)

func inBothModes(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Helper()
	for name, stream := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, stream)
		})
	}
}

func TestGatewayFitsToolLoopInLlama(t *testing.T) {
	inBothModes(t, func(t *testing.T, stream bool) {
		llama := harness.Llama(t)
		recorder := harness.Record(t, llama.URL)
		gateway := handoff.Serve(t, recorder.URL)

		sessions := make(map[string]bool)
		for step, request := range toolLoop(stream) {
			resp := post(t, gateway.URL+chatPath, request)
			reply, err := parseCompletion(resp.body)
			if resp.status != http.StatusOK || err != nil || reply.text == "" || reply.finishReason == "" {
				t.Fatalf("step %d: status %d, error %v, want a finished reply: %s", step, resp.status, err, resp.body)
			}
			sessions[resp.header.Get("X-Handoff-Session")] = true
		}

		gateway.Stop()
		llama.Stop()

		if len(sessions) != 1 || sessions[""] {
			t.Errorf("replies named the sessions %v, want the same one in each", sessions)
		}
		if !namesWindow(gateway.Log(t)) {
			t.Errorf("the gateway's log does not name the window, %d", tinymodel.Window)
		}

		var turns, summaries int
		for i, exchange := range recorder.Finish() {
			if exchange.Path != chatPath {
				continue
			}
			if exchange.Header.Get("X-Handoff-Purpose") == "compaction" {
				summaries++
			} else if exchange.Status != 0 { // else it met a dropped connection, and was sent again
				turns++
			}
			if !bytes.Contains(exchange.Request, []byte(firstPrompt)) {
				t.Errorf("upstream request %d lacks the first prompt", i)
			}
			if err := upstreamError(exchange); err != nil {
				t.Errorf("upstream request %d: %v", i, err)
			}
		}
		if turns != loopSteps || summaries == 0 {
			t.Errorf("llama-server got %d turns and %d summary requests, want %d and some", turns, summaries, loopSteps)
		}
		if strings.Contains(llama.Log(t), truncationMark) {
			t.Error("llama-server logged a truncation")
		}
	})
}

// The control: without the gateway the same conversation fails, and the checks
// above see it.
func TestToolLoopOverflowsLlama(t *testing.T) {
	inBothModes(t, func(t *testing.T, stream bool) {
		llama := harness.Llama(t)
		requests := toolLoop(stream)
		last := requests[len(requests)-1]
		prompt := postFor[struct{ Prompt string }](t, llama.URL+"/apply-template", last).Prompt
		tokens := len(postFor[struct{ Tokens []int }](t, llama.URL+"/tokenize", object{"content": prompt}).Tokens)
		t.Logf("the last prompt is %d tokens in %d bytes", tokens, len(prompt))
		if tokens < 5*tinymodel.Window {
			t.Errorf("the conversation is %d tokens, want five windows of %d", tokens, tinymodel.Window)
		}
		for _, part := range []string{"Return the text of a file.", firstPrompt, "reports/night-00.md", "<tool_response>"} {
			if !strings.Contains(prompt, part) {
				t.Errorf("the template dropped %q", part)
			}
		}

		recorder := harness.Record(t, llama.URL)
		for _, request := range requests {
			if post(t, recorder.URL+chatPath, request).status != http.StatusOK {
				break
			}
		}
		exchanges := recorder.Finish()
		served := len(exchanges) - 1
		if served == 0 {
			t.Fatalf("the first request failed: %s", exchanges[0].Reply)
		}
		for step, exchange := range exchanges[:served] {
			if err := upstreamError(exchange); err != nil {
				t.Errorf("step %d: %v", step, err)
			}
		}
		err := upstreamError(exchanges[served])
		if refusal, ok := errors.AsType[*apiError](err); !ok || refusal.Type != "exceed_context_size_error" {
			t.Errorf("step %d: got %v, want an overflow", served, err)
		}
	})
}

// The control for a reply that runs into the end of the window, which
// llama-server cuts short under status 200.
func TestLlamaLogsTruncation(t *testing.T) {
	llama := harness.Llama(t)
	resp := post(t, llama.URL+chatPath, object{
		"messages":   []object{{"role": "user", "content": strings.Repeat(" the", tinymodel.Window-50)}},
		"max_tokens": 100,
	})
	if resp.status != http.StatusOK {
		t.Fatalf("status %d: %s", resp.status, resp.body)
	}
	llama.Stop()
	if !strings.Contains(llama.Log(t), truncationMark) {
		t.Errorf("llama-server's log lacks %q", truncationMark)
	}
}

// truncationMark is what llama-server logs for a request that ran out of window.
const truncationMark = "truncated = 1"

// upstreamError returns the error that llama-server answered with, if any. A reply
// that the caller abandoned is none: the gateway may give up on a summary.
func upstreamError(exchange harness.Exchange) error {
	_, err := parseCompletion(exchange.Reply)
	if err != nil && !errors.Is(err, errUnfinished) {
		return err
	}
	if exchange.Status != 0 && exchange.Status != http.StatusOK {
		return fmt.Errorf("status %d: %s", exchange.Status, exchange.Reply)
	}
	return nil
}

// namesWindow matches a whole number, so that a port such as 38192 does not count.
func namesWindow(log string) bool {
	numbers := strings.FieldsFunc(log, func(r rune) bool { return r < '0' || r > '9' })
	return slices.Contains(numbers, strconv.Itoa(tinymodel.Window))
}
