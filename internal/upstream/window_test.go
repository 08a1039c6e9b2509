package upstream

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestLowestWindowWins(t *testing.T) {
	for _, tt := range []struct {
		served, flag, setting, learned int
		want                           Window
	}{
		{49152, 1 << 20, 1 << 20, 1 << 20, Window{49152, "llama.cpp /props"}},
		{49152, 8192, 16384, 0, Window{8192, "--window"}},
		{49152, 16384, 8192, 0, Window{8192, "model setting"}},
		{49152, 16384, 0, 8192, Window{8192, "overflow error"}},
		{0, 16384, 0, 0, Window{16384, "--window"}},
		{0, 0, 0, 8192, Window{8192, "overflow error"}},
		{0, 0, 0, -1, Window{}},
	} {
		o := Options{Window: tt.flag, Windows: map[string]int{"m": tt.setting, "other": 1}}
		s := piped(t, o, &fake{routes: routes{"/props": props(tt.served)}})
		s.Learn("m", Window{tt.learned, "overflow error"})
		s.Learn("other", Window{1, "overflow error"})
		if got := s.Window(t.Context(), "m", nil); got != tt.want {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}
}

func TestFirstCallsShareOneProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{routes: routes{"/props": props(8192)}, before: func(*http.Request) { time.Sleep(time.Second) }}
		s := piped(t, Options{}, f)

		// The caller that starts the probe gives up; the probe goes on.
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if got := s.Window(ctx, "m", nil); got.Tokens != 0 {
			t.Errorf("a cancelled call waited for %+v", got)
		}
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				if got := s.Window(t.Context(), "m", nil); got.Tokens != 8192 {
					t.Errorf("got %+v", got)
				}
			})
		}
		wg.Wait()
		if n := len(f.requests("")); n != 1 {
			t.Errorf("%d requests, want 1", n)
		}
	})
}

func TestRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, lines := newLog()
		f := &fake{routes: routes{"/props": props(8192), "/v1/models": openRouterList}}
		s := piped(t, Options{Log: log}, f)
		wantWindow(t, s, "a/m", 8192)

		for _, step := range []struct {
			reply         string
			before, after int
		}{
			{props(8192), 8192, 8192},
			{props(4096), 8192, 4096},
			{"503 {}", 4096, 4096}, // neither erased nor replaced by the list's figure
		} {
			f.set("/props", step.reply)
			time.Sleep(refreshAfter)
			wantWindow(t, s, "a/m", step.before)
			synctest.Wait()
			wantWindow(t, s, "a/m", step.after)
		}
		if n := len(f.requests("")); n != 4 {
			t.Errorf("%d requests, want 4", n)
		}
		if strings.Count(lines.String(), "\n") != 2 || !strings.Contains(lines.String(), "tokens=4096") {
			t.Errorf("want a line for each window, got:\n%s", lines)
		}
	})
}

func TestCatalogueIsRefreshedSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{routes: routes{"/v1/models": openRouterList}}
		s := piped(t, Options{}, f)
		for range 30 {
			wantWindow(t, s, "a/m", 131072)
			time.Sleep(time.Minute)
		}
		if n := len(f.requests("/v1/models")); n != 3 {
			t.Errorf("%d downloads in half an hour, want 3", n)
		}
	})
}

func TestFruitlessProbesAreBounded(t *testing.T) {
	for name, tt := range map[string]struct {
		fake   *fake
		route  string
		probes int
	}{
		"silent":      {&fake{routes: routes{"/v1/models": plainList}}, "/props", 1},
		"hanging":     {&fake{before: func(r *http.Request) { <-r.Context().Done() }}, "/props", 1},
		"never loads": {&fake{routes: routes{"/api/ps": `{"models":[]}`}}, "/api/generate", eagerProbes},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log, lines := newLog()
				s := piped(t, Options{Log: log}, tt.fake)
				for range 50 {
					wantWindow(t, s, "m", 0)
				}
				synctest.Wait()
				if n := len(tt.fake.requests(tt.route)); n != tt.probes {
					t.Errorf("%d probes, want %d", n, tt.probes)
				}
				if strings.Count(lines.String(), "\n") != 1 || !strings.Contains(lines.String(), "--window") {
					t.Errorf("want one warning with the remedy, got:\n%s", lines)
				}
			})
		})
	}
}

func TestServerStartsLate(t *testing.T) {
	s := piped(t, Options{}, &fake{routes: routes{"/api/ps": ollamaPS}})
	dial := s.transport.pool.DialContext
	s.transport.pool.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	for range 2 * eagerProbes {
		wantWindow(t, s, "m", 0)
	}
	s.transport.pool.DialContext = dial
	wantWindow(t, s, "m", 4096)
}

func TestLearnedWindowLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{routes: routes{"/props": props(8192)}}
		s := piped(t, Options{}, f)
		wantWindow(t, s, "m", 8192)

		s.Learn("m", Window{4096, "overflow error"})
		time.Sleep(learnedFor - time.Second)
		if got := s.Recheck(t.Context(), "m", nil); got.Tokens != 4096 {
			t.Errorf("with the server unchanged: %+v", got)
		}
		time.Sleep(time.Second)
		wantWindow(t, s, "m", 8192)

		s.Learn("m", Window{4096, "overflow error"})
		f.set("/props", props(32768))
		if got := s.Recheck(t.Context(), "m", nil); got.Tokens != 32768 {
			t.Errorf("after a reload: %+v", got)
		}
	})
}

func TestCacheIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := piped(t, Options{}, &fake{})
		s.Learn("busy", Window{Tokens: 4096})
		for i := range 2 * maxModels {
			time.Sleep(time.Millisecond)
			s.Learn(strconv.Itoa(i), Window{Tokens: 1})
			wantWindow(t, s, "busy", 4096)
		}
		long := strings.Repeat("m", maxModelName+1)
		wantWindow(t, s, long, 0)
		if len(s.models) != maxModels || s.models[long] != nil {
			t.Errorf("%d entries; the overlong name has %v", len(s.models), s.models[long])
		}
	})
}

func TestCloseEndsProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{before: func(r *http.Request) { <-r.Context().Done() }}
		s := piped(t, Options{Window: 8192}, f)
		got := make(chan Window, 1)
		go func() { got <- s.Window(t.Context(), "m", nil) }()
		synctest.Wait()
		go s.Close()
		synctest.Wait()
		if len(got) == 0 {
			t.Error("Window still waits")
		}
		wantWindow(t, s, "other", 8192)
		if n := len(f.requests("")); n != 1 {
			t.Errorf("%d requests, want none after Close", n)
		}
	})
}

func BenchmarkWindow(b *testing.B) {
	s := piped(b, Options{}, &fake{routes: routes{"/props": props(8192)}})
	s.Window(b.Context(), "m", nil)
	b.ReportAllocs()
	for b.Loop() {
		s.Window(b.Context(), "m", nil)
	}
}
