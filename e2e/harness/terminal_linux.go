package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Keys for a Cue.
const (
	Enter      = "\r"
	EndOfInput = "\x04"
)

const keyRepeat = time.Second

// A Cue is what a user does once a program has drawn a word.
type Cue struct {
	Word string
	// Text is typed once. Key is pressed until the next cue is due, because a
	// program drops keys while it is busy, and does not say when that ends.
	Text, Key string
}

// RunInTerminal runs cmd in a pseudo-terminal, and returns all that it drew.
// The last cue must make it exit with success.
func RunInTerminal(t *testing.T, cmd *exec.Cmd, cues ...Cue) string {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	defer keyboard.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err := cmd.Start()
	terminal.Close()
	if err != nil {
		t.Fatal(err)
	}

	var drawn bytes.Buffer
	screen := bufio.NewReader(io.TeeReader(keyboard, &drawn))
	lastDrawn := func() []byte { return drawn.Bytes()[max(0, drawn.Len()-logTailBytes):] }
	release := func() {}
	defer func() { release() }()
	for _, cue := range cues {
		if err := skipPast(screen, cue.Word); err != nil {
			t.Fatalf("%q was never drawn: %v\nscreen: %q", cue.Word, err, lastDrawn())
		}
		release()
		if _, err := keyboard.WriteString(cue.Text); err != nil {
			t.Fatal(err)
		}
		release = hold(keyboard, cue.Key)
	}
	_, _ = io.Copy(io.Discard, screen) // a terminal ends with an error
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %v\nscreen: %q", cmd, err, lastDrawn())
	}
	return drawn.String()
}

// hold repeats a key until it is released.
func hold(keyboard io.Writer, key string) (release func()) {
	released := make(chan struct{})
	go func() {
		for repeat := time.Tick(keyRepeat); ; {
			select {
			case <-repeat:
				_, _ = io.WriteString(keyboard, key) // the program may have ended
			case <-released:
				return
			}
		}
	}()
	return sync.OnceFunc(func() { close(released) })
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
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("open a terminal: %v", err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	fd := int(keyboard.Fd())
	check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 120}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	check(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	return keyboard, terminal
}
