package gateway

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// inEachDialect runs a test once for each dialect.
func inEachDialect(t *testing.T, test func(*testing.T, fake.Dialect)) {
	t.Parallel()
	for _, d := range fake.Dialects() {
		t.Run(string(d), func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

// A rig is a gateway between a fake client and a fake model.
type rig struct {
	*testing.T
	dialect            fake.Dialect
	model              *fake.Server
	upstream, dir, url string
	config             string
	gateway            *Gateway
	log                logBuffer
	// served gets a value whenever the gateway has finished with a request.
	served chan struct{}
}

// newRig starts both servers. The model works as an agent unless it has a script.
func newRig(t *testing.T, d fake.Dialect, o fake.Options, yaml string) *rig {
	r := newModel(t, d, o, yaml)
	r.url = r.serve()
	return r
}

func newModel(t *testing.T, d fake.Dialect, o fake.Options, yaml string) *rig {
	if o.Turn == nil {
		o.Turn = agent
	}
	r := &rig{T: t, dialect: d, model: fake.New(o), dir: t.TempDir(), config: yaml, served: make(chan struct{}, 1000)}
	r.upstream = listen(t, r.model)
	return r
}

func listen(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// serve starts a gateway on the rig's folder, and returns its URL.
func (r *rig) serve() string {
	g := r.open()
	return listen(r.T, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		g.ServeHTTP(w, req)
		r.served <- struct{}{}
	}))
}

func (r *rig) open() *Gateway {
	cfg := must(config.Parse("config.yaml", []byte(r.config)))
	cfg.SetUpstream(r.upstream)
	log := slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	routes, st := must(route.NewTable(cfg, 0, log)), must(store.Open(r.Context(), r.dir, dialects.Read))
	g := New(Options{Config: func() *config.Config { return cfg }, Routes: routes, Store: st, Log: log, Metrics: new(metrics.Counters), Workspace: "default"})
	r.Cleanup(func() {
		g.Close()
		routes.Close()
		_ = st.Close() // some tests have closed it
	})
	r.gateway = g
	return g
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

const (
	firstPrompt = "Fix the flaky checkout test, and never touch the vendor folder."
	handoffMark = "# Context Handoff"
	apiKey      = "sk-dummy-for-tests"
)

// agent reads a file at every step, and stops when a result says so.
func agent(r *fake.Request) fake.Reply {
	if strings.HasPrefix(r.Last().Text, "Enough") || len(r.Tools) == 0 {
		return fake.Reply{Text: "Done with " + fmt.Sprint(len(r.Body)) + "."}
	}
	return fake.Reply{Text: "Reading on.", Calls: []fake.ToolCall{{Name: "read", Arguments: `{"path":"src/cart.go"}`}}}
}

// script sets the model's next turns. After them it is an agent again.
func (r *rig) script(replies ...fake.Reply) {
	var taken atomic.Int64
	r.model.Reload(func(o *fake.Options) {
		o.Turn = func(request *fake.Request) fake.Reply {
			if n := int(taken.Add(1)); n <= len(replies) {
				return replies[n-1]
			}
			return agent(request)
		}
	})
}

// prose returns about that many tokens, which differ with the label.
func prose(label any, tokens int) string {
	return fmt.Sprint("Part ", label, ".\n") + strings.Repeat("The cart keeps a total for each order, and the test reads it back.\n", tokens/16)
}

// A client knows the session of its last request.
type client struct {
	*fake.Client
	rig     *rig
	session string
}

// client returns a streaming agent that is about to send the first prompt.
func (r *rig) client() *client {
	c := &fake.Client{
		URL: r.url, Dialect: r.dialect, Key: apiKey, Header: http.Header{}, Stream: true,
		System: "You are a careful programmer.", Tools: []string{"read", "write"},
	}
	c.Say(firstPrompt)
	return &client{Client: c, rig: r}
}

func (c *client) clone() *client { return &client{c.Clone(), c.rig, c.session} }

func (c *client) send() fake.Response {
	c.rig.Helper()
	reply, err := c.Send(c.rig.Context())
	if err != nil {
		c.rig.Fatalf("after %d messages: %v\n%s", len(c.History), err, &c.rig.log)
	}
	c.session = reply.Header.Get(SessionHeader)
	return reply
}

// fails sends a request that must fail with that status and wording.
func (c *client) fails(status int, wording string) fake.Response {
	c.rig.Helper()
	reply, err := c.Send(c.rig.Context())
	if err == nil || reply.Status != status || !strings.Contains(reply.Body, wording) {
		c.rig.Fatalf("got %v (HTTP %d), want HTTP %d with %q", err, reply.Status, status, wording)
	}
	return reply
}

// next gives the model something to answer: results if it has called, else the user's words.
func (c *client) next(text string) {
	if !c.Answer(text) && c.History[len(c.History)-1].Role == fake.Assistant {
		c.Say(text)
	}
}

// work takes steps of about 700 tokens, all in one session.
func (c *client) work(steps int) {
	c.rig.Helper()
	for range steps {
		c.next(prose(len(c.History), 700))
		before := c.session
		if c.send(); before != "" && before != c.session {
			c.rig.Fatalf("the conversation changed sessions at message %d", len(c.History))
		}
	}
}

// workUntilHandoff stops once the model has been sent one more handoff.
func (c *client) workUntilHandoff() {
	c.rig.Helper()
	before := len(c.handoffs())
	for range 60 {
		if c.work(1); len(c.handoffs()) > before {
			return
		}
	}
	c.rig.Fatal("no handoff came")
}

// ask ends the tool loop, and sends a user's message.
func (c *client) ask(text string) fake.Response {
	c.rig.Helper()
	if c.Answer("Enough.") {
		c.send()
	}
	c.Say(text)
	return c.send()
}

func (c *client) info() store.Session {
	return must(c.rig.gateway.Store.Session(c.rig.Context(), c.session))
}

func (c *client) handoffs() []*conversation.Event {
	if c.session == "" {
		return nil
	}
	events := must(c.rig.gateway.Store.Events(c.rig.Context(), c.session))
	return slices.DeleteFunc(events, func(e *conversation.Event) bool { return e.Kind != conversation.KindHandoff })
}

func (c *client) export() []byte {
	return must(export.Session(c.rig.Context(), c.rig.gateway.Store, c.session))
}

// checkExport compares the stored session with what the client has.
func (c *client) checkExport() {
	c.rig.Helper()
	outline := func(body []byte) []string {
		r := must(c.Dialect.Parse(body))
		lines := append([]string{r.System}, r.Tools...)
		for _, m := range r.Messages {
			lines = append(lines, m.String())
		}
		return lines
	}
	if diff := cmp.Diff(outline([]byte(c.Body())), outline(c.export())); diff != "" {
		c.rig.Errorf("the export is not what was sent (-sent +export):\n%s", diff)
	}
}

func (r *rig) sessionCount() int { return len(must(r.gateway.Store.Sessions(r.Context()))) }

func (r *rig) turns() []fake.Call {
	return slices.DeleteFunc(r.model.Calls(), func(c fake.Call) bool { return c.Summary })
}

func (r *rig) summaries() []fake.Call {
	return slices.DeleteFunc(r.model.Calls(), func(c fake.Call) bool { return !c.Summary })
}

func (r *rig) lastTurn() fake.Call { return r.turns()[len(r.turns())-1] }

// checkCalls fails if the model refused a request, or had more overflows than allowed.
func (r *rig) checkCalls(overflows int) {
	r.Helper()
	for i, call := range r.model.Calls() {
		if call.Violation != "" {
			r.Fatalf("call %d (summary: %t): %s", i, call.Summary, call.Violation)
		}
		if call.Overflow {
			if overflows--; overflows < 0 {
				r.Fatalf("call %d (summary: %t) overflows with %d tokens and a cap of %d\n%s", i, call.Summary, call.Prompt, call.Cap, &r.log)
			}
		}
	}
}

// prefixMoves counts the turns that do not extend the one before.
func (r *rig) prefixMoves() (moves int) {
	turns := r.turns()
	for i := 1; i < len(turns); i++ {
		if !strings.HasPrefix(turns[i].Render(), turns[i-1].Render()) {
			moves++
		}
	}
	return moves
}

// sees checks whether the model's last turn held some text.
func (r *rig) sees(text string, want bool) {
	r.Helper()
	if got := strings.Contains(r.lastTurn().Render(), text); got != want {
		r.Errorf("the model sees %q: %t, want %t", text, got, want)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
