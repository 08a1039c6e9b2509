package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	probeTimeout = 5 * time.Second
	loadTimeout  = 2 * time.Minute // the request that follows would wait for the load anyway
	maxReply     = 16 << 20        // room for a catalogue of some thousand models
)

// A kind is a server program, as far as its replies give it away.
type kind string

const (
	unknownKind kind = ""
	llamaCpp    kind = "llama.cpp"
	llamaSwap   kind = "llama-swap"
	ollama      kind = "Ollama"
	lmStudio    kind = "LM Studio"
	vLLM        kind = "vLLM"
	sgLang      kind = "SGLang"
	catalogue   kind = "catalogue" // a hosted service that lists its models' windows
)

var (
	errAbsent  = errors.New("the server has no such route")
	errRefused = errors.New("the server refused")
)

// A StatusError is the HTTP status with which a server refused a probe.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprintf("%v (HTTP %d)", errRefused, int(e)) }

func (StatusError) Unwrap() error { return errRefused }

// A finding is the outcome of a probe.
type finding struct {
	kind   kind
	window Window
	soon   bool // there is no window yet, but the next request may find one
	down   bool // nothing listens, so asking again costs nothing
}

// failed is the finding for a probe that ended in err. Requests do not wait
// twice for a server that hangs.
func failed(k kind, err error) finding {
	op, ok := errors.AsType[*net.OpError](err)
	return finding{kind: k, soon: !errors.Is(err, context.DeadlineExceeded), down: ok && op.Op == "dial"}
}

// reported is the finding for a server that told of a window, or of 0 for a
// model that it has not loaded.
func reported(k kind, route string, tokens int) finding {
	if tokens <= 0 {
		return finding{kind: k, soon: true}
	}
	return finding{kind: k, window: Window{tokens, string(k) + " " + route}}
}

// SelfHosted reports whether discovery has shown llama.cpp, llama-swap, vLLM,
// SGLang, Ollama or LM Studio.
func (s *Server) SelfHosted() bool {
	k := s.knownKind()
	return k != unknownKind && k != catalogue
}

// ThinkingSwitch names the Chat Completions field that stops a model here from
// thinking unasked, or returns "" if none is known.
func (s *Server) ThinkingSwitch() string {
	switch {
	case s.knownKind() == ollama:
		return "reasoning_effort"
	case s.deepSeek.Load():
		return "thinking"
	}
	return ""
}

func (s *Server) knownKind() kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kind
}

// A prober asks a server about itself with one client's credentials.
type prober struct {
	server *Server
	header http.Header
}

func (s *Server) prober(credentials http.Header) prober {
	header := http.Header{}
	for _, name := range []string{
		"Authorization", "X-Api-Key", "Api-Key", "Anthropic-Version", "Anthropic-Beta",
		"OpenAI-Organization", "OpenAI-Project",
	} {
		for _, value := range credentials.Values(name) {
			header.Add(name, value)
		}
	}
	return prober{s, header}
}

// at returns a prober for another prefix on the same host.
func (p prober) at(root string) prober {
	a := p.server.address
	a.base.Path, a.root, a.api = root, root, root+"/v1"
	return prober{&Server{address: a, transport: p.server.transport}, p.header.Clone()}
}

// A finder returns errAbsent unless the server is of its kind.
type finder func(ctx context.Context, model string) (finding, error)

// discover asks in the way that worked before, then in every way. Routes that
// show what is loaded come before the model list, which may only repeat what
// a model was trained for.
func (p prober) discover(ctx context.Context, model string, known kind) finding {
	if find := p.finder(known); find != nil {
		switch f, err := find(ctx, model); {
		case err == nil:
			return f
		case !errors.Is(err, errAbsent):
			return failed(known, err)
		}
	}
	var refused bool
	for _, find := range []finder{p.llamaCpp, p.ollama, p.lmStudio, p.listed} {
		f, err := find(ctx, model)
		switch {
		case err == nil:
			return f
		case errors.Is(err, errRefused): // still starting, or in need of a key
			refused = true
		case !errors.Is(err, errAbsent):
			return failed(unknownKind, err)
		}
	}
	return finding{soon: refused}
}

func (p prober) finder(k kind) finder {
	switch k {
	case llamaCpp:
		return p.llamaCpp
	case ollama:
		return p.ollama
	case lmStudio:
		return p.lmStudio
	case llamaSwap, vLLM, sgLang, catalogue:
		return p.listed
	default:
		return nil
	}
}

func (p prober) get(ctx context.Context, path string, reply any) error {
	return p.call(ctx, probeTimeout, path, nil, reply)
}

// call posts request as JSON, or gets path if request is nil, and decodes the reply.
func (p prober) call(ctx context.Context, timeout time.Duration, path string, request, reply any) error {
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return fmt.Errorf("encode probe: %w", err)
		}
		method = http.MethodPost
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resp, err := p.server.send(ctx, method, path, p.header, string(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return fmt.Errorf("read probe: %w", err)
	}
	switch code := resp.StatusCode; {
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed, code == http.StatusNotImplemented:
		return errAbsent
	case code >= http.StatusBadRequest:
		return StatusError(code)
	case code != http.StatusOK || json.Unmarshal(data, reply) != nil:
		return errAbsent // a web page, or a redirect to one
	}
	return nil
}
