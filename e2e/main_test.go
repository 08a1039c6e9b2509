// Package e2e tests the handoff binary against real servers. It needs
// llama.cpp's llama-server on PATH.
package e2e

import (
	"context"
	"log"
	"os"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
)

// handoff is the binary under test, built once for all tests.
var handoff harness.Handoff

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "handoff-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	status := 1
	if handoff, err = harness.Build(context.Background(), "..", dir); err != nil {
		log.Print(err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}
