package harness

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/handoff/handoff/e2e/tinymodel"
)

// Llama starts the llama-server on PATH, serving [tinymodel] in one slot of
// [tinymodel.Window] tokens.
func Llama(t *testing.T) *Server {
	t.Helper()
	model := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := os.WriteFile(model, tinymodel.GGUF(), 0o600); err != nil {
		t.Fatal(err)
	}
	addr := freeAddr(t)
	return start(t, addr.String(), "/health", "llama-server",
		"--model", model,
		"--host", addr.IP.String(),
		"--port", strconv.Itoa(addr.Port),
		"--ctx-size", strconv.Itoa(tinymodel.Window),
		"--parallel", "1",
		"--seed", "1",
		"--jinja",
		"--offline",
		// The rest only makes a model this small faster.
		"--threads", "1",
		"--samplers", "top_k",
		"--flash-attn", "off",
		"--cache-type-k", "f32",
		"--cache-type-v", "f32",
	)
}
