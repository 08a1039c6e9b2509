package gateway

import (
	"net/http"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestOllamasClientWorksOnAChatServer(t *testing.T) {
	t.Parallel()
	for name, stream := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			r := newModel(t, fake.OllamaChat, fake.Options{}, "")
			routes := http.NewServeMux()
			routes.Handle("/", r.model)
			routes.Handle("/api/", http.NotFoundHandler())
			r.upstream = listen(t, routes)
			r.url = r.serve()
			c := r.client()
			c.Stream = stream
			c.workUntilHandoff()
			r.checkCalls(0)
			c.checkExport()
		})
	}
}
