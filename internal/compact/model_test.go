package compact_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// An answer is how a model responds to one call.
type answer func(compact.Call) (compact.Reply, error)

// A model follows its script, and after it gives the usual answer.
type model struct {
	t      testing.TB
	route  compact.Route
	window int
	// density scales its token counts, in percent, and tools is added to them.
	density, tools int
	delay          time.Duration
	// usual is a valid summary, numbered by call, if nil.
	usual answer

	mu     sync.Mutex
	script []answer
	calls  []compact.Call
}

func (m *model) Route(context.Context) compact.Route { return m.route }

func (m *model) Complete(ctx context.Context, call compact.Call) (compact.Reply, error) {
	messages := []*conversation.Message{conversation.Plain(user(call.Instruction))}
	size := m.count(messages...) - m.tools
	if call.Replay != nil {
		replay, _ := call.Replay.Prompt()
		messages, size = append(replay, messages...), size+m.count(replay...)
	}
	if err := checkPairing(messages); err != nil {
		m.t.Errorf("summary request: %v", err)
	}
	if window := cmp.Or(m.route.Window, m.window); size+call.MaxTokens > window {
		m.t.Errorf("a summary request of %d+%d tokens exceeds the window of %d (replay: %t)", size, call.MaxTokens, window, call.Replay != nil)
		return compact.Reply{}, compact.ErrOverflow
	}
	respond := m.next(call)
	select {
	case <-time.After(m.delay):
		return respond(call)
	case <-ctx.Done():
		return compact.Reply{}, ctx.Err()
	}
}

func (m *model) next(call compact.Call) (respond answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, call)
	switch {
	case len(m.script) > 0:
		respond, m.script = m.script[0], m.script[1:]
		return respond
	case m.usual != nil:
		return m.usual
	}
	return says(summary(fmt.Sprintf("notes number %d.", len(m.calls))))
}

func (m *model) called() []compact.Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// count is a tokenizer that shares nothing with the estimate: it goes by length.
func (m *model) count(messages ...*conversation.Message) int {
	hundredths := 0
	for _, message := range messages {
		hundredths += 400 + 800*len(message.Calls) + 110_000*message.Images
		for _, r := range message.FullText() + message.Reasoning {
			if hundredths += 25; r >= utf8.RuneSelf {
				hundredths += 65
			}
		}
	}
	return m.tools + hundredths*m.density/10_000
}

func summary(state string) string {
	return "# Context Handoff\n## Objective\n- Repair the export.\n## State\n- " + state +
		"\n## Decisions\n(none)\n## Pending Work\n- Add a test.\n## Next Step\n- Run the job.\n"
}

func replies(r compact.Reply) answer {
	return func(compact.Call) (compact.Reply, error) { return r, nil }
}

func says(text string) answer { return replies(compact.Reply{Content: saying(text)}) }

func fails(err error) answer {
	return func(compact.Call) (compact.Reply, error) { return compact.Reply{}, err }
}

// rambles writes twice as much as it may.
func rambles(call compact.Call) (compact.Reply, error) {
	var text strings.Builder
	text.WriteString(summary("Much was found.") + "## Decisions\n")
	for i := range call.MaxTokens / 15 {
		fmt.Fprintf(&text, "- Choice %d: %.110q\n", i, prose(30))
	}
	return compact.Reply{Content: saying(text.String())}, nil
}
