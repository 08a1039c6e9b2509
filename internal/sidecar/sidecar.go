// Package sidecar is the engine's host inside DeepSeek Harness (DSH). The bundle
// in dsh/ starts it, and the two speak JSON-RPC 2.0, a message to a line.
//
// DSH's log is the truth. The bundle feeds its messages here, asks before each
// step what must change, and commits that as DSH's own compaction events, which
// come back with the next feed. Model calls go the other way, through DSH.
package sidecar

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

// Protocol is the version of the messages. It rises when a bundle and a binary
// from either side of a change could not work together.
const Protocol = 1

type sidecar struct {
	// ctx ends with the connection.
	ctx     context.Context
	store   *store.Store
	history *history.Tools
	log     *slog.Logger
	bundle  *peer
	servers servers
	group   *session.Group

	mu       sync.Mutex
	sessions map[string]*mirror
}

// Serve answers a bundle until it hangs up or ctx ends.
func Serve(ctx context.Context, stream io.ReadWriteCloser, st *store.Store, log *slog.Logger) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sc := &sidecar{ctx: ctx, store: st, history: history.New(st), log: log, sessions: map[string]*mirror{}}
	sc.group = &session.Group{Log: log, Report: session.Recorder(st, log)}
	// Without a meter, a first request gets a wide margin and so a low output cap.
	if _, last, err := sc.latestRequest(ctx); err != nil {
		log.Warn("cannot read the latest request", "error", err)
	} else if last != nil {
		sc.group.Recall(*last)
	}
	sc.bundle = newPeer(map[string]method{
		"hello":     handle(sc.hello),
		"ping":      handle(sc.ping),
		"budget":    handle(sc.budget),
		"open":      handle(sc.open),
		"discard":   handle(sc.discard),
		"close":     handle(sc.close),
		"feed":      inSession(sc, sc.feed),
		"describe":  inSession(sc, sc.describe),
		"fit":       inSession(sc, sc.fit),
		"committed": inSession(sc, sc.committed),
		"command":   inSession(sc, sc.command),
		"replied":   inSession(sc, sc.replied),
		"lookup":    inSession(sc, sc.lookUp),
		"relay":     handle(sc.relay),
		"started":   inSession(sc, sc.started),
		"turn":      handle(sc.servers.beginTurn),
		"endTurn":   handle(sc.servers.endTurn),
	})
	sc.bundle.serve(ctx, stream)
	for _, s := range sc.sessions {
		sc.retire(context.WithoutCancel(ctx), s)
	}
}

// ping shows the bundle that a slow answer is no sign of a hung process.
func (sc *sidecar) ping(context.Context, none) (none, error) { return none{}, nil }

type helloParams struct {
	Protocol int      `json:"protocol"`
	Settings settings `json:"settings"`
}

type helloResult struct {
	Tools []toolSchema `json:"tools"`
}

type toolSchema struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters"`
}

// hello checks the versions and the settings, and returns the tools to register.
func (sc *sidecar) hello(_ context.Context, p helloParams) (result helloResult, err error) {
	if p.Protocol != Protocol {
		return result, fmt.Errorf("the bundle speaks protocol %d and this binary %d; run `handoff dsh install` to get a pair that match", p.Protocol, Protocol)
	}
	if _, err := p.Settings.parse(); err != nil {
		return result, refusal{err}
	}
	return helloResult{historyTools()}, nil
}

func historyTools() (tools []toolSchema) {
	for _, tool := range history.All() {
		tools = append(tools, toolSchema{tool.Name, tool.Description, jsontext.Value(tool.Parameters)})
	}
	return tools
}
