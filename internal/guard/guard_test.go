package guard

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

const secret = "0123456789abcdef"

// address is only ever shown to a Guard: these tests open no socket.
func address(text string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(text)) }

// ask returns the status, and the path and headers that got past the guard.
func ask(t *testing.T, addr, secret, url string, headers ...string) (status int, passed string) {
	t.Helper()
	g, err := New(address(addr), secret)
	if err != nil {
		t.Fatal(err)
	}
	r, w := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	g.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		passed = fmt.Sprint(r.URL.RequestURI(), " ", r.Header)
	})).ServeHTTP(w, r)
	return w.Code, passed
}

func TestNew(t *testing.T) {
	for _, c := range []struct{ addr, secret, want string }{
		{"127.0.0.1:1", "", "<nil>"},
		{"[::1]:1", "", "<nil>"},
		{"0.0.0.0:1", "", "needs a token"},
		{"[::]:1", " \n", "needs a token"},
		{"192.0.2.1:1", secret + "\r\n", "<nil>"},
		{"192.0.2.1:1", "short", "16 or more"},
		{"192.0.2.1:1", secret + "/x", "16 or more"},
	} {
		if _, err := New(address(c.addr), c.secret); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("New(%s, %q) = %v, want %s", c.addr, c.secret, err, c.want)
		}
	}
}

func TestLoopback(t *testing.T) {
	for _, c := range []struct {
		url     string
		headers []string
		want    int
	}{
		{"http://127.0.0.1:8787/", nil, 200},
		{"http://LOCALHOST/v1/models", nil, 200},
		{"http://[::1]:8787/", []string{"Origin: http://[::1]:8787"}, 200},
		{"http://localhost/", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, 200},
		{"http://other.example:8787/healthz", nil, 403},
		{"http://localhost.other.example/", nil, 403},
		{"http://localhost:8787/v1/models", []string{"Origin: https://other.example"}, 403},
		{"http://localhost:8787/", []string{"Origin: http://localhost:3000"}, 403},
		{"http://localhost:8787/", []string{"Origin: null"}, 403},
		{"http://localhost/", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"}, 403},
	} {
		if status, passed := ask(t, "127.0.0.1:8787", "", c.url, c.headers...); status != c.want || (passed != "") != (c.want == 200) {
			t.Errorf("%s %v: status %d, passed %q; want %d", c.url, c.headers, status, passed, c.want)
		}
	}
}

func TestABrowserIsAskedForAPassword(t *testing.T) {
	g, err := New(address("127.0.0.1:8787"), secret)
	if err != nil {
		t.Fatal(err)
	}
	r, w := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8787/", nil), httptest.NewRecorder()
	r.Header.Set("Accept", "text/html,*/*")
	g.Wrap(http.NotFoundHandler()).ServeHTTP(w, r)
	if text := w.Body.String(); w.Code != http.StatusUnauthorized || !strings.Contains(text, "as the password") || strings.Contains(text, "/t/") {
		t.Errorf("HTTP %d: %s", w.Code, text)
	}
}

func TestToken(t *testing.T) {
	const key = "Authorization: Bearer key"
	for _, c := range []struct {
		path    string
		headers []string
		status  int
		passed  string
	}{
		{path: "/t/" + secret + "/w/a%2Fb/v1/models?x=1", headers: []string{key}, passed: "/w/a%2Fb/v1/models?x=1 map[Authorization:[Bearer key]]"},
		{path: "/t/" + secret, passed: "/ map[]"},
		{path: "/v1", headers: []string{key, Header + ": " + secret}, passed: "/v1 map[Authorization:[Bearer key]]"},
		{path: "/v1", headers: []string{"Authorization: Bearer " + secret, "X-Api-Key: " + secret}, passed: "/v1 map[]"},
		{path: "/", headers: []string{"Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+secret)), "Referer: /t/" + secret}, passed: "/ map[]"},
		{path: "/healthz", passed: "/healthz map[]"},
		{path: "/metrics", status: 401},
		{path: "/v1", headers: []string{key}, status: 401},
		{path: "/t/" + secret + "0/v1", status: 401},
		{path: "/t/" + secret + "/v1", headers: []string{"Origin: http://other.example"}, status: 403},
	} {
		status, passed := ask(t, "192.0.2.1:8787", secret, "http://box.example"+c.path, c.headers...)
		if want := cmp.Or(c.status, 200); status != want || passed != c.passed {
			t.Errorf("%s %v: %d %q, want %d %q", c.path, c.headers, status, passed, want, c.passed)
		}
	}
}
