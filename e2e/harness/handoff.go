package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Handoff is the path of a built handoff binary.
type Handoff string

// Build compiles the handoff command of the module at root into dir.
func Build(ctx context.Context, root, dir string) (Handoff, error) {
	binary := filepath.Join(dir, "handoff")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/handoff")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build handoff: %w\n%s", err, output)
	}
	return Handoff(binary), nil
}

// Serve starts a gateway with an empty data folder in front of upstream.
func (h Handoff) Serve(t *testing.T, upstream string, flags ...string) *Server {
	t.Helper()
	addr := freeAddr(t).String()
	args := []string{"serve", "--upstream", upstream, "--listen", addr, "--data", t.TempDir()}
	return start(t, addr, "/healthz", string(h), append(args, flags...)...)
}
