package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/handoff/handoff/e2e/tinymodel"
)

const modelfile = `FROM ./model.gguf
PARAMETER num_thread 1
TEMPLATE """{{ if .Tools }}<|im_start|>system
{{ .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
`

// OllamaWindow is the window that [Ollama] gives a model unless it is asked for another.
const OllamaWindow = 2048

// Ollama starts the ollama on PATH, with [tinymodel] under the name "tiny". It
// needs [RunIsolated], since Ollama may call home.
func Ollama(t *testing.T) *Server {
	t.Helper()
	if os.Getenv(isolatedBinary) == "" {
		t.Fatal("Ollama runs only in a network namespace")
	}
	dir, addr := t.TempDir(), freeAddr(t).String()
	for name, data := range map[string][]byte{"model.gguf": tinymodel.GGUF(), "Modelfile": []byte(modelfile)} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	program, err := exec.LookPath("ollama")
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"OLLAMA_HOST=" + addr, "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(OllamaWindow)}
	server := startWith(t, env, addr, "/api/version", program, "serve")

	create := exec.CommandContext(t.Context(), program, "create", "tiny")
	create.Dir, create.Env = dir, append([]string{"HOME=" + t.TempDir()}, env...)
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return server
}
