//go:build linux

// Package agents runs real coding agents under `handoff run`, against the
// scripted model. It needs Node.js 24, git and unshare on PATH, and the agents
// installed in this folder or in a copy that $HANDOFF_E2E_AGENTS names: see
// need_agents in .ci/run.
package agents

import (
	"testing"

	"github.com/handoff/handoff/e2e/harness"
)

var handoff harness.Handoff

func TestMain(m *testing.M) { harness.RunIsolated(m, "../..", &handoff) }
