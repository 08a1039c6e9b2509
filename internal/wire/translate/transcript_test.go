package translate

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

var rewrite = flag.Bool("rewrite", false, "rewrite what the bridges say in testdata/tohub")

// A transcript is named after the client's dialect. In it, a line that starts
// with "-- " heads what the client or the server sends, and one that starts
// with "=> " what the bridge makes of that.
func TestTranscriptsToTheHub(t *testing.T) {
	paths, _ := filepath.Glob("testdata/tohub/*.txt")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			dialect, _, _ := strings.Cut(filepath.Base(path), "-")
			got := play(Between(dialect, chat.Name), string(want))
			if *rewrite {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// play returns a transcript with the bridge's part written afresh.
func play(b Bridge, transcript string) string {
	var out strings.Builder
	for _, section := range strings.Split("\n"+transcript, "\n-- ")[1:] {
		sent, _, _ := strings.Cut(section, "\n=> ")
		heading, body, _ := strings.Cut(sent, "\n")
		var result string
		if strings.HasPrefix(heading, "client") {
			result = playRequest(b, body)
		} else {
			result = playReply(b, heading, body)
		}
		fmt.Fprintf(&out, "-- %s\n=> %s\n\n", strings.TrimSpace(sent), strings.TrimSpace(result))
	}
	return out.String()
}

func playRequest(b Bridge, body string) string {
	translated, dropped, err := b.Request(body)
	if err == nil {
		err = wire.Check(translated)
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	lines := strings.NewReplacer(`{"role"`, "\n"+`{"role"`, `{"type":"function"`, "\n"+`{"type":"function"`)
	return fmt.Sprintf("dropped %q\n%s", dropped, lines.Replace(translated))
}

var varying = regexp.MustCompile(`(_)[A-Z2-7]{26}|("created_at":)\d+`)

func playReply(b Bridge, heading, body string) string {
	resp := &http.Response{Header: http.Header{}}
	_, _ = fmt.Sscanf(heading, "server %d", &resp.StatusCode) // the transcript shows the status
	if strings.HasPrefix(body, "data:") {
		resp.Header.Set("Content-Type", "text/event-stream")
		body = strings.ReplaceAll(body, "\n", "\n\n")
	}
	resp.Body = io.NopCloser(strings.NewReader(body))
	b.Reply(resp)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	text := strings.NewReplacer("\ndata: ", " ", "\n\n", "\n").Replace(varying.ReplaceAllString(string(reply), "${1}${2}0"))
	if err != nil {
		text += "broken: " + err.Error()
	}
	return fmt.Sprintf("%d %s\n%s", resp.StatusCode, resp.Header.Get("Content-Type"), text)
}

func TestAStreamIsTranslatedAsItIsRead(t *testing.T) {
	for _, dialect := range []string{"messages", "responses"} {
		first := strings.NewReader(`data: {"choices":[{"delta":{"content":"Early"}}]}` + "\n\n")
		rest := strings.NewReader("data: [DONE]\n\n")
		header := http.Header{"Content-Type": {"text/event-stream"}}
		resp := &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(io.MultiReader(first, rest))}
		Between(dialect, chat.Name).Reply(resp)
		got := make([]byte, 4096)
		n, err := resp.Body.Read(got)
		if err != nil || !strings.Contains(string(got[:n]), "Early") || rest.Len() == 0 {
			t.Errorf("%s: %d bytes are left after %q, %v", dialect, rest.Len(), got[:n], err)
		}
		resp.Body.Close()
	}
}
