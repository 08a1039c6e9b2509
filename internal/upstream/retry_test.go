package upstream

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for _, tt := range []struct {
			status int
			header http.Header
			wait   time.Duration
			ok     bool
		}{
			{408, nil, 0, true},
			{409, nil, 0, true},
			{529, nil, 0, true},
			{402, nil, 0, false},
			{402, http.Header{"Retry-After": {"2"}}, 2 * time.Second, true},
			{401, http.Header{"Retry-After": {"1"}}, 0, false},
			{200, http.Header{"X-Should-Retry": {"true"}}, 0, false},
			{400, http.Header{"X-Should-Retry": {"true"}}, 0, true},
			{500, http.Header{"X-Should-Retry": {"false"}}, 0, false},
			{429, http.Header{"Retry-After": {"1.5"}}, 1500 * time.Millisecond, true},
			{429, http.Header{"Retry-After": {"9"}, "Retry-After-Ms": {"250"}}, 250 * time.Millisecond, true},
			{503, http.Header{"Retry-After": {in(time.Minute)}}, time.Minute, true},
			{503, http.Header{"Retry-After": {in(-time.Minute)}}, 0, true},
			{429, http.Header{"Retry-After": {"-3"}}, 0, true},
			{429, http.Header{"Retry-After": {"NaN"}}, 0, true},
			{429, http.Header{"Retry-After": {"1e30"}}, 24 * time.Hour, true},
		} {
			if wait, ok := Retryable(tt.status, tt.header); wait != tt.wait || ok != tt.ok {
				t.Errorf("%+v: got %v, %t", tt, wait, ok)
			}
		}
	})
}
