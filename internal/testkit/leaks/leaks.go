// Package leaks fails a package's tests if a goroutine of ours outlives them.
package leaks

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Check is for TestMain. It runs the tests, and exits.
func Check(m *testing.M) {
	code, stacks := m.Run(), make([]byte, 1<<20)
	for deadline := time.Now().Add(5 * time.Second); code == 0; time.Sleep(time.Millisecond) {
		_, others, _ := strings.Cut(string(stacks[:runtime.Stack(stacks, true)]), "\n\n")
		// An open connection and an open database each keep a goroutine.
		if !strings.Contains(others, "handoff/internal/") && !strings.Contains(others, "persistConn") && !strings.Contains(others, "connectionOpener") {
			break
		}
		if time.Now().After(deadline) {
			fmt.Println("leaked goroutines:\n" + others)
			code = 1
		}
	}
	os.Exit(code)
}
