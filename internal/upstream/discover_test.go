package upstream

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	plainList    = `{"data":[{"id":"m"}]}`
	swapList     = `{"data":[{"id":"a/m","owned_by":"llama-swap"},{"id":"v","owned_by":"llama-swap"}]}`
	routerProps  = `{"role":"router","default_generation_settings":{"n_ctx":0}}`
	ollamaPS     = `{"models":[{"name":"big:70b","context_length":65536},{"name":"m:latest","context_length":4096}]}`
	vLLMList     = `{"data":[{"id":"m","owned_by":"vllm","max_model_len":16384},{"id":"lora","parent":"m","max_model_len":null}]}`
	sgLangList   = `{"data":[{"id":"m","owned_by":"sglang","max_model_len":32768}]}`
	lmStudioList = `{"models":[{"key":"cold","max_context_length":131072,"loaded_instances":[]},
		{"key":"m","max_context_length":262144,"loaded_instances":[
		{"id":"wide","config":{"context_length":8192}},{"id":"narrow","config":{"context_length":4096}}]}]}`
	openRouterList = `{"data":[{"id":"a/m","context_length":200000,"top_provider":{"context_length":131072}},
		{"id":"a/m:free","context_length":8192,"top_provider":{"context_length":null}}]}`
	anthropicList = `{"data":[{"id":"m-1","max_input_tokens":200000,"max_tokens":64000}],"has_more":true}`
)

func TestDiscovery(t *testing.T) {
	const shrug = `{"error":"Unexpected endpoint or method."}`
	studio := routes{"/props": shrug, "/api/ps": shrug, "/api/v1/models": lmStudioList}
	for name, tt := range map[string]struct {
		routes     routes
		model      string
		want       Window
		selfHosted bool
	}{
		"llama.cpp":            {routes{"/props": props(8192)}, "any", Window{8192, "llama.cpp /props"}, true},
		"router":               {routes{"/props": routerProps, "/props?model=a%2Fb%3AQ4": props(4096)}, "a/b:Q4", Window{4096, "llama.cpp /props"}, true},
		"router, not loaded":   {routes{"/props": routerProps, "/props?model=m": "400 {}"}, "m", Window{}, true},
		"vLLM":                 {routes{"/v1/models": vLLMList}, "m", Window{16384, "vLLM /v1/models"}, true},
		"vLLM adapter":         {routes{"/v1/models": vLLMList}, "lora", Window{16384, "vLLM /v1/models"}, true},
		"SGLang, any name":     {routes{"/v1/models": sgLangList}, "default", Window{32768, "SGLang /v1/models"}, true},
		"Ollama":               {routes{"/api/ps": ollamaPS}, "M", Window{4096, "Ollama /api/ps"}, true},
		"Ollama, latest":       {routes{"/api/ps": ollamaPS}, "m:latest", Window{4096, "Ollama /api/ps"}, true},
		"Ollama, other tag":    {routes{"/api/ps": ollamaPS}, "big", Window{}, true},
		"LM Studio instance":   {studio, "wide", Window{8192, "LM Studio /api/v1/models"}, true},
		"LM Studio key":        {studio, "m", Window{4096, "LM Studio /api/v1/models"}, true},
		"LM Studio, unloaded":  {studio, "cold", Window{}, true},
		"OpenRouter":           {routes{"/v1/models": openRouterList}, "a/m", Window{131072, "/v1/models"}, false},
		"OpenRouter, listed":   {routes{"/v1/models": openRouterList}, "a/m:free", Window{8192, "/v1/models"}, false},
		"OpenRouter, unlisted": {routes{"/v1/models": openRouterList}, "a/m:nitro", Window{131072, "/v1/models"}, false},
		"Anthropic":            {routes{"/v1/models": anthropicList}, "m-1", Window{200000, "/v1/models"}, false},
		"Anthropic alias":      {routes{"/v1/models": anthropicList, "/v1/models/m": `{"max_input_tokens":1000000}`}, "m", Window{1000000, "/v1/models"}, false},
		"DeepSeek":             {routes{"/v1/models": `{"data":[{"id":"m","context_window":1048576}]}`}, "m", Window{1048576, "/v1/models"}, false},
		"llama-swap":           {routes{"/v1/models": swapList, "/upstream/a/m/v1/models": plainList, "/upstream/a/m/props": props(4096)}, "a/m", Window{4096, "llama-swap /props"}, true},
		"llama-swap, vLLM":     {routes{"/v1/models": swapList, "/upstream/v/v1/models": vLLMList}, "v", Window{16384, "llama-swap /v1/models"}, true},
		"llama-swap, bad name": {routes{"/v1/models": swapList, "/upstream/../v1/models": vLLMList}, "..", Window{}, true},
		"silent":               {routes{"/v1/models": plainList}, "m", Window{}, false},
		"web pages":            {routes{"/props": "<html>", "/api/ps": "403 no", "/v1/models": vLLMList}, "m", Window{16384, "vLLM /v1/models"}, true},
		"negative":             {routes{"/props": props(-1)}, "m", Window{}, false},
		"oversized reply":      {routes{"/props": strings.Repeat(" ", maxReply) + props(8192)}, "m", Window{}, false},

		"a hosted model's name on a small server": {
			routes{"/props": props(49152), "/v1/models": openRouterList}, "a/m", Window{49152, "llama.cpp /props"}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			backend := httptest.NewServer(&fake{routes: tt.routes})
			defer backend.Close()
			s := newServer(t, Options{URL: backend.URL + "/v1"})
			if got := s.Window(t.Context(), tt.model, nil); got != tt.want || s.SelfHosted() != tt.selfHosted {
				t.Errorf("got %+v, self-hosted %t; want %+v, %t", got, s.SelfHosted(), tt.want, tt.selfHosted)
			}
		})
	}
}

// Ollama truncates without an error, so the first request already needs the window.
func TestOllamaLoadsBeforeFirstRequest(t *testing.T) {
	const (
		small  = `"details":{"format":"gguf","family":"qwen3","parameter_size":"8B","quantization_level":"Q4_K_M"}`
		large  = `"details":{"format":"gguf","family":"qwen3","parameter_size":"32B","quantization_level":"Q4_K_M"}`
		others = `{"models":[{"name":"a","context_length":2048,` + large + `},{"name":"b","context_length":4096,` + small + `}]}`
	)
	for name, tt := range map[string]struct {
		before, after, show string
		want                int
	}{
		"not loaded":                  {`{"models":[]}`, ollamaPS, "", 4096},
		"loaded with another num_ctx": {`{"models":[{"name":"m:latest","context_length":32768}]}`, ollamaPS, "", 4096},
		"a copy of a loaded model":    {others, others, "{" + small + "}", 4096},
		"run elsewhere":               {others, others, `{"details":{}}`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{routes: routes{"/api/ps": tt.before, "/api/generate": `{"done":true}`, "/api/show": tt.show}}
			f.before = func(r *http.Request) {
				if r.URL.Path == "/api/generate" {
					f.set("/api/ps", tt.after)
				}
			}
			wantWindow(t, piped(t, Options{}, f), "m", tt.want)
			if loads := f.requests("/api/generate"); len(loads) != 1 || loads[0].body != `{"model":"m","stream":false}` {
				t.Errorf("loads: %+v", loads)
			}
		})
	}
}

func TestWindowAppearsLate(t *testing.T) {
	for name, tt := range map[string]struct{ route, early, late string }{
		"Ollama loads":     {"/api/ps", `{"models":[]}`, ollamaPS},
		"LM Studio loads":  {"/api/v1/models", `{"models":[{"key":"m","loaded_instances":[]}]}`, lmStudioList},
		"llama.cpp starts": {"/props", "503 {}", props(4096)},
		"a key arrives":    {"/props", "401 {}", props(4096)},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{routes: routes{tt.route: tt.early}}
			s := piped(t, Options{}, f)
			wantWindow(t, s, "m", 0)
			f.set(tt.route, tt.late)
			wantWindow(t, s, "m", 4096)
		})
	}
}

func TestProbeSendsOnlyThisCallsCredentials(t *testing.T) {
	f := &fake{routes: routes{"/props": props(8192)}}
	s := piped(t, Options{}, f)
	want := http.Header{"Authorization": {"Bearer k"}, "X-Api-Key": {"k"}, "Anthropic-Version": {"2023-06-01"}}
	sent := want.Clone()
	sent.Set("Cookie", "c")
	sent.Set("X-Session-Id", "s")
	s.Window(t.Context(), "m", sent)
	s.Recheck(t.Context(), "m", nil)

	var got []http.Header
	for _, r := range f.requests("") {
		r.header.Del("User-Agent")
		got = append(got, r.header)
	}
	if diff := cmp.Diff([]http.Header{want, {}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestModels(t *testing.T) {
	for name, tt := range map[string]struct {
		routes routes
		want   []string
	}{
		"list":    {routes{"/v1/models": vLLMList}, []string{"m", "lora"}},
		"refused": {routes{"/v1/models": "401 {}"}, nil},
		"Ollama":  {routes{"/api/ps": ollamaPS, "/v1/models": openRouterList}, []string{"big:70b", "m:latest"}},
		"router": {
			routes{"/v1/models": `{"data":[{"id":"a","status":{"value":"unloaded"}},{"id":"b","status":{"value":"loaded"}}]}`},
			[]string{"b"},
		},
	} {
		got := piped(t, Options{}, &fake{routes: tt.routes}).Models(t.Context(), nil)
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheListBesideAMessagesAPI(t *testing.T) {
	f := &fake{routes: routes{"/v1/models": `{"data":[{"id":"m","owned_by":"deepseek","context_window":65536}]}`}}
	s := piped(t, Options{URL: "http://127.0.0.1/anthropic"}, f)
	if got := s.Window(t.Context(), "m", http.Header{"X-Api-Key": {"k"}}); got.Tokens != 65536 || s.ThinkingSwitch() != "thinking" {
		t.Fatalf("got %+v and the switch %q", got, s.ThinkingSwitch())
	}
	if got := f.requests("/v1/models")[0].header.Get("Authorization"); got != "Bearer k" {
		t.Errorf("Authorization: %q", got)
	}
}

func TestModelsLeavesOutWhatLlamaSwapMightLoad(t *testing.T) {
	if got := piped(t, Options{}, &fake{routes: routes{"/v1/models": swapList}}).Models(t.Context(), nil); got != nil {
		t.Errorf("got %q", got)
	}
}
