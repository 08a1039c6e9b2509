package route

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
)

// A loader is as much of Ollama as decides which window a model runs with.
type loader struct {
	mu              sync.Mutex
	trained, memory int
	onlyV1          bool
	loads           []int
	asked           string // the route of the last prompt
}

func (l *loader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []any
		Options  struct {
			Window int `json:"num_ctx"`
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	l.mu.Lock()
	defer l.mu.Unlock()
	reply, loads := "{}", true
	switch path := r.URL.Path; {
	case path == "/api/ps" && len(l.loads) == 0:
		reply, loads = `{"models":[]}`, false
	case path == "/api/ps":
		reply, loads = fmt.Sprintf(`{"models":[{"name":"m","context_length":%d}]}`, l.loads[len(l.loads)-1]), false
	case path == "/api/show":
		reply, loads = fmt.Sprintf(`{"model_info":{"general.architecture":"a","a.context_length":%d}}`, l.trained), false
	case request.Options.Window > l.memory:
		http.Error(w, `{"error":"model requires more system memory"}`, http.StatusInternalServerError)
		return
	case path == "/api/chat" && !l.onlyV1:
		reply = `{"message":{"role":"assistant","content":"OK"},"done":true}`
	case path == "/v1/chat/completions":
		reply = `{"choices":[{"message":{"content":"OK"},"finish_reason":"stop"}]}`
	case path != "/api/generate":
		http.NotFound(w, r)
		return
	}
	if loads {
		l.loads = slices.Compact(append(l.loads, cmp.Or(request.Options.Window, 4096)))
	}
	if len(request.Messages) > 0 {
		l.asked = r.URL.Path
	}
	_, _ = fmt.Fprintln(w, reply)
}

func (l *loader) target(t *testing.T, window int, yaml string) Target {
	t.Helper()
	l.trained, l.memory = cmp.Or(l.trained, 128<<10), cmp.Or(l.memory, 128<<10)
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	cfg, err := config.Parse("config.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	cfg.SetUpstream(server.URL)
	table, err := NewTable(cfg, window, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(table.Close)
	return table.Default().Target("m")
}

// check asks for a summary between two probes, and looks at what all of that loaded.
func (l *loader) check(t *testing.T, target Target, route string, loads ...int) {
	t.Helper()
	target.Recheck(t.Context())
	l.ask(t, target)
	window := target.Recheck(t.Context())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked != route || !slices.Equal(l.loads, loads) || window != loads[len(loads)-1] {
		t.Errorf("window %d through %s after loads of %v, want %s and %v", window, l.asked, l.loads, route, loads)
	}
}

func (*loader) ask(t *testing.T, target Target) {
	t.Helper()
	model, _, err := target.Summariser(compact.DefaultPolicy(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := model.Complete(t.Context(), compact.Call{Instruction: "Summarise."}); err != nil || reply.Text != "OK" {
		t.Fatalf("%q, %v", reply.Text, err)
	}
}

func TestWindowOnOllama(t *testing.T) {
	const own, v1 = "/api/chat", "/v1/chat/completions"
	for name, tt := range map[string]struct {
		server *loader
		window int
		yaml   string
		fixed  []int // of the agents that come, in turn
		route  string
		loads  []int
	}{
		"the flag":              {&loader{}, 20000, "", []int{19000}, own, []int{20000}},
		"the setting":           {&loader{}, 0, "upstreams: {default: {models: {m: {window: 65536}}}}", nil, own, []int{65536}},
		"more than trained for": {&loader{trained: 8192}, 20000, "", nil, own, []int{8192}},
		"enough room":           {&loader{}, 0, "", []int{2096}, v1, []int{4096}},
		"too little room":       {&loader{}, 0, "", []int{2097}, own, []int{4096, 16384}},
		"grows, never shrinks":  {&loader{}, 0, "", []int{10240, 10241, 3000, 100}, own, []int{4096, 16384, 32768}},
		"at most 32k":           {&loader{}, 0, "", []int{40000}, own, []int{4096, 32768}},
		"a pick beyond trained": {&loader{trained: 8192}, 0, "", []int{5000}, own, []int{4096, 8192}},
		"no memory for more":    {&loader{memory: 16384}, 0, "", []int{3000, 15000}, own, []int{4096, 16384}},
		"no memory for any":     {&loader{memory: 4096}, 20000, "", nil, v1, []int{4096}},
		"no /api/chat":          {&loader{onlyV1: true}, 20000, "", nil, v1, []int{4096}},
		"translation is off":    {&loader{}, 0, "upstreams: {default: {translate: false}}", []int{3000}, v1, []int{4096}},
	} {
		t.Run(name, func(t *testing.T) {
			target := tt.server.target(t, tt.window, tt.yaml)
			for _, fixed := range tt.fixed {
				target.Window(t.Context())
				target.Enlarge(t.Context(), fixed)
			}
			tt.server.check(t, target, tt.route, tt.loads...)
		})
	}
}

func TestAModelHasOneWindowUnderAllItsNames(t *testing.T) {
	for yaml, loads := range map[string][]int{
		"": {4096, 16384},
		"upstreams: {default: {models: {m: {window: 20000}}}}": {20000},
	} {
		server := &loader{}
		target := server.target(t, 0, yaml)
		target.Window(t.Context())
		target.Enlarge(t.Context(), 3000)
		server.check(t, target.Upstream.Target("m:latest"), "/api/chat", loads...)
	}
}

func TestOllamasOwnRouteGoesAway(t *testing.T) {
	server := &loader{}
	target := server.target(t, 20000, "")
	target.Window(t.Context())
	server.mu.Lock()
	server.onlyV1 = true
	server.mu.Unlock()
	server.ask(t, target)
	if window := target.Window(t.Context()); window != 4096 {
		t.Errorf("the window is %d, want the served one", window)
	}
}
