package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// post returns the whole reply to a request.
func post(ctx context.Context, s *Server, path string, header http.Header) (status int, body string, err error) {
	resp, err := s.Post(ctx, path, header, "{\"a\":", "", "\"\xff\"}")
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

func TestPost(t *testing.T) {
	f := &fake{routes: routes{"/v1/messages?version=2&beta=true": "hello"}}
	backend := httptest.NewServer(f)
	defer backend.Close()
	s := newServer(t, Options{URL: strings.Replace(backend.URL, "//", "//me:pw@", 1) + "?version=2"})

	header := http.Header{
		"Authorization": {"Bearer dummy"}, "User-Agent": {"agent"},
		"Accept-Encoding": {"gzip"}, "Connection": {"close"}, "Content-Length": {"999"},
	}
	before := header.Clone()
	if _, body, err := post(t.Context(), s, "/messages?beta=true", header); err != nil || body != "hello" {
		t.Fatalf("got %q, %v", body, err)
	}
	got := f.requests("")[0]
	want := http.Header{
		"Authorization": {"Basic bWU6cHc="}, "User-Agent": {"agent"},
		"Content-Type": {"application/json"}, "Content-Length": {"9"},
	}
	if diff := cmp.Diff(want, got.header) + cmp.Diff("{\"a\":\"\xff\"}", got.body) + cmp.Diff(before, header); diff != "" {
		t.Error(diff)
	}
}

// The kernel takes about a thousand pieces in one write, and fewer bytes than these.
func TestPostSendsManyPiecesWhole(t *testing.T) {
	var parts []string
	for i := range 5000 {
		parts = append(parts, strconv.Itoa(i), strings.Repeat("x", i))
	}
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		f := new(fake)
		backend := start(f)
		defer backend.Close()
		s := newServer(t, Options{URL: backend.URL})
		s.transport.pool.TLSClientConfig = backend.Client().Transport.(*http.Transport).TLSClientConfig
		resp, err := s.Post(t.Context(), "/", nil, parts...)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if got, want := f.requests("")[0].body, strings.Join(parts, ""); got != want {
			t.Errorf("%s got %d bytes that are not the %d sent", backend.URL, len(got), len(want))
		}
	}
}

func TestPostFollowsNoRedirect(t *testing.T) {
	s := piped(t, Options{}, http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	if status, _, err := post(t.Context(), s, "/v1/messages", nil); status != http.StatusTemporaryRedirect {
		t.Errorf("got %d, %v", status, err)
	}
}

func TestRedirectKeepsBaseQuerySecret(t *testing.T) {
	s := piped(t, Options{URL: "http://127.0.0.1?key=secret"}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/moved"+r.RequestURI, http.StatusPermanentRedirect)
	}))
	resp, err := s.Post(t.Context(), "/v1/messages", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got := resp.Header.Get("Location"); got != "/moved/v1/messages" {
		t.Errorf("Location: %s", got)
	}
}

func TestTheBaseQueryReplacesTheClients(t *testing.T) {
	s := piped(t, Options{URL: "http://127.0.0.1/v1?api-version=ours"}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "api-version=ours&beta=true" {
			t.Errorf("the query is %s", r.URL.RawQuery)
		}
	}))
	if _, _, err := post(t.Context(), s, "/v1/messages?api-version=theirs&beta=true", nil); err != nil {
		t.Fatal(err)
	}
}

func TestPostSurvivesClosedKeepAlive(t *testing.T) {
	var calls atomic.Int32
	backend := httptest.NewServer(&fake{before: func(*http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	}})
	defer backend.Close()
	s := newServer(t, Options{URL: backend.URL})
	for range 2 {
		if _, _, err := post(t.Context(), s, "/v1/messages", nil); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPostNamesUnreachableServer(t *testing.T) {
	backend := httptest.NewServer(nil)
	backend.Close()
	s := newServer(t, Options{URL: strings.Replace(backend.URL, "//", "//me:secret@", 1) + "?key=secret"})
	_, _, err := post(t.Context(), s, "/v1/messages", nil)
	if err == nil || !strings.Contains(err.Error(), backend.URL) || !strings.Contains(err.Error(), "refused") ||
		strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestPostTimesOutOnInactivityOnly(t *testing.T) {
	const short, long = idleTimeout - time.Second, idleTimeout + time.Second
	for name, tt := range map[string]struct {
		gaps     []time.Duration // before each byte
		deadline time.Duration
		body     string
		err      error
	}{
		"slow but alive":    {[]time.Duration{short, short, short}, time.Hour, "xxx", nil},
		"no headers":        {[]time.Duration{long}, time.Hour, "", ErrIdle},
		"body stalls":       {[]time.Duration{0, long}, time.Hour, "x", ErrIdle},
		"caller's deadline": {[]time.Duration{short}, time.Minute, "", context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := piped(t, Options{}, &drip{tt.gaps})
				ctx, cancel := context.WithTimeout(t.Context(), tt.deadline)
				defer cancel()
				if _, body, err := post(ctx, s, "/v1/messages", nil); body != tt.body || !errors.Is(err, tt.err) {
					t.Errorf("got %q, %v; want %q, %v", body, err, tt.body, tt.err)
				}
			})
		})
	}
}

func TestSlowReaderIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := piped(t, Options{}, &drip{[]time.Duration{0, 0, 0}})
		resp, err := s.Post(t.Context(), "/v1/messages", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		time.Sleep(2 * idleTimeout)
		if body, err := io.ReadAll(resp.Body); string(body) != "xxx" || err != nil {
			t.Errorf("got %q, %v", body, err)
		}
	})
}

// A drip sends a byte after each gap.
type drip struct{ gaps []time.Duration }

func (d *drip) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	for _, gap := range d.gaps {
		select {
		case <-time.After(gap):
			_, _ = io.WriteString(w, "x")
			_ = http.NewResponseController(w).Flush()
		case <-r.Context().Done():
			return
		}
	}
}
