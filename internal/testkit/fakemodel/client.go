package fakemodel

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A Client is an agent that sends its whole history each time. It is strict
// about the order of a stream's events. Its fields may be changed between requests.
type Client struct {
	// URL is the server's, without /v1.
	URL     string
	Dialect Dialect
	// HTTP is http.DefaultClient if nil.
	HTTP *http.Client
	// Key is sent in the dialect's own header.
	Key    string
	Header http.Header

	// Window is sent to Ollama as num_ctx.
	Window int
	// Model is "fake" if empty.
	Model  string
	Stream bool
	// Cap limits the reply. Messages needs a limit, and has 1,024 for 0.
	Cap    int
	System string
	Tools  []string
	// Description is that of each tool.
	Description string
	History     []Message
}

// A Response is what a Client got.
type Response struct {
	Message
	Usage
	Status int
	Header http.Header
	Body   string
}

// Clone returns a client that goes on from the same history by itself.
func (c *Client) Clone() *Client {
	twin := *c
	twin.Header, twin.Tools, twin.History = c.Header.Clone(), slices.Clone(c.Tools), slices.Clone(c.History)
	return &twin
}

// Say adds a user message to the history.
func (c *Client) Say(text string) { c.History = append(c.History, Message{Role: User, Text: text}) }

// Answer adds the same result for each call of the last reply, and reports
// whether there was one.
func (c *Client) Answer(result string) bool {
	if len(c.History) == 0 {
		return false
	}
	calls := c.History[len(c.History)-1].Calls
	for _, call := range calls {
		c.History = append(c.History, Message{Role: Tool, CallID: call.ID, Text: result})
	}
	return len(calls) > 0
}

// Body returns the next request's body.
func (c *Client) Body() string {
	return marshal(c.Dialect.codec().request(c).with(object{"model": cmp.Or(c.Model, "fake"), "stream": c.Stream}))
}

// tool declares a tool, with its schema under the given key.
func (c *Client) tool(name, key string) object {
	tool := object{"name": name, key: schema()}
	if c.Description != "" {
		tool["description"] = c.Description
	}
	return tool
}

// Send makes a request, and adds the reply to the history.
func (c *Client) Send(ctx context.Context) (Response, error) {
	r, err := c.Post(ctx, c.Body())
	if err == nil {
		c.History = append(c.History, r.Message)
	}
	return r, err
}

// Open posts a body, and leaves the response to the caller.
func (c *Client) Open(ctx context.Context, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+c.Dialect.Path(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Key != "" && c.Dialect == Messages {
		req.Header.Set("X-Api-Key", c.Key)
	} else if c.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	maps.Copy(req.Header, c.Header)
	return cmp.Or(c.HTTP, http.DefaultClient).Do(req)
}

// Post sends a body, and reads the reply. After an error the Response holds
// the status, header and body that did arrive.
func (c *Client) Post(ctx context.Context, body string) (Response, error) {
	resp, err := c.Open(ctx, body)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	r := Response{Status: resp.StatusCode, Header: resp.Header, Body: string(data)}
	if err != nil {
		return r, err
	}
	whole := decode(r.Body)
	switch streamed := strings.HasPrefix(resp.Header.Get("Content-Type"), c.Dialect.streamType()); {
	case r.Status != http.StatusOK || !streamed && (whole == nil || whole["error"] != nil):
		return r, fmt.Errorf("HTTP %d: %s", r.Status, r.Body)
	case streamed != c.Stream:
		return r, fmt.Errorf("stream is %t, but the reply is %s", c.Stream, resp.Header.Get("Content-Type"))
	case streamed:
		if whole, err = c.assemble(r.Body); err != nil {
			return r, err
		}
	}
	r.Message, r.Usage = c.Dialect.codec().reply(whole)
	return r, nil
}

func (c *Client) assemble(stream string) (object, error) {
	var events []object
	for line := range strings.Lines(stream) {
		data, ok := strings.CutPrefix(strings.TrimSpace(line), "data:")
		ok = ok || c.Dialect == OllamaChat
		if !ok || strings.TrimSpace(data) == "[DONE]" {
			continue
		}
		e := decode(data)
		if e == nil || e["error"] != nil || e.text("type") == "error" || e.text("type") == "response.failed" {
			return nil, fmt.Errorf("error in the stream:%s", data)
		}
		events = append(events, e)
	}
	return c.Dialect.codec().assemble(events)
}
