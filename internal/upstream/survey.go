package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
)

// A Survey is what a server tells of itself without loading a model.
type Survey struct {
	// Kind names the server's program, or is empty if that is unknown or hosted.
	Kind string
	// Models is all that the server lists, loaded or not.
	Models []string
	// Model is the one that was asked about, else the only one that is loaded,
	// else the only one. It may be empty.
	Model string
	// Unlisted is set if the server has a list without Model, and Strict if it is
	// known to serve no other model than those.
	Unlisted, Strict bool
	// Asleep is set if the server tells Model's window only once it has loaded it.
	Asleep bool
	// Window is the lowest of Model's served and configured windows.
	Window Window
}

// Survey asks the server about itself and about a model, which may be empty.
// If the server refuses, the error is a [StatusError]. Even with an error, the
// survey holds the model and its configured window.
func (s *Server) Survey(ctx context.Context, model string, credentials http.Header) (Survey, error) {
	survey := Survey{Model: model}
	found, err := s.prober(credentials).survey(ctx, &survey)

	s.mu.Lock()
	defer s.mu.Unlock()
	if found.kind != unknownKind {
		s.kind = found.kind
	}
	// The window is not kept: Ollama may load the model anew for a request.
	survey.Window = s.inForce(survey.Model, &modelState{served: found.window})
	return survey, err
}

func (p prober) survey(ctx context.Context, s *Survey) (finding, error) {
	list, err := p.list(ctx)
	if err != nil && !errors.Is(err, errAbsent) {
		return finding{}, err
	}
	found := p.discover(ctx, "", unknownKind) // with no model, it loads none
	if found.kind == unknownKind && slices.ContainsFunc(list.Data, func(l listing) bool { return l.OwnedBy == "llamacpp" }) {
		// llama.cpp shows its list to anyone, and the rest only for its key.
		if err := p.get(ctx, "/props", &struct{}{}); errors.Is(err, errRefused) {
			return finding{}, err
		}
	}
	s.Kind = string(found.kind)

	var awake []string
	for _, m := range list.Data {
		if m.ID != "" {
			s.Models = append(s.Models, m.ID)
			if !m.asleep() && !m.maySwap() {
				awake = append(awake, m.ID)
			}
		}
	}
	var loaded []ollamaModel
	if found.kind == ollama {
		loaded, _ = p.ollamaLoaded(ctx) // it has just answered; if it fails now, none counts as loaded
		awake = nil
		for _, m := range loaded {
			awake = append(awake, m.Name)
		}
	}
	switch {
	case s.Model != "":
	case len(awake) == 1:
		s.Model = awake[0]
	case len(s.Models) == 1:
		s.Model = s.Models[0]
	default:
		return found, nil
	}

	isModel := func(name string) bool { return sameModel(name, s.Model) }
	router := found.kind == llamaCpp && found.window.Tokens == 0
	switch i := slices.IndexFunc(awake, isModel); {
	case i < 0 && (found.kind == ollama || found.kind == llamaSwap || router):
		s.Asleep = true
	case found.kind == ollama:
		found = reported(ollama, "/api/ps", loaded[i].Context)
	case found.kind == unknownKind:
		found, _ = p.listed(ctx, s.Model) // an error leaves the window unknown
	default:
		if f, err := p.finder(found.kind)(ctx, s.Model); err == nil {
			found = f
		}
		s.Asleep = found.kind == lmStudio && found.window.Tokens == 0
	}
	// A catalogue also knows aliases that it does not list.
	hasList := len(s.Models) > 0 || found.kind == ollama && list.Object != ""
	s.Unlisted = hasList && found.kind != catalogue && !slices.ContainsFunc(s.Models, isModel)
	s.Strict = found.kind == ollama || found.kind == vLLM || router
	return found, nil
}
