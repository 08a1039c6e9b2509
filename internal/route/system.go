package route

import (
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Strict chat templates take one system message, at the start. Clients send
// more, and when refused they try again or fall back on a far larger prompt.

// A modelSet holds the models of one upstream that are known to have such a
// template, or some other trait. The zero value is ready for use.
type modelSet struct {
	mu    sync.Mutex
	names map[string]bool
}

func (s *modelSet) has(model string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names[model]
}

func (s *modelSet) add(model string) {
	const most = 256 // clients choose the names
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil || len(s.names) >= most {
		s.names = map[string]bool{}
	}
	s.names[model] = true
}

// Templates word their refusals freely, so any that speaks of roles is worth one more try.
var aboutRoles = regexp.MustCompile(`(?i)\b(system|developer)['"\\ ]+(message|role|prompt)|\broles?\b`)

// mayBeStrict reports whether an error may be a template's refusal of a late system message.
func mayBeStrict(err error, r *wire.Request, out wire.Outgoing) bool {
	refusal := AsRefusal(err)
	if refusal == nil || len(r.System) < 2 && !slices.ContainsFunc(out.Messages, isSystem) {
		return false
	}
	statuses := []int{http.StatusOK, http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}
	return slices.Contains(statuses, refusal.Status) && aboutRoles.Match(refusal.Body)
}

func isSystem(m *conversation.Message) bool { return m.Role == conversation.System }

// withOneSystemMessage returns a request in which all the others are marked user text.
func withOneSystemMessage(r *wire.Request, out wire.Outgoing) (*wire.Request, wire.Outgoing) {
	r = new(*r)
	first := min(1, len(r.System))
	out.Messages, out.Carried = slices.Concat(r.System[first:], out.Messages), out.Carried+len(r.System)-first
	r.System = r.System[:first]
	for i, m := range out.Messages {
		if isSystem(m) {
			text := "<system-message>\n" + m.Text + "\n</system-message>"
			out.Messages[i] = &conversation.Message{Content: conversation.Content{Role: conversation.User, Text: text}}
		}
	}
	return r, out
}
