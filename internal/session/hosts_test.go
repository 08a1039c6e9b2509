package session_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/sidecar"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const system = "You are a careful programmer."

// A scenario is one conversation, under one set of conditions.
type scenario struct {
	window, steps int
	// size gives the tokens of a step's result.
	size     func(step int) int
	density  float64
	summary  string
	settings object
	// outputCap is the client's limit on a reply.
	outputCap int
	// directives are given before the steps of their numbers, as the shell gives them.
	directives map[int]directive
}

type directive func(context.Context, *session.Stored) error

func command(line string) directive {
	return func(ctx context.Context, s *session.Stored) error {
		c, _ := session.ParseCommand("handoff: " + line)
		answer, err := s.Obey(ctx, c, 0)
		if strings.HasPrefix(answer, session.NotDone) {
			return errors.New(answer)
		}
		return err
	}
}

func edit(sections string) directive {
	return func(ctx context.Context, s *session.Stored) error { return s.Edit(ctx, session.Draft{Text: sections}) }
}

func (s scenario) steer(t *testing.T, st *store.Store, id string, step int) {
	if d := s.directives[step]; d != nil {
		if err := d(t.Context(), must(session.Load(t.Context(), st, s.config(), id, 0))); err != nil {
			t.Fatalf("step %d: %v", step, err)
		}
	}
}

func (s scenario) config() *config.Config {
	return must(config.Parse("", must(json.Marshal(object{"compaction": s.settings, "history": object{"tools": "always"}}))))
}

type object = map[string]any

// A step is an input and the reply to it. The gateway's run fills in the rest.
type step struct {
	input, reply fake.Message
	usage        fake.Usage
	tools        []string
	outputCap    int
}

func (s scenario) script() (steps []step) {
	input := fake.Message{Role: fake.User, Text: "Fix the checkout test, and never touch the vendor folder."}
	for i := range s.steps {
		if i%7 == 6 {
			steps = append(steps, step{input: input, reply: fake.Message{Role: fake.Assistant, Text: fmt.Sprint("Part ", i, " is done.")}})
			input = fake.Message{Role: fake.User, Text: fmt.Sprint("Keep the limit at ", i, ".")}
			continue
		}
		call := fake.ToolCall{ID: fmt.Sprint("call_", i), Name: "read", Arguments: fmt.Sprintf(`{"path":"src/part%d.go"}`, i%5)}
		steps = append(steps, step{input: input, reply: fake.Message{Role: fake.Assistant, Text: "Reading on.", Calls: []fake.ToolCall{call}}})
		text := strings.Repeat(fmt.Sprintf("The cart keeps total_%d for each order, and the test reads it.\n", i), s.size(i)/16)
		input = fake.Message{Role: fake.Tool, CallID: call.ID, Text: text}
	}
	return steps
}

func TestEveryHostMakesTheSameEdits(t *testing.T) {
	even := func(int) int { return 600 }
	for name, s := range map[string]scenario{
		"a small window":    {window: 8192, steps: 50, size: even},
		"all history tools": {window: 20000, steps: 70, size: even},
		"a dense tokenizer": {window: 16384, steps: 50, size: even, density: 1.4},
		"oversized results": {window: 8192, steps: 30, size: func(i int) int { return 300 + i%4/3*9000 }},
		"no valid summary":  {window: 8192, steps: 40, size: even, summary: "Sure!"},
		"a high output cap": {window: 8192, steps: 30, size: even, outputCap: 4000},
		"a user's budget":   {window: 16384, steps: 50, size: even, settings: object{"thresholdRatio": 0.5, "retainTokens": 700, "maxTokens": 400}},
		"pins": {window: 8192, steps: 50, size: even, directives: map[int]directive{
			2: command("pin never touch the vendor folder"), 17: command("pin The port is 8443."), 30: command("unpin 1"),
		}},
		"edits and undos": {window: 8192, steps: 50, size: even, directives: map[int]directive{
			16: edit("## State\n- " + strings.Repeat("The totals are kept in cents. ", 30)), 18: command("undo"), 19: command("undo"),
			35: edit("## Next Step\n- Ask first."),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.summary = cmp.Or(s.summary, fake.ValidSummary)
			steps := s.script()
			want := s.throughGateway(t, steps)
			if n := strings.Count(strings.Join(want, ""), "# Context Handoff"); n < 2 {
				t.Fatalf("only %d handoffs", n)
			}
			if diff := gocmp.Diff(want, s.throughSidecar(t, steps)); diff != "" {
				t.Errorf("-gateway +sidecar:\n%s", diff)
			}
		})
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openStore(t *testing.T) *store.Store {
	st := must(store.Open(t.Context(), t.TempDir(), dialects.Read))
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func storedEdits(t *testing.T, st *store.Store, id string) (edits []string) {
	for _, e := range must(st.Events(t.Context(), id)) {
		if e.IsEdit() {
			edits = append(edits, fmt.Sprintf("%s %d of %v\n%s", e.Kind, e.Seq, e.Replaces, e.Text))
		}
	}
	return edits
}

var quiet = slog.New(slog.DiscardHandler)

func (s scenario) throughGateway(t *testing.T, steps []step) []string {
	replies := make(chan fake.Message, 1)
	model := fake.New(fake.Options{
		Window: s.window, Density: s.density,
		Summary: func(*fake.Request) fake.Reply { return fake.Reply{Text: s.summary} },
		Turn: func(*fake.Request) fake.Reply {
			m := <-replies
			return fake.Reply{Text: m.Text, Calls: m.Calls}
		},
	})
	upstream := httptest.NewServer(model)
	defer upstream.Close()
	cfg := s.config()
	cfg.SetUpstream(upstream.URL)
	routes, st := must(route.NewTable(cfg, 0, quiet)), openStore(t)
	defer routes.Close()
	g := gateway.New(gateway.Options{Config: func() *config.Config { return cfg }, Routes: routes, Store: st, Log: quiet})
	defer g.Close()
	front := httptest.NewServer(g)
	defer front.Close()

	client, id := &fake.Client{URL: front.URL, Dialect: fake.Chat, System: system, Cap: s.outputCap}, ""
	for i, step := range steps {
		s.steer(t, st, id, i)
		client.History = append(client.History, step.input)
		replies <- step.reply
		response := must(client.Send(t.Context()))
		turns := slices.DeleteFunc(model.TakeCalls(), func(c fake.Call) bool { return c.Summary })
		steps[i].outputCap = turns[0].Cap
		steps[i].usage, steps[i].tools, id = response.Usage, turns[0].Tools, response.Header.Get(gateway.SessionHeader)
	}
	return storedEdits(t, st, id)
}

// record spells a message as DSH logs it.
func record(seq int, m fake.Message) object {
	content := []object{{"type": "text", "text": m.Text}}
	for _, call := range m.Calls {
		content = append(content, object{"type": "tool-call", "id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	message := object{"role": m.Role, "content": content, "toolCallId": m.CallID, "source": object{"kind": m.Role}}
	switch m.Role {
	case fake.Assistant:
		return object{"type": "assistant/message", "seq": seq, "data": object{"message": message}}
	case fake.Tool:
		return object{"type": "tool/result", "seq": seq, "data": object{"message": message}}
	}
	return object{"type": "user/message", "seq": seq, "data": message}
}

func (s scenario) throughSidecar(t *testing.T, steps []step) []string {
	st := openStore(t)
	near, far := net.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { sidecar.Serve(t.Context(), far, st, quiet) })
	complete := func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
		return object{"text": s.summary, "finish": "stop"}, nil
	}
	conn := jsonrpc2.NewConn(t.Context(), jsonrpc2.NewPlainObjectStream(near), jsonrpc2.AsyncHandler(jsonrpc2.HandlerWithError(complete)))
	defer conn.Close()
	call := func(method string, params object, result any) {
		params["session"], params["settings"] = "s", object{"row": s.settings}
		if err := conn.Call(t.Context(), method, params, result); err != nil {
			t.Fatalf("%s: %v", method, err)
		}
	}
	var hello struct{ Tools []json.RawMessage }
	var described struct{ Withheld []string }
	call("hello", object{"protocol": sidecar.Protocol}, &hello)
	call("open", object{"header": object{"id": "s"}}, nil)
	call("describe", object{"route": object{"model": "fake", "window": s.window, "outputCap": s.outputCap}, "system": system, "tools": hello.Tools}, &described)
	if offered := len(hello.Tools) - len(described.Withheld); offered != len(steps[0].tools) {
		t.Errorf("%d history tools are offered, and %d by the gateway", offered, len(steps[0].tools))
	}

	log := []fake.Message{{}} // the gateway counts from 1
	add := func(m fake.Message) object {
		log = append(log, m)
		return record(len(log)-1, m)
	}
	for i, step := range steps {
		s.steer(t, st, "s", i)
		var plan struct {
			OutputCap int
			Edits     []struct {
				Kind       conversation.Kind
				Start, End int
				Text       string
			}
		}
		call("fit", object{"records": []object{add(step.input)}}, &plan)
		// DSH's cap is rounded down, and has a wider margin at first.
		if got := cmp.Or(plan.OutputCap, s.outputCap); i > 0 && (got > step.outputCap || got < step.outputCap*2/3) {
			t.Errorf("step %d has an output cap of %d, and %d in the gateway", i, got, step.outputCap)
		}
		var records []object
		for _, e := range plan.Edits {
			m := log[e.Start]
			if m.Text = e.Text; e.Kind == conversation.KindHandoff {
				m = fake.Message{Role: fake.User, Text: e.Text}
			}
			r := add(m)
			r["surfaceOp"] = object{"op": "replace", "start": e.Start, "end": e.End}
			records = append(records, r)
		}
		call("replied", object{"records": append(records, add(step.reply)), "usage": object{"inputTokens": step.usage.Prompt}}, nil)
	}
	return storedEdits(t, st, "s")
}
