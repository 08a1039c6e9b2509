package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/gateway"
	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// chat is the dialect of every trial.
var chat, _ = dialects.Named("chat") // it always exists

func readChat(path string) (*importer.Conversation, error) {
	c, err := importer.Read(path)
	if err == nil && (c.Request == nil || c.Dialect.Name() != chat.Name()) {
		return nil, errors.New("not a Chat Completions request")
	}
	return c, err
}

// replay plays one conversation through a gateway of its own, which has the model
// write every handoff, until it ends or has had that many handoffs.
func (t *trial) replay(ctx context.Context, path string, handoffs int) (err error) {
	c, err := readChat(path)
	if err != nil {
		return err
	}
	out := folder(filepath.Join(string(t.out), filepath.Base(path)))
	if err := os.Mkdir(string(out), 0o700); err != nil {
		return err
	}
	st, err := store.Open(ctx, filepath.Join(string(out), "data"), dialects.Read)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	model := &standIn{upstream: t.upstream, out: out, report: t.report}
	server := httptest.NewServer(model)
	defer server.Close()

	// Stopping at the last handoff saves the server reading the turn after it.
	playing, stop := context.WithCancel(ctx)
	defer stop()
	log := slog.New(observer{Handler: slog.DiscardHandler, attempt: t.report.attempt, handoff: func(session string) {
		text, mechanical, err := lastHandoff(context.WithoutCancel(ctx), st, session)
		if err == nil {
			err = out.write(fmt.Sprintf("handoff-%02d.md", t.report.handoffs()+1), text+"\n")
		}
		t.report.handoff(mechanical, err)
		if handoffs--; handoffs == 0 {
			stop()
		}
	}})
	cfg := config.Default()
	cfg.SetUpstream(server.URL)
	cfg.Compaction.Base.AlwaysSummarize = true
	routes, err := route.NewTable(cfg, 0, log)
	if err != nil {
		return err
	}
	defer routes.Close()
	window := routes.Default().Window(ctx, t.model, http.Header{}).Tokens
	if window == 0 {
		return fmt.Errorf("%s reports no window for the model %q", t.upstream.Redacted(), t.model)
	}
	t.report.begin(filepath.Base(path), window)
	g := gateway.New(gateway.Options{Config: func() *config.Config { return cfg }, Routes: routes, Store: st, Log: log, Workspace: "default"})
	defer g.Close()
	return t.play(playing, c, g, model)
}

// play sends each request that the agent once sent.
func (t *trial) play(ctx context.Context, c *importer.Conversation, g *gateway.Gateway, model *standIn) error {
	var history []*conversation.Message
	var meter tokens.Meter
	for _, e := range conversation.NewLog(c.Events).Transcript() {
		if e.Role == conversation.Assistant && len(history) > 0 && history[len(history)-1].Role != conversation.Assistant {
			model.recorded.Store(e.Message)
			sent, err := t.turn(ctx, c, history, g)
			if ctx.Err() != nil {
				return nil //nolint:nilerr // the turn was cut short on purpose
			}
			if err != nil {
				return fmt.Errorf("message %d: %w", len(history), err)
			}
			t.report.turn(sent, meter)
			meter = meter.Observe(sent.Estimate, sent.Usage.Prompt)
		}
		history = append(history, e.Message)
	}
	return nil
}

// turn sends one request, and returns the gateway's record of it.
func (t *trial) turn(ctx context.Context, c *importer.Conversation, history []*conversation.Message, g *gateway.Gateway) (*store.Request, error) {
	changes := object{"model": t.model, "stream": nil, "stream_options": nil}
	if t.think {
		changes["chat_template_kwargs"] = object{"enable_thinking": true}
	}
	body, err := amend([]byte(c.Dialect.Encode(c.Request, wire.Outgoing{Messages: history}).String()), changes)
	if err != nil {
		return nil, err
	}
	request, reply := httptest.NewRequestWithContext(ctx, http.MethodPost, c.Dialect.Path(), bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	g.ServeHTTP(reply, request)
	if reply.Code != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d: %s", reply.Code, reply.Body)
	}
	sent, err := g.Store.LastRequest(ctx, reply.Header().Get(gateway.SessionHeader))
	if err == nil && sent == nil {
		err = fmt.Errorf("the gateway recorded no request: %s", reply.Body)
	}
	return sent, err
}

func lastHandoff(ctx context.Context, st *store.Store, session string) (text string, mechanical bool, err error) {
	events, err := st.Events(ctx, session)
	if err != nil {
		return "", false, err
	}
	h := conversation.NewLog(events).Snapshot().Surface.Handoff()
	return h.Text, h.Checkpoint.Method != conversation.Summarised, nil
}

// An observer picks summary attempts and handoffs out of the gateway's log.
type observer struct {
	slog.Handler
	attempt func(compact.Attempt)
	handoff func(session string)
}

func (observer) Enabled(context.Context, slog.Level) bool { return true }

func (o observer) Handle(_ context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if a, ok := attr.Value.Any().(compact.Attempt); ok {
			o.attempt(a)
		} else if r.Message == "handoff" && attr.Key == "session" {
			o.handoff(attr.Value.String())
		}
	}
	return nil
}
