//go:build linux

// Package e2e tests the handoff binary against llama-server, DSH and Chromium, which must be
// on PATH. It runs them in a loopback-only network namespace, and so needs Linux.
package e2e

import (
	"context"
	"log"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
)

// handoff is the binary under test, built once for all tests.
var handoff harness.Handoff

func TestMain(m *testing.M) {
	if _, err := harness.FetchSmolLM(context.Background()); err != nil {
		log.Print(err) // only the test that needs it fails
	}
	harness.RunIsolated(m, "..", &handoff)
}
