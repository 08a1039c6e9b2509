package route

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/ollama"
)

func TestARouteThatIsMissingUnderStatus200(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"choices":[{"message":{"content":"OK"},"finish_reason":"stop"}]}`
		if r.URL.Path != hub.Path() { // as LM Studio answers
			reply = `{"error":"Unexpected endpoint or method. (POST ` + r.URL.Path + `)"}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	cfg, err := config.Parse("config.yaml", nil)
	if err != nil {
		t.Fatal(err)
	}
	cfg.SetUpstream(server.URL)
	table, err := NewTable(cfg, 0, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()

	target, d := table.Default().Target("m"), ollama.Dialect{}
	target.Dialect, target.Path, target.Request = d, d.Path(), d.Blank("m")
	round, err := target.Send(t.Context(), wire.Outgoing{}, func(resp *http.Response) (wire.Round, error) {
		return wire.ReadRound(resp, d.NewAnswer(target.Request, nil), wire.Limit{}, func(string) {})
	})
	if err != nil || round.Text != "OK" {
		t.Errorf("%+v, %v", round.Message, err)
	}
}
