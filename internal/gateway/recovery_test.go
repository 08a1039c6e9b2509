package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestSummaryCallThatBreaksIsMadeAgain(t *testing.T) {
	const broken = fake.ValidSummary + "- BAD"
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for name, fault := range map[string]fake.Reply{
			"reset":         {Text: broken, Fault: fake.Reset},
			"half an event": {Text: broken, Fault: fake.Tear},
			"error event":   {Text: broken, Fault: fake.ErrorEvent},
			"rate limit":    {Text: broken, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0"}}},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				var calls atomic.Int64
				r := newRig(t, d, fake.Options{Summary: func(*fake.Request) fake.Reply {
					if calls.Add(1) == 1 {
						return fault
					}
					return fake.Reply{Text: fake.ValidSummary}
				}}, "")
				c := r.client()
				c.grow(12)
				c.send()
				r.sees("The scripted model has read everything", true)
				r.sees("BAD", false)
				equal(t, "mechanical", c.handoffs()[0].Checkpoint.Method == conversation.Mechanical, false)
				r.checkCalls(0)
				c.checkExport()
			})
		}
	})
}

func TestClientLeavesAnUpstreamThatNeverAnswers(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		ctx, leave := context.WithCancel(t.Context())
		r := newRig(t, d, fake.Options{Turn: func(request *fake.Request) fake.Reply {
			leave()
			<-request.Gone
			return fake.Reply{Text: "Too late."}
		}}, "")
		c := r.client()
		if _, err := c.Send(ctx); err == nil {
			t.Fatal("the request was answered")
		}
		<-r.served
		r.script()
		c.workUntilHandoff() // a summary cannot start while a turn holds the server
		equal(t, "sessions", r.sessionCount(), 1)
		c.checkExport()
	})
}

func TestSameRequestTwiceAtOnceSharesItsSummary(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.send()
		c.grow(12)
		twin, done := c.clone(), make(chan error)
		go func() {
			_, err := twin.Send(t.Context())
			done <- err
		}()
		c.send()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		c.next("more")
		c.send()
		equal(t, "handoffs made", strings.Count(r.log.String(), "msg=handoff"), 1)
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestClientThatStripsThinkingWastesNoSummary(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Turn: func(request *fake.Request) fake.Reply {
			return fake.Reply{Text: fmt.Sprint("<think>Hm.</think>\nNoted ", len(request.Body))}
		}}, "")
		c := r.client()
		c.Tools = nil
		for len(c.handoffs()) == 0 {
			if n := len(c.History) - 1; n > 0 {
				_, c.History[n].Text, _ = strings.Cut(c.History[n].Text, "</think>\n")
			}
			c.work(1)
		}
		equal(t, "summary attempts", strings.Count(r.log.String(), "msg=summary"), 1)
		c.checkExport()
	})
}
