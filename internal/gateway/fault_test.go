package gateway

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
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

func TestSessionChangesWhileARequestComesIn(t *testing.T) {
	for name, change := range map[string]func(*client){
		"deleted": func(twin *client) {
			if err := twin.rig.gateway.Store.Delete(twin.rig.Context(), twin.session); err != nil {
				twin.rig.Error(err)
			}
		},
		"continued elsewhere": func(twin *client) { twin.work(2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, fake.Chat, fake.Options{Window: 32768}, "")
			c, g := r.client(), r.open()
			meanwhile := func() {}
			c.URL = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				body := req.Body
				req.Body = io.NopCloser(readerFunc(func(p []byte) (int, error) {
					meanwhile()
					return body.Read(p)
				}))
				g.ServeHTTP(w, req)
			}))
			c.work(8)
			if err := g.Store.RequestCompaction(t.Context(), c.session, ""); err != nil {
				t.Fatal(err)
			}
			twin := c.clone()
			twin.URL = r.url
			meanwhile = sync.OnceFunc(func() { change(twin) })
			c.next("Something else.")
			if c.send(); c.session == twin.session {
				t.Error("the request went on in a session that had changed")
			}
			if name == "deleted" {
				equal(t, "handoffs that were asked of the old session", len(c.handoffs()), 0)
			}
			c.work(2)
			c.checkExport()
		})
	}
}

func TestWhatCannotBeStoredCostsNoModelCall(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	c := r.client()
	c.work(1)
	if err := r.gateway.Store.Close(); err != nil {
		t.Fatal(err)
	}
	c.next("More.")
	c.fails(http.StatusInternalServerError, "could not be stored")
	equal(t, "turns", len(r.turns()), 1)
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

func TestAnAnswerWithoutAReplyIsABadGateway(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newModel(t, d, fake.Options{}, "")
		r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Method != http.MethodPost {
				r.model.ServeHTTP(w, req)
			}
		}))
		r.url = r.serve()
		c := r.client()
		for _, c.Stream = range []bool{true, false} {
			c.fails(http.StatusBadGateway, "no reply")
		}
	})
}

func TestAnEndlessReplyEndsAtItsLimit(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 1 << 30}, "")
	r.script(fake.Reply{Text: "Hello", Calls: []fake.ToolCall{{Name: "write", Arguments: `"` + strings.Repeat("a", 17<<20) + `"`}}})
	c := r.client()
	c.Stream = false
	c.fails(http.StatusBadGateway, "over the limit of 16 MB")
}

func TestASummaryGivesWayOnceItsClientHasLeft(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	r := newRig(t, fake.Chat, fake.Options{Summary: func(request *fake.Request) fake.Reply {
		leave()
		<-request.Gone // a silent server
		return fake.Reply{}
	}}, "")
	c := r.client()
	c.grow(12)
	if _, err := c.Send(ctx); err == nil {
		t.Fatal("no summary was asked for")
	}
	other := r.client()
	other.History[0].Text = "Hello."
	equal(t, "another session's reply", other.send().Text, "Reading on.")
}

func TestRequestsThatNeedOneSummaryShareIt(t *testing.T) {
	summaries := func(twins int) (calls, sessions int) {
		var c *client
		var sending sync.WaitGroup
		var r *rig
		join := sync.OnceFunc(func() {
			for range twins {
				twin := c.clone()
				sending.Go(func() { twin.send() })
			}
			for waiting := 0; waiting <= twins; runtime.Gosched() {
				s := r.gateway.sessions.all()[0]
				s.locked(func() { waiting = len(s.turns) })
			}
		})
		r = newRig(t, fake.Chat, fake.Options{Summary: func(*fake.Request) fake.Reply {
			join()
			return fake.Reply{Text: fake.ValidSummary}
		}}, "")
		c = r.client()
		c.grow(12)
		c.clone().send()
		sending.Wait()
		return len(r.summaries()), r.sessionCount()
	}
	alone, _ := summaries(0)
	calls, sessions := summaries(2)
	equal(t, "summary calls and sessions", []int{calls, sessions}, []int{alone, 1})
}

func TestAnOverflowWithoutANumberLeavesAReportedWindowAlone(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{Window: 131072}, "")
	c := r.client()
	c.work(8)
	r.script(fake.Reply{Status: http.StatusBadRequest, Text: "Your input exceeds the context window of this model."})
	c.work(1)
	equal(t, "window", r.gateway.Routes.Default().Target("fake").Window(t.Context()), 131072)
}
