// Package harness runs the handoff binary and real model servers on loopback.
// Whatever a test starts ends with that test, and a missing program fails it.
package harness

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 3 * time.Second
	pollInterval = 20 * time.Millisecond
	logTailBytes = 8 << 10
)

// A Server is a child process that serves HTTP.
type Server struct {
	URL string // without a trailing slash

	name    string
	logPath string
	cancel  context.CancelFunc
	exited  chan struct{}
}

// start runs a program that listens on addr, and waits until healthPath
// answers 200. The end of its log is shown if the test fails.
func start(t *testing.T, addr, healthPath, program string, args ...string) *Server {
	t.Helper()
	return startWith(t, nil, addr, healthPath, program, args...)
}

// startWith is like start, with variables in the program's environment.
func startWith(t *testing.T, env []string, addr, healthPath, program string, args ...string) *Server {
	t.Helper()
	home := t.TempDir()
	// Not the test's context: cleanups must stop a gateway before its upstream.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	s := &Server{
		URL:     "http://" + addr,
		name:    filepath.Base(program),
		logPath: filepath.Join(home, "log"),
		cancel:  cancel,
		exited:  make(chan struct{}),
	}
	log, err := os.Create(s.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"HOME=" + home}, env...) // the servers read settings from the environment
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		t.Fatalf("start %s: %v", s.name, err)
	}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			text := s.Log(t)
			t.Logf("%s (%v) wrote:\n%s", s.name, cmd.ProcessState, text[max(0, len(text)-logTailBytes):])
		}
	})

	s.awaitHealthy(t, healthPath)
	return s
}

// Stop sends SIGTERM, kills the server if it lingers, and waits for it to exit.
// Its log is complete afterwards.
func (s *Server) Stop() {
	s.cancel()
	<-s.exited
}

// Log returns what the server has written to stdout and stderr so far.
func (s *Server) Log(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(s.logPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (s *Server) awaitHealthy(t *testing.T, path string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	poll := time.Tick(pollInterval)
	for !answersOK(ctx, s.URL+path) {
		select {
		case <-poll:
		case <-s.exited:
			t.Fatalf("%s exited before it was healthy", s.name)
		case <-ctx.Done():
			t.Fatalf("%s was not healthy after %v", s.name, startTimeout)
		}
	}
}

func answersOK(ctx context.Context, url string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// freeAddr returns a loopback address that nothing listens on just now.
func freeAddr(t *testing.T) *net.TCPAddr {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}
