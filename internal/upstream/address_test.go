package upstream

import (
	"strings"
	"testing"
)

func TestURL(t *testing.T) {
	for _, tt := range []struct{ base, path, want string }{
		{"http://h:1", "/v1/chat/completions", "http://h:1/v1/chat/completions"},
		{"http://h:1/", "/chat/completions", "http://h:1/v1/chat/completions"},
		{"http://h/v1/", "/v1/chat/completions", "http://h/v1/chat/completions"},
		{" HTTP://h/V1\r\n", "/models", "http://h/v1/models"},
		{"http://h/v1/chat/completions", "/v1/models", "http://h/v1/models"},
		{"http://h/v1", "/props?model=a%2Fb", "http://h/props?model=a%2Fb"},
		{"http://h/v1", "/api/ps", "http://h/api/ps"},
		{"http://h/v1", "/models/load", "http://h/models/load"},
		{"http://h/v1", "/chatter", "http://h/chatter"},
		{"http://h/llm/v1", "/props", "http://h/llm/props"},
		{"http://h/llm/v1", "/v1/../../other", "http://h/llm/other"},
		{"https://h/api/v1", "/v1/models", "https://h/api/v1/models"},
		{"https://h/anthropic", "/v1/messages?beta=true", "https://h/anthropic/v1/messages?beta=true"},
		{"https://h/api/paas/v4", "/v1/chat/completions", "https://h/api/paas/v4/chat/completions"},
		{"https://h/v1beta/openai/", "/chat/completions", "https://h/v1beta/openai/chat/completions"},
		{"https://h/openai/deployments/d", "/v1/chat/completions", "https://h/openai/deployments/d/chat/completions"},
		{"https://h/openai?api-version=2025-04-01-preview", "/v1/responses", "https://h/openai/responses"},
		{"https://h/openai?api-version=preview", "/v1/responses", "https://h/openai/v1/responses"},
		{"https://h/openai", "/v1/responses", "https://h/openai/v1/responses"},
		{"https://h/v1/projects/p/locations/l/endpoints/openapi", "/v1/chat/completions", "https://h/v1/projects/p/locations/l/endpoints/openapi/chat/completions"},
		{"https://me:secret@h/v1?key=secret", "/v1/models", "https://h/v1/models"},
	} {
		s := newServer(t, Options{URL: tt.base})
		if got := s.URL(tt.path).String(); got != tt.want {
			t.Errorf("%q: URL(%q) = %s, want %s", tt.base, tt.path, got, tt.want)
		}
		if strings.Contains(s.String(), "secret") {
			t.Errorf("String() = %s", s)
		}
	}
}

func TestBadURL(t *testing.T) {
	for raw, want := range map[string]string{
		"":                           "must start with http",
		"localhost:8080":             "must start with http",
		"ftp://me:secret@h":          "must start with http",
		"http://":                    "needs a host",
		"http://me:secret@h:port":    "malformed",
		"http://me:secret/word@h/v1": "malformed",
		"http://me:secret@h:80800":   "port above",
	} {
		_, err := New(Options{URL: raw})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("New(%q) = %v, want %q and no password", raw, err, want)
		}
	}
}

func TestLocal(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1:80": true, "[::1]": true, "0.0.0.0": true, "LocalHost": true, "gpu.local.": true,
		"10.1.2.3": true, "192.168.1.9": true, "[fd00::1]": true, "[fe80::1%25eth0]": true, "[::ffff:10.0.0.1]": true,
		"host.docker.internal": true,

		"203.0.113.7": false, "172.32.0.1": false, "example.com": false, "localhost.example.com": false,
	} {
		if got := newServer(t, Options{URL: "http://" + host}).Local(); got != want {
			t.Errorf("%s: Local() = %t", host, got)
		}
		if newServer(t, Options{URL: "http://" + host, Local: new(!want)}).Local() == want {
			t.Errorf("%s: the setting did not win", host)
		}
	}
}
