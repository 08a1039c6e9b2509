package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/launch"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const (
	captureTimeout = 45 * time.Second
	stopTimeout    = 3 * time.Second
	maxRequest     = 32 << 20
)

// A firstRequest is what an agent opens its work with.
type firstRequest struct {
	dialect wire.Dialect
	request *wire.Request
}

// capture starts the agent as `handoff run` would, but with no terminal and
// against a stand-in, and ends it once it has sent its first request. It returns
// nil and no error for an agent that must not be started so.
func (e *examination) capture(ctx context.Context) (*firstRequest, error) {
	scratch, err := os.MkdirTemp("", "handoff-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	cmd, err := e.command("http://"+listener.Addr().String(), scratch)
	if cmd == nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, captureTimeout)
	defer cancel()
	gateway := &standIn{done: cancel}
	server := &http.Server{Handler: gateway, ReadHeaderTimeout: captureTimeout}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends with Close
	err = runUntilDone(ctx, cmd)

	switch first := gateway.taken(); {
	case first != nil:
		return first, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it sent no request in %v", captureTimeout)
	case err != nil:
		return nil, fmt.Errorf("it sent no request: %w", err)
	}
	return nil, errors.New("it ended without a request")
}

// command returns the command that makes the agent send a request, or nil if none does.
func (e *examination) command(gateway, scratch string) (*exec.Cmd, error) {
	args, env := e.Agent[1:], os.Environ()
	_, a, known := e.agent()
	if known {
		args = a.unattended // the user's own might resume a session, and add to it
	}
	for _, name := range a.diverted {
		env = append(env, name+"="+scratch)
	}
	cmd, err := launch.Command(e.Agent[0], args, launch.Options{
		Gateway: gateway, Upstream: e.Server.URL("/").Hostname(), Model: e.model, Key: e.key.value(), Env: env, Dir: scratch,
	})
	if err != nil || known && a.unattended == nil {
		return nil, err
	}
	return cmd, nil
}

// runUntilDone runs cmd until it exits or ctx ends, and then ends what it has started.
func runUntilDone(ctx context.Context, cmd *exec.Cmd) error {
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	defer kill(cmd.Process)
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
	}
	terminate(cmd.Process) // it may be writing its own files
	overdue := time.AfterFunc(stopTimeout, func() { kill(cmd.Process) })
	defer overdue.Stop()
	return <-exited
}

// A standIn takes the place of a gateway, and refuses every request. It keeps the
// first that has tools, and until then the one with the most system text, since
// an agent may ask for a title before it begins.
type standIn struct {
	// done is called once a request with tools has come.
	done func()

	mu    sync.Mutex
	first *firstRequest
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, d := range dialects.All() {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, strings.TrimPrefix(d.Path(), "/v1")) {
			continue
		}
		body, _ := io.ReadAll(io.LimitReader(r.Body, maxRequest)) // half a body does not parse
		if request, err := d.Parse(string(body), nil); err == nil {
			s.take(&firstRequest{d, request})
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, d.ErrorBody(http.StatusBadRequest, "invalid_request", "handoff doctor calls no model"))
		return
	}
	http.NotFound(w, r)
}

func (s *standIn) take(next *firstRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.first != nil && len(s.first.request.Tools.Names) > 0:
	case len(next.request.Tools.Names) > 0:
		s.first = next
		s.done()
	case s.first == nil || next.request.SystemTokens() > s.first.request.SystemTokens():
		s.first = next
	}
}

func (s *standIn) taken() *firstRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first
}
