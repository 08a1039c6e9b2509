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
	return llama(t, tinymodel.GGUF(), tinymodel.Window, "--samplers", "top_k") // the others would take most of the time
}

// SmolLM starts the llama-server on PATH with a trained model of 135M
// parameters, which it downloads on first use (270 MB).
func SmolLM(t *testing.T, window int) *Server {
	t.Helper()
	files, err := FetchSmolLM(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	gguf, err := tinymodel.Convert(files)
	if err != nil {
		t.Fatal(err)
	}
	return llama(t, gguf, window)
}

func llama(t *testing.T, gguf []byte, window int, flags ...string) *Server {
	t.Helper()
	model := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(model, gguf, 0o600); err != nil {
		t.Fatal(err)
	}
	addr := freeAddr(t)
	return start(t, addr.String(), "/health", "llama-server", append([]string{
		"--model", model,
		"--host", addr.IP.String(),
		"--port", strconv.Itoa(addr.Port),
		"--ctx-size", strconv.Itoa(window),
		"--parallel", "1",
		"--seed", "1",
		"--jinja",
		"--offline",
		// The rest only makes models this small faster.
		"--threads", "1",
		"--flash-attn", "off",
		"--cache-type-k", "f32",
		"--cache-type-v", "f32",
	}, flags...)...)
}
