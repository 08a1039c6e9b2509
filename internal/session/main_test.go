package session_test

import (
	"testing"

	"github.com/handoff/handoff/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Check(m) }
