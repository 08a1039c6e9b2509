package fakemodel

import (
	"fmt"
	"net/http"
)

// A Flavour is how a server tells of its window, and what it does with a
// prompt that exceeds it.
type Flavour int

// The flavours.
const (
	// LlamaCpp has /props, counts on request, and gives both sizes in its error.
	LlamaCpp Flavour = iota
	// VLLM counts the output cap against the window, as its older releases do,
	// and its error gives only a lower bound for the prompt.
	VLLM
	// SGLang counts the cap too, and sends its error inside a 200 stream.
	SGLang
	// Ollama tells its window only once the model is loaded, and truncates in
	// silence unless a request to /api/chat forbids that. Such a request may set the window.
	Ollama
	// LMStudio answers an overflow with an empty reply.
	LMStudio
	// Opaque never tells its window, not even in its error.
	Opaque
)

func (f Flavour) String() string {
	return [...]string{"llama.cpp", "vLLM", "SGLang", "Ollama", "LM Studio", "opaque"}[f]
}

// describe answers the routes that tell of the model. It returns nil for others.
func (s *Server) describe(o Options, path string) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case path == "/v1/models":
		model := object{"id": o.Model, "object": "model"}
		if owner := map[Flavour]string{VLLM: "vllm", SGLang: "sglang"}[o.Flavour]; owner != "" {
			model["owned_by"], model["max_model_len"] = owner, o.Window
		}
		return object{"object": "list", "data": []object{model}}
	case o.Flavour == LlamaCpp && path == "/props":
		return object{"default_generation_settings": object{"n_ctx": o.Window}}
	case o.Flavour == Ollama && path == "/api/generate":
		s.loaded = true
		return object{"model": o.Model, "done": true, "done_reason": "load"}
	case o.Flavour == Ollama && path == "/api/ps" && !s.loaded:
		return object{"models": []object{}}
	case o.Flavour == Ollama && path == "/api/ps":
		return object{"models": []object{{"name": o.Model + ":latest", "context_length": o.Window}}}
	case o.Flavour == LMStudio && path == "/api/v1/models":
		instance := object{"id": o.Model, "config": object{"context_length": o.Window}}
		return object{"models": []object{{"key": o.Model, "max_context_length": 1 << 20, "loaded_instances": []object{instance}}}}
	}
	return nil
}

func (o Options) overflows(c Call) bool {
	if o.Flavour == VLLM || o.Flavour == SGLang {
		return c.Prompt+max(c.Cap, 1) > o.Window
	}
	return c.Prompt >= o.Window
}

func (o Options) refuseOverflow(w http.ResponseWriter, c Call) {
	d := c.Dialect
	var body object
	switch o.Flavour {
	case LlamaCpp:
		// The shape is the same in every dialect.
		body = object{"error": object{
			"code": http.StatusBadRequest, "type": "exceed_context_size_error", "n_prompt_tokens": c.Prompt, "n_ctx": o.Window,
			"message": fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens), try increasing it", c.Prompt, o.Window),
		}}
	case VLLM:
		body = d.errorBody(fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d output tokens and your prompt "+
			"contains at least %d input tokens, for a total of at least %d tokens.", o.Window, c.Cap, o.Window+1-c.Cap, o.Window+1))
	case SGLang:
		body = d.errorBody(fmt.Sprintf("Requested token count exceeds the model's maximum context length of %d tokens.", o.Window))
		if c.Stream {
			d.writeEvents(w, d.errorEvent(body))
			return
		}
	case Ollama:
		body = d.errorBody("the input length exceeds the context length")
	case LMStudio:
		Reply{}.send(w, answer{Message: Message{Role: Assistant}, request: c.Request, id: "empty", Usage: Usage{Prompt: c.Prompt}})
		return
	default:
		body = d.errorBody("Your input exceeds the context window of this model. Please adjust your input and try again.")
		if detail := body.object("error"); detail != nil {
			detail["code"] = "context_length_exceeded"
		}
	}
	writeJSON(w, http.StatusBadRequest, body)
}
