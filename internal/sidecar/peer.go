package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"

	"github.com/handoff/handoff/internal/wire"
)

// codeRefusal is the error code of a refusal.
const codeRefusal = 1

// A refusal is an error that the user must see, and that trying again cannot
// cure. After any other error the bundle lets DSH go on without us.
type refusal struct{ error }

// A method answers one request. Its params are JSON.
type method func(ctx context.Context, params string) (any, error)

// none is the result of a method that has nothing to say.
type none struct{}

func handle[P, R any](f func(context.Context, P) (R, error)) method {
	return func(ctx context.Context, params string) (any, error) {
		var p P
		if err := wire.Unmarshal(params, &p); err != nil {
			return nil, fmt.Errorf("params: %w", err)
		}
		return f(ctx, p)
	}
}

// A peer is a connection on which both ends make requests, and either may
// cancel one of its own with the notification "cancel".
type peer struct {
	methods map[string]method
	conn    atomic.Pointer[jsonrpc2.Conn]
	lastID  atomic.Uint64

	mu       sync.Mutex
	running  map[jsonrpc2.ID]context.CancelFunc
	stopped  bool
	handlers sync.WaitGroup
}

type cancelParams struct {
	ID jsonrpc2.ID `json:"id"`
}

func newPeer(methods map[string]method) *peer {
	return &peer{methods: methods, running: map[jsonrpc2.ID]context.CancelFunc{}}
}

// serve returns once the connection has ended and every handler with it.
func (p *peer) serve(ctx context.Context, stream io.ReadWriteCloser) {
	ctx, stop := context.WithCancel(ctx)
	quiet := jsonrpc2.SetLogger(log.New(io.Discard, "", 0)) // its messages may quote a conversation
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(stream), p, quiet)
	select {
	case <-conn.DisconnectNotify():
	case <-ctx.Done():
		_ = conn.Close() // it may have just closed itself
	}
	stop()
	p.mu.Lock()
	p.stopped = true
	p.mu.Unlock()
	p.handlers.Wait()
}

// Handle implements jsonrpc2.Handler. It runs in the reading goroutine, so a
// cancellation cannot overtake its request.
func (p *peer) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	p.conn.Store(conn)
	params := "{}"
	if request.Params != nil {
		params = string(*request.Params)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	if request.Notif {
		var c cancelParams
		if request.Method == "cancel" && wire.Unmarshal(params, &c) == nil && p.running[c.ID] != nil {
			p.running[c.ID]()
		}
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	p.running[request.ID] = cancel
	p.handlers.Go(func() {
		p.answer(ctx, conn, request, params)
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, request.ID)
	})
}

// answer ignores a failure to write: the reader sees the connection end.
func (p *peer) answer(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request, params string) {
	m, ok := p.methods[request.Method]
	if !ok {
		_ = conn.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "no method " + request.Method})
		return
	}
	result, err := m(ctx, params)
	if err == nil {
		_ = conn.Reply(ctx, request.ID, jsontext.Value(wire.Marshal(result)))
		return
	}
	failure := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	if _, refused := errors.AsType[refusal](err); refused {
		failure.Code = codeRefusal
	}
	_ = conn.ReplyWithError(ctx, request.ID, failure)
}

// call makes a request of the other end. If ctx ends first, it cancels the
// request and waits for the other end to let go of whatever it had begun.
func (p *peer) call(ctx context.Context, name string, params, result any) error {
	conn, id := p.conn.Load(), jsonrpc2.ID{Num: p.lastID.Add(1)}
	waiter, err := conn.DispatchCall(ctx, name, jsontext.Value(wire.Marshal(params)), jsonrpc2.PickID(id))
	if err != nil {
		return err
	}
	patient := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() { _ = conn.Notify(patient, "cancel", cancelParams{id}) })()
	var raw jsontext.Value
	if err := waiter.Wait(patient, &raw); err != nil || ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	return wire.Unmarshal(string(raw), result)
}
