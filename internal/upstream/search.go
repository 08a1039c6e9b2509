package upstream

import (
	"context"
	"slices"
	"sync"
	"time"
)

const searchTimeout = 2 * time.Second

// UsualURLs returns where Ollama, llama.cpp, LM Studio and vLLM listen by default.
func UsualURLs() []string {
	return []string{"http://127.0.0.1:11434", "http://127.0.0.1:8080", "http://127.0.0.1:1234", "http://127.0.0.1:8000"}
}

// A Sighting is a model server that a search has found.
type Sighting struct{ Kind, URL string }

func (s Sighting) String() string { return s.Kind + " at " + s.URL }

// Search returns those of urls where a known kind of server answers, in order.
// Other programs use the same ports, so it sends no credentials.
func Search(ctx context.Context, urls []string) []Sighting {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	found := make([]Sighting, len(urls))
	var probes sync.WaitGroup
	for i, url := range urls {
		probes.Go(func() {
			if s, err := New(Options{URL: url}); err == nil {
				defer s.Close()
				found[i] = Sighting{string(s.prober(nil).discover(ctx, "", unknownKind).kind), url}
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(found, func(s Sighting) bool { return s.Kind == "" })
}
