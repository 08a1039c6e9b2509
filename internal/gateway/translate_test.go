package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func inEachTranslatedDialect(t *testing.T, test func(*testing.T, fake.Dialect)) {
	t.Parallel()
	for _, d := range []fake.Dialect{fake.Messages, fake.Responses} {
		t.Run(string(d), func(t *testing.T) { test(t, d) })
	}
}

// servePosts starts the gateway in front of h, and returns a list of the paths posted to so far.
func (r *rig) servePosts(h http.Handler) (posted func() []string) {
	var mu sync.Mutex
	var paths []string
	r.upstream = listen(r.T, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			mu.Lock()
			paths = append(paths, req.URL.Path)
			mu.Unlock()
		}
		h.ServeHTTP(w, req)
	}))
	r.url = r.serve()
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(paths)
	}
}

func TestAWholeSessionOnAChatOnlyServer(t *testing.T) {
	inEachTranslatedDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, stream := range []bool{true, false} {
			r := newModel(t, d, fake.Options{ChatOnly: true, Thinking: true, ReplayReasoning: true}, "")
			posted := r.servePosts(r.model)
			c := r.client()
			c.Stream = stream
			c.send()
			learnt := len(posted())
			c.Answer("The deploy password is marmalade.")
			c.workUntilHandoff()
			r.sees("marmalade", false)

			r.script(fake.Reply{Text: "Let me look. ", Calls: []fake.ToolCall{search}}, fake.Reply{Text: "Found it."})
			c.Answer("What was it?")
			reply := c.send()
			if !strings.HasSuffix(reply.Text, "Found it.") || strings.Contains(reply.Body, search.Name) {
				t.Errorf("the client got %s", reply.Body)
			}
			equal(t, "reported prompt", reply.Prompt, r.lastTurn().Prompt)

			c.ask("Thank you.")
			r.sees("marmalade", true)
			equal(t, "prefix moves", r.prefixMoves(), 1)
			equal(t, "sessions", r.sessionCount(), 1)
			r.checkCalls(0)
			c.checkExport()
			for _, call := range r.model.Calls() {
				equal(t, "keys", []string{call.Header.Get("Authorization"), call.Header.Get("X-Api-Key")}, []string{"Bearer " + apiKey, ""})
			}
			for _, path := range posted()[learnt:] {
				if strings.HasPrefix(path, d.Path()) {
					t.Fatalf("%s was asked again", path)
				}
			}
		}
	})
}

func TestATranslatedOverflowIsMended(t *testing.T) {
	inEachTranslatedDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{ChatOnly: true, Window: 16384}, "")
		c := r.client()
		c.work(12)
		r.model.Reload(func(o *fake.Options) { o.Window = 6000 })
		c.work(2)
		if !slices.ContainsFunc(r.model.Calls(), func(c fake.Call) bool { return c.Overflow }) {
			t.Error("nothing overflowed")
		}
	})
}

func TestOnlyAMissingRouteIsTranslated(t *testing.T) {
	inEachTranslatedDialect(t, func(t *testing.T, d fake.Dialect) {
		own, hub := d.Path(), fake.Chat.Path()
		for _, tt := range []struct {
			name, setting string
			status        int
			body          string
			want          []string // the posts for two requests
		}{
			{"no route", "auto", 404, `{"detail":"Not Found"}`, []string{own, hub, hub}},
			{"an empty 404", "auto", 404, "", []string{own, hub, hub}},
			{"a web page", "auto", 404, `<html><p id="models">Not found`, []string{own, hub, hub}},
			{"no such method", "auto", 405, "", []string{own, hub, hub}},
			{"an unknown model", "auto", 404, `{"error":{"message":"model 'big' not found"}}`, []string{own, own}},
			{"an unknown item", "auto", 404, `{"error":{"message":"Item with id 'rs_1' not found."}}`, []string{own, own}},
			{"forbidden", "false", 404, "", []string{own, own}},
			{"forced", "true", 400, "", []string{hub, hub}},
		} {
			r := newModel(t, d, fake.Options{}, "upstreams: {default: {translate: "+tt.setting+"}}")
			posted := r.servePosts(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if req.URL.Path != own {
					r.model.ServeHTTP(w, req)
					return
				}
				w.WriteHeader(tt.status)
				_, _ = io.WriteString(w, tt.body)
			}))
			for range 2 {
				_, err := r.client().Send(t.Context())
				equal(t, tt.name+": answered", err == nil, slices.Contains(tt.want, hub))
			}
			equal(t, tt.name, slices.DeleteFunc(posted(), func(path string) bool { return path != own && path != hub }), tt.want)
		}
	})
}

func TestAServerWithNeitherRouteHasShownNothing(t *testing.T) {
	r := newModel(t, fake.Messages, fake.Options{}, "")
	posted := r.servePosts(http.NotFoundHandler())
	for range 2 {
		r.client().fails(http.StatusNotFound, `"type":"not_found_error"`)
	}
	equal(t, "tries of its own route", strings.Count(strings.Join(posted(), " ")+" ", "/messages "), 2)
}

func TestOneMissingRouteSaysNothingOfAnother(t *testing.T) {
	r := newModel(t, fake.Messages, fake.Options{}, "")
	posted := r.servePosts(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == fake.Messages.Path() {
			http.NotFound(w, req)
			return
		}
		req.URL.Path = strings.TrimPrefix(req.URL.Path, "/anthropic")
		r.model.ServeHTTP(w, req)
	}))
	must(r.client().Send(t.Context()))
	c := r.client()
	c.URL += "/anthropic"
	must(c.Send(t.Context()))
	equal(t, "sent as it came", slices.Contains(posted(), "/anthropic/v1/messages"), true)
}

func TestWhatTranslationCannotCarry(t *testing.T) {
	r := newRig(t, fake.Messages, fake.Options{ChatOnly: true}, "")
	const request = `{"model":"fake","stream":true,"max_tokens":99,"service_tier":"auto","messages":[{"role":"user","content":[BLOCK]}]}`
	post := func(block string) (fake.Response, error) {
		return r.client().Post(t.Context(), strings.Replace(request, "BLOCK", block, 1))
	}
	for range 2 {
		must(post(`{"type":"text","text":"Hello."}`))
	}
	equal(t, "warnings", strings.Count(r.log.String(), "service_tier"), 1)

	reply, _ := post(`{"type":"container_upload","file_id":"f"}`)
	if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, "container_upload") {
		t.Errorf("HTTP %d: %s", reply.Status, reply.Body)
	}
}

func TestTranslationKeepsWhatTheServiceNeeds(t *testing.T) {
	r := newModel(t, fake.Messages, fake.Options{}, "upstreams: {default: {translate: true}}")
	bodies := make(chan string, 100)
	r.servePosts(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/api/v1/chat/completions" {
			http.NotFound(w, req)
			return
		}
		body := string(must(io.ReadAll(req.Body)))
		if strings.Contains(body, `"max_tokens"`) {
			http.Error(w, "Unsupported parameter: use max_completion_tokens.", http.StatusBadRequest)
			return
		}
		bodies <- body
		r.model.ServeHTTP(w, httptest.NewRequest(http.MethodPost, fake.Chat.Path(), strings.NewReader(body)))
	}))
	c := r.client()
	c.URL += "/api"
	if _, err := c.Post(t.Context(), strings.Replace(c.Body(), "{", `{"cache_salt":"mine",`, 1)); err != nil {
		t.Fatal(err)
	}
	if body := <-bodies; !strings.Contains(body, `"cache_salt":"mine"`) || !strings.Contains(body, `"max_completion_tokens":1024`) {
		t.Errorf("the server got %s", body)
	}
}
