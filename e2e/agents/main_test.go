//go:build linux

// Package agents runs real coding agents under `handoff run`, against the
// scripted model. It needs Node.js 24, git and unshare on PATH, and the agents
// installed in this folder or in a copy that $HANDOFF_E2E_AGENTS names: see
// need_agents in .ci/run.
package agents

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/e2e/harness"
)

// binaryVariable holds the path of handoff. It is set only inside the namespace.
const binaryVariable = "HANDOFF_E2E_ISOLATED_BINARY"

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		if err := rerunIsolated(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := raiseLoopback(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// rerunIsolated builds handoff, then runs these tests where an agent can reach
// nothing but them, and can leave no process behind.
func rerunIsolated() error {
	dir, err := os.MkdirTemp("", "handoff-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	handoff, err := harness.Build(context.Background(), "../..", dir)
	if err != nil {
		return err
	}
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}, os.Args...)...)
	cmd.Env = append(os.Environ(), binaryVariable+"="+string(handoff))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// raiseLoopback brings up the one interface that a new namespace has.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is up, so this is not a new network namespace", i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	return errors.Join(err, unix.Close(socket))
}
