package upstream

import (
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSurvey(t *testing.T) {
	const (
		twoModels  = `{"data":[{"id":"m:latest"},{"id":"cold"}]}`
		routerList = `{"data":[{"id":"m","status":{"value":"loaded"}},{"id":"cold","status":{"value":"unloaded"}}]}`
	)
	ollama := routes{"/api/ps": `{"models":[{"name":"m:latest","context_length":4096}]}`, "/v1/models": twoModels}
	router := routes{"/props": routerProps, "/props?model=m": props(4096), "/v1/models": routerList}
	for name, tt := range map[string]struct {
		routes routes
		model  string
		want   Survey
	}{
		"Ollama, the loaded one": {ollama, "", Survey{Kind: "Ollama", Model: "m:latest", Strict: true, Window: Window{4096, "Ollama /api/ps"}}},
		"Ollama, asleep":         {ollama, "cold", Survey{Kind: "Ollama", Model: "cold", Strict: true, Asleep: true}},
		"Ollama, empty": {
			routes{"/api/ps": `{"models":[]}`, "/v1/models": `{"object":"list","data":null}`},
			"m",
			Survey{Kind: "Ollama", Model: "m", Strict: true, Asleep: true, Unlisted: true},
		},
		"router, loaded": {router, "m", Survey{Kind: "llama.cpp", Model: "m", Strict: true, Window: Window{4096, "llama.cpp /props"}}},
		"router, asleep": {router, "cold", Survey{Kind: "llama.cpp", Model: "cold", Strict: true, Asleep: true}},
		"llama.cpp, any name": {
			routes{"/props": props(8192), "/v1/models": plainList},
			"x",
			Survey{Kind: "llama.cpp", Model: "x", Unlisted: true, Window: Window{8192, "llama.cpp /props"}},
		},
		"a catalogue's alias": {routes{"/v1/models": openRouterList}, "a/m:nitro", Survey{Model: "a/m:nitro", Window: Window{131072, "/v1/models"}}},
		"no choice":           {routes{"/v1/models": twoModels}, "", Survey{}},
		"llama-swap":          {routes{"/v1/models": swapList, "/upstream/v/v1/models": vLLMList}, "v", Survey{Kind: "llama-swap", Model: "v", Asleep: true}},
		"no list":             {routes{}, "m", Survey{Model: "m"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{routes: tt.routes}
			got, err := piped(t, Options{}, f).Survey(t.Context(), tt.model, nil)
			got.Models = nil
			if diff := cmp.Diff(tt.want, got); err != nil || diff != "" {
				t.Errorf("error %v, diff:\n%s", err, diff)
			}
			if loads := append(f.requests("/api/generate"), f.requests("/props?model=cold")...); len(loads) > 0 {
				t.Errorf("it loaded a model: %+v", loads)
			}
		})
	}
}

func TestSurveySeesThatLlamaWantsAKey(t *testing.T) {
	f := &fake{routes: routes{"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp"}]}`, "/props": "401 {}"}}
	if _, err := piped(t, Options{}, f).Survey(t.Context(), "", nil); !errors.Is(err, StatusError(http.StatusUnauthorized)) {
		t.Errorf("got %v", err)
	}
}
