package handoff_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handoff/handoff"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Check(m) }

// connect returns a client whose transport is a gateway to a model under the base path.
func connect(t *testing.T, model *fake.Server, base string) (*handoff.Gateway, *fake.Client) {
	server := httptest.NewServer(http.StripPrefix(base, model))
	t.Cleanup(server.Close)
	g, err := handoff.Open(t.Context(), t.TempDir(), handoff.Options{Upstream: server.URL + base + "/v1", Window: 8192})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	c := &fake.Client{URL: server.URL + base, Dialect: fake.Chat, Stream: true, HTTP: &http.Client{Transport: g}}
	c.Say("Never touch the vendor folder.")
	return g, c
}

func TestAConversationOutgrowsTheWindow(t *testing.T) {
	for _, d := range fake.Dialects() {
		for _, base := range []string{"", "/openai"} {
			model := fake.New(fake.Options{})
			_, c := connect(t, model, base)
			c.Dialect = d
			for turn := range 16 {
				c.Stream = turn%2 == 0
				if _, err := c.Send(t.Context()); err != nil {
					t.Fatalf("%s under %q: %v", d, base, err)
				}
				c.Say(strings.Repeat("Here is more of the report. ", 130+turn))
			}
			calls := model.Calls()
			if last := calls[len(calls)-1].Render(); !strings.Contains(last, "# Context Handoff") || !strings.Contains(last, "vendor folder") {
				t.Errorf("%s under %q: the last request has no handoff with the first prompt", d, base)
			}
		}
	}
}

func TestAStreamIsLiveAndEndsWithItsReaderOrTheGateway(t *testing.T) {
	for _, ending := range []string{"body", "context", "gateway"} {
		model := fake.New(fake.Options{Turn: func(*fake.Request) fake.Reply { return fake.Reply{Text: "live text", Fault: fake.Stall} }})
		g, c := connect(t, model, "")
		ctx, cancel := context.WithCancel(t.Context())
		resp, err := c.Open(ctx, c.Body())
		if err != nil {
			t.Fatal(err)
		}
		lines := bufio.NewScanner(resp.Body)
		for !strings.Contains(lines.Text(), `"live"`) {
			if !lines.Scan() {
				t.Fatal("the stream ended without its text")
			}
		}
		switch ending {
		case "body":
			err = resp.Body.Close()
		case "context":
			cancel()
		default:
			err = g.Close()
		}
		<-model.Calls()[0].Gone
		if _, unread := io.ReadAll(resp.Body); err != nil || unread == nil {
			t.Errorf("ending the %s gave %v, and reading on %v", ending, err, unread)
		}
		resp.Body.Close()
		cancel()
	}
}

func TestARequestThatCannotBeServedIsAnError(t *testing.T) {
	model := fake.New(fake.Options{})
	g, c := connect(t, model, "")
	elsewhere := c.Clone()
	elsewhere.URL = "http://api.example.invalid"
	if _, err := elsewhere.Send(t.Context()); err == nil || !strings.Contains(err.Error(), "the same base URL") {
		t.Errorf("another host: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Send(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled request: %v", err)
	}
	_ = g.Close()
	if _, err := c.Send(t.Context()); err == nil || !strings.Contains(err.Error(), "closed") || len(model.Calls()) > 0 {
		t.Errorf("after Close: %v, and %d calls", err, len(model.Calls()))
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	broken := t.TempDir()
	if err := os.WriteFile(filepath.Join(broken, "config.yaml"), []byte("compaction: {maxToken: 1}"), 0o600); err != nil {
		t.Fatal(err)
	}
	const url = "http://127.0.0.1:9"
	for want, tt := range map[string]struct {
		dir string
		handoff.Options
	}{
		"no data folder":   {"", handoff.Options{Upstream: url}},
		"Options.Upstream": {t.TempDir(), handoff.Options{}},
		"negative":         {t.TempDir(), handoff.Options{Upstream: url, Window: -1}},
		"maxToken":         {broken, handoff.Options{Upstream: url}},
	} {
		if _, err := handoff.Open(t.Context(), tt.dir, tt.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// passingTo returns a client whose transport is a gateway to h under the base
// path, and the server's URL without that path.
func passingTo(t *testing.T, base string, h http.HandlerFunc) (*http.Client, string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	g, err := handoff.Open(t.Context(), t.TempDir(), handoff.Options{Upstream: server.URL + base})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return &http.Client{Transport: g}, server.URL
}

func TestABrokenReplyIsTheReadersError(t *testing.T) {
	client, url := passingTo(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "the start")
	})
	// An agent that is itself a server passes its own request's context on.
	for _, ctx := range []context.Context{t.Context(), context.WithValue(t.Context(), http.ServerContextKey, new(http.Server))} {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url+"/v1/files/f/content", nil)
		resp, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(resp.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("reading gave %v", err)
		}
		resp.Body.Close()
	}
}

func TestABodyOfUnknownLengthPassesThrough(t *testing.T) {
	client, url := passingTo(t, "", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	resp, err := client.Post(url+"/v1/files", "text/plain", bufio.NewReader(strings.NewReader("a file")))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if echo, _ := io.ReadAll(resp.Body); string(echo) != "a file" {
		t.Errorf("the server got %q", echo)
	}
}

func TestAnotherServiceOnTheSameHostIsRefused(t *testing.T) {
	client, url := passingTo(t, "/ours/v1", func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the server got %s", r.URL.Path)
	})
	for _, path := range []string{"/v1/files", "/theirs/v1/files", "/ours-too/v1/files"} {
		resp, err := client.Get(url + path)
		if err == nil {
			resp.Body.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "the same base URL") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
