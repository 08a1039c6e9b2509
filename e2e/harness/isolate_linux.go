package harness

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
)

// isolatedBinary holds the path of handoff. It is set only inside the namespace.
const isolatedBinary = "HANDOFF_E2E_ISOLATED_BINARY"

// RunIsolated is a TestMain. It builds the module at root into *handoff, then
// runs the tests where they can reach nothing but what they start, and can leave
// no process behind.
func RunIsolated(m *testing.M, root string, handoff *Handoff) {
	if *handoff = Handoff(os.Getenv(isolatedBinary)); *handoff == "" {
		if err := rerunIsolated(root); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := raiseLoopback(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func rerunIsolated(root string) error {
	dir, err := os.MkdirTemp("", "handoff-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	handoff, err := Build(context.Background(), root, dir)
	if err != nil {
		return err
	}
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}, os.Args...)...)
	cmd.Env = append(os.Environ(), isolatedBinary+"="+string(handoff))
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
