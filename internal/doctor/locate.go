package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/upstream"
)

// Locate makes sure that cfg has a default upstream. If it has no server at
// all, Locate searches urls and returns the one that it finds there, which must
// never be sent a key. Otherwise it returns nil.
func Locate(ctx context.Context, cfg *config.Config, urls []string) (*upstream.Sighting, error) {
	const name = "give --upstream URL, or set upstreams.default.url"
	if cfg.Upstreams[config.DefaultUpstream].URL != "" {
		return nil, nil
	}
	for _, u := range cfg.Upstreams {
		if u.URL != "" {
			return nil, errors.New("no model server for conversations: " + name)
		}
	}
	switch found := upstream.Search(ctx, urls); len(found) {
	case 0:
		return nil, errors.New("no model server answers without a key on the usual ports of Ollama, llama.cpp, LM Studio and vLLM: start one, " + name)
	case 1:
		u := cfg.Upstreams[config.DefaultUpstream]
		u.URL, u.APIKeyEnv = found[0].URL, ""
		cfg.Upstreams[config.DefaultUpstream] = u
		return &found[0], nil
	default:
		names := make([]string, len(found))
		for i, server := range found {
			names[i] = server.String()
		}
		return nil, fmt.Errorf("found several model servers (%s): choose one with --upstream URL", strings.Join(names, ", "))
	}
}
