package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

func TestALogIsNotHeldWhileItIsRead(t *testing.T) {
	const records, recordBytes = 200, 40_000
	for agent, log := range map[string]struct{ start, record string }{
		"claude": {
			`{"type":"summary","leafUuid":"u"}`,
			`{"type":"user","sessionId":"s","uuid":"u%d","message":{"role":"user","content":%q}}`,
		},
		"codex": {
			`{"type":"session_meta","payload":{"id":"s"}}`,
			`{"type":"response_item","payload":{"type":"message","id":"m%d","role":"user","content":[{"type":"input_text","text":%q}]}}`,
		},
		"gemini": {
			`{"sessionId":"s","projectHash":"9f"}`,
			`{"id":"m%d","type":"user","content":[{"functionResponse":{"id":"c%[1]d","name":"read","response":{"output":%q}}}]}`,
		},
		"pi": {
			`{"type":"session","version":3,"id":"s","timestamp":"2023-11-14T22:13:20Z","cwd":"/src"}`,
			`{"type":"message","id":"m%d","parentId":null,"message":{"role":"user","content":%q}}`,
		},
		"qwen": {
			"",
			`{"uuid":"u%d","parentUuid":null,"sessionId":"s","type":"user","message":{"role":"user","parts":[{"text":%q}]}}`,
		},
	} {
		t.Run(agent, func(t *testing.T) {
			text := []byte(log.start + "\n")
			for n := range records {
				text = fmt.Appendf(text, log.record+"\n", n, strings.Repeat("x", recordBytes))
			}
			path := filepath.Join(t.TempDir(), "log.jsonl")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				t.Fatal(err)
			}
			f, err := open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer f.close()
			before, held, read := liveBytes(), 0, 0
			_, err = f.read(t.Context(), func(e *conversation.Event) error {
				if len(e.Text) >= recordBytes {
					if read++; read == records {
						held = liveBytes() - before
					}
				}
				return nil
			})
			if err != nil || read != records || held > records*recordBytes/4 {
				t.Errorf("read %d of %d records, holding %d bytes at the last: %v", read, records, held, err)
			}
		})
	}
}

func liveBytes() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}
