package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
)

func TestBadBodyGetsAnErrorInTheDialect(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		deep := `{"x":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "," + c.Body()[1:]
		for body, wording := range map[string]string{"": "cannot read", "[]": "cannot read", c.Body()[:len(c.Body())-20]: "cannot read", deep: "256"} {
			reply, _ := c.Post(t.Context(), body)
			if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, wording) ||
				strings.Contains(reply.Body, `"type":"error"`) != (d == fake.Messages) {
				t.Errorf("%.20s: HTTP %d, %s", body, reply.Status, reply.Body)
			}
		}
		equal(t, "calls and sessions", len(r.model.Calls())+r.sessionCount(), 0)
	})
}

func TestBodyOverTheLimit(t *testing.T) {
	r := newRig(t, fake.Chat, fake.Options{}, "")
	spaces := readerFunc(func(p []byte) (int, error) { return len(p), nil })
	for _, declared := range []int64{wire.MaxBody + 1, -1} {
		req, w := httptest.NewRequest(http.MethodPost, fake.Chat.Path(), io.LimitReader(spaces, wire.MaxBody+1)), httptest.NewRecorder()
		req.ContentLength = declared
		if r.gateway.ServeHTTP(w, req); w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(w.Body.String(), "64 MB") {
			t.Errorf("length %d: HTTP %d, %s", declared, w.Code, w.Body)
		}
	}
}

func TestUpstreamThatDoesNotAnswerIsNamed(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newModel(t, d, fake.Options{}, "")
		r.upstream = listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		r.url = r.serve()
		r.client().fails(http.StatusBadGateway, "cannot reach upstream "+r.upstream)
	})
}

func TestBrokenUnicodePassesThrough(t *testing.T) {
	const broken = "caf\xe9 \\ud83d"
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.History[0].Text = "PLACE"
		for range 12 {
			reply := must(c.Post(t.Context(), strings.Replace(c.Body(), "PLACE", broken, 1)))
			c.History, c.session = append(c.History, reply.Message), reply.Header.Get(SessionHeader)
			c.next(prose(len(c.History), 700))
		}
		r.sees(handoffMark, true)
		if !strings.Contains(string(r.turns()[0].Body), broken) || !strings.Contains(string(c.export()), broken) || r.sessionCount() != 1 {
			t.Error("the bytes changed on their way to the model or the store")
		}
	})
}

func TestNothingIsSentThatWasNotStored(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c, st := r.client(), r.gateway.Store
		r.model.Reload(func(o *fake.Options) {
			o.Turn = func(*fake.Request) fake.Reply {
				_ = st.Close()
				return fake.Reply{Text: "Too late."}
			}
		})
		c.fails(http.StatusOK, "could not be stored")
		c.fails(http.StatusInternalServerError, "could not be stored")
		equal(t, "calls", len(r.model.Calls()), 1)
		c.URL = r.serve()
		r.script()
		c.work(2)
		c.checkExport()
	})
}

func TestOtherRoutesPassThrough(t *testing.T) {
	r := newModel(t, fake.Chat, fake.Options{}, "")
	r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, req.URL.RequestURI()+" "+req.Header.Get("Authorization")+" "+string(must(io.ReadAll(req.Body))))
	}))
	g := r.open()
	for _, test := range []struct{ path, body, want string }{
		{"/healthz", "", "ok\n"},
		{"/v1/embeddings?a=b%20c", "text", "/v1/embeddings?a=b%20c key text"},
		{"/w/shop/v1/models", "", "/v1/models key "},
		{"/v1/responses/compact", "{}", "/v1/responses/compact key {}"},
		{"/v1/responses", `{"previous_response_id":"r","input":"x"}`, `/v1/responses key {"previous_response_id":"r","input":"x"}`},
	} {
		req, w := httptest.NewRequest(http.MethodPost, test.path, strings.NewReader(test.body)), httptest.NewRecorder()
		req.Header.Set("Authorization", "key")
		g.ServeHTTP(w, req)
		equal(t, test.path, w.Body.String(), test.want)
	}
	equal(t, "sessions", r.sessionCount(), 0)
}

func TestNoTextIsLoggedAndNoKeyKept(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Summary: func(*fake.Request) fake.Reply {
			return fake.Reply{Status: http.StatusBadRequest, Text: firstPrompt}
		}}, "")
		c := r.client()
		c.workUntilHandoff()
		c.next("more")
		r.script(fake.Reply{Status: http.StatusUnauthorized, Text: apiKey})
		c.fails(http.StatusUnauthorized, apiKey)
		log := r.log.String()
		for text, want := range map[string]bool{"cacheAlignment": true, apiKey: false, "checkout": false, "cart": false, "programmer": false} {
			equal(t, "the log holds "+text, strings.Contains(log, text), want)
		}
		for _, path := range must(filepath.Glob(filepath.Join(r.dir, "*"))) {
			equal(t, path+" holds the key", strings.Contains(string(must(os.ReadFile(path))), apiKey), false)
		}
	})
}
