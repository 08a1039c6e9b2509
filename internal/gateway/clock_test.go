package gateway

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/handoff/handoff/internal/compact"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// withFakeTime runs a gateway in a bubble. The model stays outside and keeps no
// connection open, since time stands still while a goroutine reads from one.
func withFakeTime(t *testing.T, d fake.Dialect, test func(*rig, *client)) {
	r := newModel(t, d, fake.Options{}, "")
	r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Connection", "close")
		r.model.ServeHTTP(w, req)
	}))
	synctest.Test(t, func(t *testing.T) {
		r.T, r.url = t, "http://gateway.invalid"
		c := r.client()
		c.HTTP = &http.Client{Transport: direct{r.open()}}
		test(r, c)
	})
}

type direct struct{ http.Handler }

func (d direct) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.ServeHTTP(w, req)
	return w.Result(), nil
}

// occupy makes turns wait, as a slow summary on a local server does.
func (r *rig) occupy(d time.Duration) {
	awaited, done := new(compact.Demand), make(chan struct{})
	go awaited.Await(r.Context(), done) //nolint:errcheck // It only makes the summary urgent.
	synctest.Wait()
	go func() {
		defer close(done)
		_ = r.gateway.Routes.Default().Summary(r.Context(), awaited, func(context.Context) error {
			time.Sleep(d)
			return nil
		})
	}()
	synctest.Wait()
}

func TestHeartbeatsHoldASilentStream(t *testing.T) {
	beats := map[fake.Dialect]string{fake.Chat: `"content":""`, fake.Messages: `"text_delta","text":""`, fake.Responses: "event: response.in_progress", fake.OllamaChat: `"content":""`}
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		withFakeTime(t, d, func(r *rig, c *client) {
			r.model.Reload(func(o *fake.Options) { o.Thinking = true })
			r.occupy(4*heartbeatAfter + time.Second)
			reply := c.send()
			if n := strings.Count(reply.Body, beats[d]); n < 4 || reply.Text != "Reading on." || reply.Prompt != r.lastTurn().Prompt {
				r.Errorf("%d heartbeats in %s", n, reply.Body)
			}
			c.work(2)
			r.checkCalls(0)
			c.checkExport()
		})
	})
}

func TestErrorKeepsItsStatusUntilTheFirstHeartbeat(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		withFakeTime(t, d, func(r *rig, c *client) {
			for wait, status := range map[time.Duration]int{-time.Second: http.StatusTooManyRequests, time.Second: http.StatusOK} {
				r.script(fake.Reply{Status: http.StatusTooManyRequests, Text: "slow down"})
				r.occupy(heartbeatAfter + wait)
				c.fails(status, "slow down")
			}
			c.work(2)
			c.checkExport()
		})
	})
}

func TestIdleSessionLeavesMemory(t *testing.T) {
	withFakeTime(t, fake.Chat, func(r *rig, c *client) {
		after := func(idle time.Duration) string {
			time.Sleep(idle)
			synctest.Wait()
			r.gateway.sessions.mu.Lock()
			defer r.gateway.sessions.mu.Unlock()
			switch s := r.gateway.sessions.live[c.session]; {
			case s == nil:
				return "nothing"
			case s.log == nil:
				return "no log"
			}
			return "all"
		}
		c.work(1)
		equal(r, "in memory after a pause", after(idleLog/2), "all")
		equal(r, "in memory when idle", after(2*idleLog), "nothing")
		for len(r.summaries()) == 0 {
			c.work(1)
			synctest.Wait()
		}
		equal(r, "in memory with a summary", after(2*idleLog), "no log")
		equal(r, "in memory a day later", after(2*idleSession), "nothing")
		c.work(1)
		equal(r, "prefix moves", r.prefixMoves(), len(c.handoffs()))
		c.checkExport()
	})
}
