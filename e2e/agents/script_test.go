//go:build linux

package agents

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	windows = 4 // of tool results, at least

	firstPrompt  = "Read every incident report and find the vault code. Never edit anything under vendor."
	secondPrompt = "Thanks. Look that code up once more."
	ownRule      = "Always spell colour the British way."
	vaultCode    = "PELICAN-7741" // in the first report alone
	vaultPlace   = "on the rack"  // beside the code, which a handoff may keep as a name
	firstAnswer  = "The code is " + vaultCode
	secondAnswer = "It is still " + vaultCode + lastMark
	lastMark     = "§" // a terminal must draw it, since no cell holds it already
	searchTool   = "session_event_search"
)

var anyCode = regexp.MustCompile(`PELICAN-\d+`)

// A script is a model that reads reports until the first is long gone from its
// window. Then it searches the history, reads one more, and answers with what
// the search found. Asked again, it searches again.
type script struct {
	t     *testing.T
	agent agent
	dir   string
	size  int // of a report, in tokens

	mu                sync.Mutex
	reports, searches int
	toRead            int // tokens
	found             string
	// blunders is set until the model has made a call with bad arguments.
	blunders bool
}

func (s *script) turn(r *fakemodel.Request) fakemodel.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(r.Tools) == 0 {
		return fakemodel.Reply{Text: "A title"}
	}
	last := lastTurn(r)
	switch {
	case s.blunders:
		s.blunders = false
		tool, _ := s.agent.read("")
		return s.call("blunder", tool, object{})
	case last.CallID == "blunder":
		if !strings.Contains(last.Text, "was shortened") {
			s.t.Errorf("a failed call did not get its tool's full description: %.600s", last.Text)
		}
		return s.readReport()
	case strings.HasPrefix(last.CallID, "search"):
		if s.found = anyCode.FindString(last.Text); s.searches > 1 {
			return s.answer("It is still " + s.found + lastMark)
		}
		return s.readReport()
	case strings.HasPrefix(last.CallID, "finish"): // and the second prompt has come
	case last.Role == fakemodel.Tool && !strings.Contains(last.Text, endOfReport):
		s.t.Errorf("the result of %s is not a whole report: %.600s", last.CallID, last.Text)
		return fakemodel.Reply{Text: "I give up."}
	case last.Role == fakemodel.Tool && s.searches > 0:
		return s.answer("The code is " + s.found)
	case s.toRead > 0:
		return s.readReport()
	}
	if s.searches++; s.searches == 1 && strings.Contains(r.Render(), vaultPlace) {
		s.t.Error("the first report is still in the window, so the search proves nothing")
	}
	return s.call(fmt.Sprint("search_", s.searches), searchTool, object{"query": "vault code stencilled"})
}

// lastTurn passes over the notes that agents add after a prompt or a result.
func lastTurn(r *fakemodel.Request) fakemodel.Message {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == fakemodel.Tool || m.Role == fakemodel.Assistant {
			return m
		}
	}
	return r.Last()
}

func (s *script) answer(text string) fakemodel.Reply {
	if s.agent.finish == nil {
		return fakemodel.Reply{Text: text}
	}
	tool, arguments := s.agent.finish()
	reply := s.call(fmt.Sprint("finish_", s.searches), tool, arguments)
	reply.Text = text
	return reply
}

func (s *script) readReport() fakemodel.Reply {
	tool, arguments := s.agent.read(s.writeReport())
	return s.call(fmt.Sprint("read_", s.reports), tool, arguments)
}

// writeReport puts the next report in the project.
func (s *script) writeReport() (path string) {
	s.reports++
	text := report(s.reports, s.size)
	s.toRead -= fakemodel.Tokens(text)
	path = filepath.Join(s.dir, fmt.Sprintf("night-%02d.md", s.reports))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Error(err)
	}
	return path
}

func (s *script) call(id, tool string, arguments object) fakemodel.Reply {
	text, err := json.Marshal(arguments)
	if err != nil {
		s.t.Error(err)
	}
	return fakemodel.Reply{Text: "On to " + id + ".", Calls: []fakemodel.ToolCall{{ID: id, Name: tool, Arguments: string(text)}}}
}

const endOfReport = "End of report."

// Sizes of a report, in tokens. Every agent passes either on with its end.
const shortReport, longReport = 800, 2800

// report returns so many tokens of English.
func report(n, size int) string {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	pick := func(phrases ...string) string { return phrases[rng.IntN(len(phrases))] }
	var text strings.Builder
	if n == 1 {
		fmt.Fprintf(&text, "The vault code stencilled %s is %s.\n", vaultPlace, vaultCode)
	}
	for fakemodel.Tokens(text.String()) < size {
		fmt.Fprintf(&text, "At %02d:%02d:%02d %s %s for %d ms.\n", rng.IntN(24), rng.IntN(60), rng.IntN(60),
			pick("the export worker", "a second replica", "the billing job", "our scheduler"),
			pick("waited on a lock", "retried the upload", "held its connection", "stopped writing"),
			rng.IntN(90000),
		)
	}
	return text.String() + endOfReport + "\n"
}
