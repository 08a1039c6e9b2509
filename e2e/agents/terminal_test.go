//go:build linux

package agents

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	enter      = "\r"
	endOfInput = "\x04"
)

// A cue is keys to press once the agent has drawn a word.
type cue struct{ word, keys string }

// askInTerminal runs the agent under `handoff run` in a terminal. The last cue must end it.
func (u *user) askInTerminal(args []string, cues ...cue) {
	u.Helper()
	keyboard, terminal := u.openTerminal()
	defer keyboard.Close()
	cmd := u.agentCommand(args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	u.check(cmd.Start())
	u.check(terminal.Close())

	var drawn bytes.Buffer
	screen := bufio.NewReader(io.TeeReader(keyboard, &drawn))
	for _, c := range cues {
		if err := skipPast(screen, c.word); err != nil {
			u.Fatalf("%q was never drawn: %v\nscreen: %q", c.word, err, tail(drawn.String()))
		}
		_, err := keyboard.WriteString(c.keys)
		u.check(err)
	}
	_, _ = io.Copy(io.Discard, screen) // a terminal ends with an error
	if err := cmd.Wait(); err != nil {
		u.Fatalf("%v: %v\nscreen: %q", cmd, err, tail(drawn.String()))
	}
	u.countHandoffs(drawn.String())
}

func skipPast(r io.ByteReader, word string) error {
	var read []byte
	for !bytes.HasSuffix(read, []byte(word)) {
		b, err := r.ReadByte()
		if err != nil {
			return err
		}
		read = append(read, b)
	}
	return nil
}

// openTerminal returns the user's end of a new pseudo-terminal, and the program's.
func (u *user) openTerminal() (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	u.check(err)
	fd := int(keyboard.Fd())
	u.check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	u.check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	u.check(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	u.check(err)
	return keyboard, terminal
}
