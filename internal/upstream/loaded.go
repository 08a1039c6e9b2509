package upstream

import (
	"context"
	"net/url"
	"path"
	"strings"
)

// These finders read the window that a model was loaded with.

func (p prober) llamaCpp(ctx context.Context, model string) (finding, error) {
	var props struct {
		Role     string `json:"role"`
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if err := p.get(ctx, "/props", &props); err != nil {
		return finding{}, err
	}
	switch {
	case props.Role != "router" && props.Settings.Context <= 0:
		return finding{}, errAbsent
	case props.Role == "router" && model != "":
		// The router passes this to the model's own server, which it starts
		// if the user's settings allow.
		if err := p.call(ctx, loadTimeout, "/props?model="+url.QueryEscape(model), nil, &props); err != nil {
			return failed(llamaCpp, err), nil
		}
	}
	return reported(llamaCpp, "/props", props.Settings.Context), nil
}

// llamaSwap asks the model's own server, which llama-swap starts as it would for a request.
func (p prober) llamaSwap(ctx context.Context, model string) finding {
	route := "/upstream/" + model
	if path.Clean(route) != route { // no model, or a name that would lead elsewhere
		return finding{kind: llamaSwap}
	}
	own := p.at(p.server.address.root + route)
	var list modelList
	if err := own.call(ctx, loadTimeout, modelsRoute, nil, &list); err != nil {
		return failed(llamaSwap, err)
	}
	if len(list.Data) > 0 && list.Data[0].MaxModelLen > 0 {
		return reported(llamaSwap, modelsRoute, list.Data[0].MaxModelLen)
	}
	found, err := own.llamaCpp(ctx, "")
	if err != nil {
		return failed(llamaSwap, err)
	}
	return reported(llamaSwap, "/props", found.window.Tokens)
}

func (p prober) lmStudio(ctx context.Context, model string) (finding, error) {
	const route = "/api/v1/models"
	var list struct {
		Models []struct {
			Key       string `json:"key"`
			Instances []struct {
				ID     string `json:"id"`
				Config struct {
					Context int `json:"context_length"`
				} `json:"config"`
			} `json:"loaded_instances"`
		} `json:"models"`
	}
	if err := p.get(ctx, route, &list); err != nil {
		return finding{}, err
	}
	if len(list.Models) == 0 || list.Models[0].Key == "" {
		return finding{}, errAbsent
	}
	var tokens int
	for _, m := range list.Models {
		for _, instance := range m.Instances {
			if strings.EqualFold(instance.ID, model) {
				return reported(lmStudio, route, instance.Config.Context), nil
			}
			if strings.EqualFold(m.Key, model) { // any of its instances may answer
				tokens = lower(tokens, instance.Config.Context)
			}
		}
	}
	return reported(lmStudio, route, tokens), nil
}

// lower returns the lower of two limits, where 0 is no limit.
func lower(a, b int) int {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}
