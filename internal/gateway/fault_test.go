package gateway

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	fake "github.com/handoff/handoff/internal/fakemodel"
)

func TestTwoGatewaysShareAFolder(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c, urls := r.client(), []string{r.url, r.serve()}
		for step := range 18 {
			c.URL = urls[step%2]
			c.work(1)
		}
		equal(t, "prefix moves", r.prefixMoves(), len(c.handoffs()))
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestSameRequestTwiceAtOnce(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c, urls := r.client(), []string{r.url, r.serve()}
		for step := range 14 {
			c.next(prose(step, 700))
			twin := c.clone()
			twin.URL = urls[step%2]
			var sending sync.WaitGroup
			sending.Go(func() {
				if _, err := twin.Send(t.Context()); err != nil {
					t.Error(err)
				}
			})
			c.send()
			sending.Wait()
		}
		c.next("more")
		c.send()
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestBrokenReplyIsAnErrorAndIsNotStored(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(1)
		for _, c.Stream = range []bool{true, false} {
			for _, fault := range []fake.Fault{fake.Reset, fake.Tear, fake.ErrorEvent} {
				c.next("more")
				r.model.Reload(func(o *fake.Options) {
					o.Turn = func(*fake.Request) fake.Reply { return fake.Reply{Text: "Half a thought.", Fault: fault} }
				})
				if reply, err := c.Send(t.Context()); err == nil || !strings.Contains(reply.Body, `"error"`) {
					t.Fatalf("fault %d, stream %t: got %v, %s", fault, c.Stream, err, reply.Body)
				}
				c.checkExport()
				r.script()
				c.work(1)
			}
		}
		c.checkExport()
	})
}

func TestRateLimitPassesOnWithItsHeaders(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		r.script(fake.Reply{Status: http.StatusTooManyRequests, Text: "slow down", Header: http.Header{"Retry-After": {"7"}}})
		equal(t, "Retry-After", c.fails(http.StatusTooManyRequests, "slow down").Header.Get("Retry-After"), "7")
		c.work(2)
		equal(t, "sessions", r.sessionCount(), 1)
		c.checkExport()
	})
}

func TestUpstreamClosesEachConnection(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{
			Turn:    func(*fake.Request) fake.Reply { return fake.Reply{Text: "Noted.", Fault: fake.CloseAfter} },
			Summary: func(*fake.Request) fake.Reply { return fake.Reply{Text: fake.ValidSummary, Fault: fake.CloseAfter} },
		}, "")
		c := r.client()
		c.work(20)
		r.sees("The scripted model has read everything", true)
		c.checkExport()
	})
}

func TestClientLeavesAStreamThatHangs(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		r.script(fake.Reply{Text: "live text", Fault: fake.Stall})
		resp, err := c.Open(t.Context(), c.Body())
		if err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), `"live"`); {
			if !lines.Scan() {
				t.Fatal("the stream ended without its text")
			}
		}
		resp.Body.Close()
		<-r.served
		<-r.lastTurn().Gone
		c.work(2)
		equal(t, "sessions", r.sessionCount(), 1)
		c.checkExport()
	})
}

func TestSummaryOutlivesTheClientAndRunsAlone(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		ctx, leave := context.WithCancel(t.Context())
		release := make(chan struct{})
		r := newRig(t, d, fake.Options{Summary: func(*fake.Request) fake.Reply {
			leave()
			<-release
			return fake.Reply{Text: fake.ValidSummary}
		}}, "")
		c := r.client()
		c.grow(12)
		if _, err := c.Send(ctx); err == nil {
			t.Fatal("no summary was asked for")
		}
		<-r.served
		equal(t, "turns beside the summary", len(r.turns()), 0)
		close(release)
		c.send()
		r.sees("The scripted model has read everything", true)
		asked := map[string]bool{}
		for _, call := range r.summaries() {
			if asked[string(call.Body)] {
				t.Error("a summary was asked for twice")
			}
			asked[string(call.Body)] = true
		}
		c.checkExport()
	})
}
