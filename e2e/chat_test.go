//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
)

const chatPath = "/v1/chat/completions"

type object = map[string]any

// A completion is what the tests read from a Chat Completions reply.
type completion struct {
	text         string
	finishReason string
}

// A frame is a whole reply, or one event of a streamed reply.
type frame struct {
	Error   *apiError
	Choices []struct {
		Message, Delta struct{ Content string }
		FinishReason   string `json:"finish_reason"`
	}
}

type apiError struct{ Type, Message string }

func (e *apiError) Error() string { return e.Type + ": " + e.Message }

var errUnfinished = errors.New("the stream ended without [DONE]")

// parseCompletion reads a JSON reply or an event stream. An error that the
// server sent in either is returned as an *apiError.
func parseCompletion(body []byte) (completion, error) {
	var c completion
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		err := c.add(body)
		return c, err
	}
	for line := range bytes.Lines(body) {
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if !ok || !bytes.HasSuffix(line, []byte("\n")) {
			continue
		}
		if string(bytes.TrimSpace(data)) == "[DONE]" {
			return c, nil
		}
		if err := c.add(data); err != nil {
			return c, err
		}
	}
	return c, errUnfinished
}

func (c *completion) add(data []byte) error {
	var f frame
	if err := json.Unmarshal(data, &f); err != nil {
		return fmt.Errorf("parse %q: %w", data, err)
	}
	if f.Error != nil {
		return f.Error
	}
	for _, choice := range f.Choices {
		c.text += choice.Message.Content + choice.Delta.Content
		if choice.FinishReason != "" {
			c.finishReason = choice.FinishReason
		}
	}
	return nil
}

type response struct {
	status int
	header http.Header
	body   []byte
}

func post(t *testing.T, url string, request object) response {
	t.Helper()
	payload, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // llama-server drops a connection after a stream, unannounced
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response{resp.StatusCode, resp.Header, body}
}

// postFor decodes the answer to a request that must succeed.
func postFor[T any](t *testing.T, url string, request object) T {
	t.Helper()
	resp := post(t, url, request)
	if resp.status != http.StatusOK {
		t.Fatalf("POST %s: status %d: %s", url, resp.status, resp.body)
	}
	var answer T
	if err := json.Unmarshal(resp.body, &answer); err != nil {
		t.Fatalf("POST %s: %v", url, err)
	}
	return answer
}
