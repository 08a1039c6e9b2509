package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
)

const otherKey = "sk-dummy-of-the-other"

// tapped serves h, and writes each request but its body to seen.
func tapped(t *testing.T, seen *logBuffer, h http.Handler) string {
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(seen, r.Method, r.RequestURI, r.Header)
		h.ServeHTTP(w, r)
	}))
}

func otherUpstream(t *testing.T, url string) string {
	t.Setenv("HANDOFF_TEST_OTHER_KEY", otherKey)
	return "upstreams: {other: {url: '" + url + "', apiKeyEnv: HANDOFF_TEST_OTHER_KEY, models: {small: {window: 8k}, fake: {}, plain: }}}"
}

// post sends a request with a credential in every place where one may be.
func post(g *Gateway, path, body string) *httptest.ResponseRecorder {
	req, w := httptest.NewRequest(http.MethodPost, path+"?key="+apiKey, strings.NewReader(body)), httptest.NewRecorder()
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "Cookie", "X-Vendor-Secret"} {
		req.Header.Set(name, apiKey)
	}
	g.ServeHTTP(w, req)
	return w
}

func TestASessionMovesBetweenServersAndEachGetsItsOwnKey(t *testing.T) {
	for _, d := range fake.Dialects() {
		t.Run(string(d), func(t *testing.T) {
			var atDefault, atOther logBuffer
			other := newModel(t, d, fake.Options{Window: 8 << 10, Flavour: fake.Opaque, Density: 1.2}, "")
			r := newModel(t, d, fake.Options{Window: 64 << 10}, otherUpstream(t, tapped(t, &atOther, other.model)))
			r.upstream = tapped(t, &atDefault, r.model)
			r.url = r.serve()
			c := r.client()
			c.Header.Set("X-Vendor-Secret", apiKey)
			as := func(model string) {
				c.next(prose(len(c.History), 700))
				reply := must(c.Post(t.Context(), wire.Members(c.Body()).With("model", wire.Marshal(model)).String()))
				c.History, c.session = append(c.History, reply.Message), reply.Header.Get(SessionHeader)
			}
			for range 12 {
				as("fake") // both have it, so it stays with the default
			}
			equal(t, "requests to the other", atOther.String(), "")
			for range 3 {
				as("small")
			}
			other.sees(handoffMark, true)
			other.checkCalls(0)
			as("unlisted")
			equal(t, "turns at each, and sessions", []int{len(r.turns()), len(other.turns()), r.sessionCount()}, []int{13, 3, 1})
			if len(other.summaries()) == 0 {
				t.Error("the other wrote no summary")
			}
			post(r.gateway, "/api/v1"+apiRoute(r.gateway.endpoints[0].Path()), `{"model":"plain","messages":[{"role":"user","content":"Hi."}]}`)
			equal(t, "turns at the other", len(other.turns()), 4)

			for line := range strings.Lines(atOther.String()) {
				if strings.Contains(line, apiKey) || !strings.Contains(line, otherKey) {
					t.Errorf("the other got %s", line)
				}
			}
			for line := range strings.Lines(atDefault.String()) {
				if strings.Contains(line, otherKey) || !strings.Contains(line, apiKey) {
					t.Errorf("the default got %s", line)
				}
			}
		})
	}
}

func TestWhatPassesThroughFollowsItsModel(t *testing.T) {
	var atOther logBuffer
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })
	g := newModel(t, fake.Chat, fake.Options{}, otherUpstream(t, tapped(t, &atOther, echo))).open()
	const body = `{"model":"small","previous_response_id":"r","input":"x"}`
	for path, routed := range map[string]bool{"/v1/responses": true, "/v1/embeddings": true, "/v1/fine_tuning/jobs": false, "/api/pull": false} {
		equal(t, path+" is routed", post(g, path, body).Body.String() == body, routed)
	}
	if seen := atOther.String(); strings.Contains(seen, apiKey) || strings.Count(seen, "Bearer "+otherKey) != 2 {
		t.Errorf("the other got %s", seen)
	}
}

func TestTheModelListHasThemAll(t *testing.T) {
	for _, tt := range []struct {
		status     int
		list, want string
	}{
		{200, `{"data":[{"id":"own"},{"id":"fake"}]}`, "200 own fake plain small"},
		{200, `{"data":[{"id":"own"}],"has_more":true}`, "200 own"},
		{503, `{}`, "200 fake plain small"},
		{401, `{}`, "401"},
	} {
		r := newModel(t, fake.Chat, fake.Options{}, otherUpstream(t, listen(t, http.NotFoundHandler())))
		r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(tt.status)
			_, _ = io.WriteString(w, tt.list)
		}))
		w := httptest.NewRecorder()
		r.open().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/w/shop/v1/models", nil))
		got := []string{fmt.Sprint(w.Code)}
		for _, entry := range wire.Members(w.Body.String()).Array("data") {
			got = append(got, wire.Members(entry).Text("id"))
		}
		equal(t, tt.list, strings.Join(got, " "), tt.want)
	}
}

func TestConversationsUnderAServicesOwnPrefixAreCompacted(t *testing.T) {
	for _, tt := range []struct{ base, prefix string }{
		{"", "/api/v1"}, {"/api/v1", "/api/v1"}, {"", "/v1beta/openai"}, {"", "/openai/deployments/d"},
	} {
		r := newModel(t, fake.Chat, fake.Options{Window: 8 << 10}, "upstreams: {default: {models: {fake: {window: 8k}}}}")
		r.upstream = listen(t, http.StripPrefix(tt.prefix, r.model)) + tt.base
		g := r.open()
		r.url = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			g.ServeHTTP(w, withPath(req, "/w/shop"+tt.prefix+"/chat/completions"))
		}))
		r.client().workUntilHandoff()
		if len(r.summaries()) == 0 {
			t.Errorf("%+v: no summary reached the server", tt)
		}
	}
}

func TestAnUnknownConversationPassesWithOneWarning(t *testing.T) {
	r := newModel(t, fake.Chat, fake.Options{}, "")
	r.upstream = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _, _ = w.Write(must(io.ReadAll(req.Body))) }))
	g := r.open()
	const gemini = `{"contents":[{"role":"user","parts":[]}]}`
	for _, tt := range []struct {
		path, body string
		warnings   int
	}{
		{"/v1/threads/t/messages", `{"role":"user","content":"Hi."}`, 0},
		{"/v1/rerank", `{"documents":["a",{"text":"b"}]}`, 0},
		{"/v1/rerank", `{"documents":[`, 0},
		{"/v1beta/models/m:generateContent", gemini, 1},
		{"/v1beta/models/m:generateContent", gemini, 1},
	} {
		equal(t, tt.path, post(g, tt.path, tt.body).Body.String(), tt.body)
		equal(t, "warnings", strings.Count(r.log.String(), "uncompacted"), tt.warnings)
	}
}
