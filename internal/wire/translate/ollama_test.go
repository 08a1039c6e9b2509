package translate

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/ollama"
)

// An Ollama transcript has sections: "request CLIENT SERVER", "translated",
// "dropped", "reply STATUS TYPE" and "answer", or "refused" after the request.
func TestOllamaTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/ollama/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var bridge Bridge
			got := map[string]string{}
			for _, section := range strings.Split("\n"+string(text), "\n== ")[1:] {
				title, body, _ := strings.Cut(section, "\n")
				switch words := strings.Fields(title); words[0] {
				case "request":
					if bridge = Between(words[1], words[2]); words[2] == ollama.Name {
						bridge = Sized(words[1], 16384, words[3] == "thinks")
					}
					translated, dropped, err := bridge.Request(strings.ReplaceAll(body, "\n", ""))
					got = map[string]string{"translated": translated, "dropped": strings.Join(dropped, " ")}
					if err != nil {
						got["refused"] = err.Error()
					}
				case "reply":
					status, _ := strconv.Atoi(words[1])
					answer, err := io.ReadAll(ollamaReply(t, bridge, status, words[2], strings.NewReader(body+"\n")))
					if got["answer"] = string(answer); err != nil {
						got["answer"] += "error: " + err.Error()
					}
				case "translated":
					body = strings.ReplaceAll(body, "\n", "")
					fallthrough
				default:
					if want := strings.TrimSpace(body); strings.TrimSpace(got[words[0]]) != want {
						t.Errorf("%s:\n%s\nwant:\n%s", title, got[words[0]], want)
					}
				}
			}
		})
	}
}

func ollamaReply(t *testing.T, b Bridge, status int, contentType string, body io.Reader) io.Reader {
	resp := &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(body)}
	b.Reply(resp)
	t.Cleanup(func() { _ = resp.Body.Close() })
	return resp.Body
}

type readsTooFar struct{ *testing.T }

func (r readsTooFar) Read([]byte) (int, error) {
	r.Error("the bridge waited for more before it passed a piece on")
	return 0, io.EOF
}

func TestOllamaStreamsAreLive(t *testing.T) {
	for _, tt := range []struct{ client, server, contentType, piece string }{
		{"chat", ollama.Name, wire.LineStream, `{"message":{"content":"Hello"},"done":false}` + "\n"},
		{ollama.Name, "chat", wire.EventStream, `data: {"choices":[{"delta":{"content":"Hello"}}]}` + "\n\n"},
	} {
		bridge := Between(tt.client, tt.server)
		if _, _, err := bridge.Request(`{"model":"m","stream":true,"messages":[]}`); err != nil {
			t.Fatal(err)
		}
		body := ollamaReply(t, bridge, http.StatusOK, tt.contentType, io.MultiReader(strings.NewReader(tt.piece), readsTooFar{t}))
		if line, err := bufio.NewReader(body).ReadString('\n'); err != nil || !strings.Contains(line, "Hello") {
			t.Errorf("from %s: %q, %v", tt.server, line, err)
		}
	}
}
