package handoff_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/handoff/handoff"
)

// An SDK takes the client as an option, such as option.WithHTTPClient in
// OpenAI's and Anthropic's.
func Example() {
	server := modelServer()
	defer server.Close()
	dir, err := os.MkdirTemp("", "sessions")
	if err != nil {
		log.Print(err)
		return
	}
	defer os.RemoveAll(dir)

	gateway, err := handoff.Open(context.Background(), dir, handoff.Options{Upstream: server.URL, Window: 8192})
	if err != nil {
		log.Print(err)
		return
	}
	defer gateway.Close()

	client := &http.Client{Transport: gateway}
	fmt.Println(ask(client, server.URL))
	// Output: Hello.
}

// As a handler, the gateway serves agents in other processes.
func ExampleGateway_ServeHTTP() {
	server := modelServer()
	defer server.Close()
	dir, err := os.MkdirTemp("", "sessions")
	if err != nil {
		log.Print(err)
		return
	}
	defer os.RemoveAll(dir)

	gateway, err := handoff.Open(context.Background(), dir, handoff.Options{Upstream: server.URL, Window: 8192})
	if err != nil {
		log.Print(err)
		return
	}
	defer gateway.Close()

	front := httptest.NewServer(gateway)
	defer front.Close()
	fmt.Println(ask(front.Client(), front.URL))
	// Output: Hello.
}

// modelServer stands in for llama.cpp, Ollama or a hosted API.
func modelServer() *httptest.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":"Hello."},"finish_reason":"stop"}]}`)
	})
	return httptest.NewServer(routes)
}

func ask(client *http.Client, url string) string {
	const request = `{"model":"small","messages":[{"role":"user","content":"Hi."}]}`
	resp, err := client.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(request))
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || len(reply.Choices) == 0 {
		return resp.Status
	}
	return reply.Choices[0].Message.Content
}
