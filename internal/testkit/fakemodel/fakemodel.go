// Package fakemodel is a strict model server for tests, and a client for it.
// It speaks Chat Completions, Messages, Responses and Ollama's API, and refuses
// what real servers and chat templates refuse. It shares no code with Handoff,
// so that the two cannot agree on a mistake.
//
//	model := fakemodel.New(fakemodel.Options{Window: 8192, Turn: script})
//	server := httptest.NewServer(model)
//	...
//	for _, call := range model.Calls() { ... }
package fakemodel

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Options describe a Server. The zero value is llama.cpp with a window of 8,192.
type Options struct {
	Flavour Flavour
	Window  int
	// Model is the name that the server lists, by default "fake". It answers to any.
	Model string
	// Density scales every count, for a tokenizer that is far from the usual. 0 means 1.
	Density float64
	// ChatOnly leaves out the routes of every dialect but Chat Completions.
	ChatOnly bool

	// Alternate demands that user and assistant messages alternate, not counting
	// calls and results, as Mistral's template does.
	Alternate bool
	// OneSystemMessage refuses a late system message in every dialect, as Qwen's template does.
	OneSystemMessage bool
	// Thinking adds reasoning to each reply. In Messages, its signature is bound
	// to all that came before it.
	Thinking bool
	// ReplayReasoning demands reasoning_content on each Chat Completions reply
	// that is sent back with tools, as DeepSeek does.
	ReplayReasoning bool
	// UnboundThinking makes Messages as DeepSeek serves it: a signature is a mere
	// UUID, and each reply that is sent back with tools must have its thinking.
	UnboundThinking bool
	// ServerTools makes each Messages reply that has calls use a server tool too.
	// Its result opens the next reply.
	ServerTools bool

	// Turn and Summary script the replies to requests that the server accepts.
	// They may block, and may run concurrently. By default a turn is a short
	// text, and a summary is ValidSummary.
	Turn, Summary Script
}

// A Script decides on the reply to a request.
type Script func(*Request) Reply

// ValidSummary is a well-formed Context Handoff that fits any conversation.
const ValidSummary = "# Context Handoff\n## Objective\n- Finish the work that the user asked for.\n" +
	"## State\n- The scripted model has read everything so far.\n## Decisions\n(none)\n## Constraints\n(none)\n" +
	"## Exact Facts\n(none)\n## Files\n(none)\n## Failed Attempts\n(none)\n## Verification\n(none)\n" +
	"## Pending Work\n- The remaining steps.\n## Next Step\n- Take the next step.\n"

// A Call records a request for a reply.
type Call struct {
	*Request
	// Prompt is the request's true size, and Cached the part that the cache held.
	Prompt, Cached int
	// Overflow is set if the request did not fit, however the flavour took that.
	Overflow bool
	// Violation is the rule that the request was refused for, if any.
	Violation string
}

// cacheSlots is how many prompts the prefix cache holds.
const cacheSlots = 4

// A Server is an http.Handler. It is safe for concurrent use.
type Server struct {
	mu      sync.Mutex
	options Options
	loaded  bool
	calls   []Call
	replies int
	cache   []string
}

// New returns a Server.
func New(o Options) *Server {
	o.Window, o.Model, o.Density = cmp.Or(o.Window, 8192), cmp.Or(o.Model, "fake"), cmp.Or(o.Density, 1)
	return &Server{options: o}
}

// Reload changes the options, and empties the cache.
func (s *Server) Reload(change func(*Options)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.options)
	s.cache = nil
}

// Calls returns the calls so far, in order of arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// TakeCalls is like Calls, but the server forgets them.
func (s *Server) TakeCalls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	o := s.options
	s.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has left
	}
	route := strings.TrimPrefix(r.URL.Path, "/v1")
	for _, d := range Dialects() {
		switch {
		case r.Method != http.MethodPost, o.ChatOnly && d != Chat:
		case route == d.codec().route():
			s.complete(w, r, o, d, body)
			return
		case route == d.codec().countRoute() && o.Flavour == LlamaCpp:
			count(w, o, d, body)
			return
		}
	}
	if description := s.describe(o, r.URL.Path); description != nil {
		writeJSON(w, http.StatusOK, description)
		return
	}
	writeJSON(w, http.StatusNotFound, Chat.errorBody("no such route"))
}

func count(w http.ResponseWriter, o Options, d Dialect, body []byte) {
	request, err := d.Parse(body)
	if err != nil {
		writeJSON(w, http.StatusBadRequest, d.errorBody(err.Error()))
		return
	}
	writeJSON(w, http.StatusOK, object{"input_tokens": o.tokens(request.Render())})
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request, o Options, d Dialect, body []byte) {
	request, err := d.Parse(body)
	request.Header, request.Gone = r.Header, r.Context().Done()
	request.Summary = r.Header.Get("X-Handoff-Purpose") != "" || r.Header.Get("X-Deepseek-Harness-Compact") != ""
	if err == nil {
		err = o.check(request)
	}
	if err != nil {
		s.admit(o, Call{Request: request, Violation: err.Error()}, "")
		writeJSON(w, http.StatusBadRequest, d.errorBody(err.Error()))
		return
	}
	if o.Flavour == Ollama {
		o.Window = cmp.Or(request.Window, o.Window)
	}
	prompt := request.Render()
	call := Call{Request: request, Prompt: o.tokens(prompt)}
	if call.Overflow = o.overflows(call); call.Overflow {
		prompt = ""
	}
	call, n := s.admit(o, call, prompt)
	if call.Overflow && (o.Flavour != Ollama || request.refusesTruncation) {
		o.refuseOverflow(w, call)
		return
	}

	reply := Reply{Text: fmt.Sprintf("Reply %d.", n)}
	switch {
	case request.Summary && o.Summary != nil:
		reply = o.Summary(request)
	case request.Summary:
		reply.Text = ValidSummary
	case o.Turn != nil:
		reply = o.Turn(request)
	}
	a := o.answer(call, reply, n)
	if !call.Overflow {
		s.remember(prompt, a.render())
	}
	reply.send(w, a)
}

// admit records a call and how much of its prompt was cached, and returns its number.
func (s *Server) admit(o Options, call Call, prompt string) (Call, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := 0
	for _, slot := range s.cache {
		n := 0
		for n < len(slot) && n < len(prompt) && slot[n] == prompt[n] {
			n++
		}
		shared = max(shared, n)
	}
	call.Cached = min(call.Prompt, o.tokens(prompt[:shared]))
	s.calls, s.loaded, s.replies = append(s.calls, call), true, s.replies+1
	return call, s.replies
}

func (s *Server) remember(prompt, reply string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache = append(slices.DeleteFunc(s.cache, func(slot string) bool { return strings.HasPrefix(prompt, slot) }), prompt+reply)
	s.cache = s.cache[max(0, len(s.cache)-cacheSlots):]
}
