package gateway

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestHandoffsLeaveNoServerToolUnpaired(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Messages, fake.Options{ServerTools: true, Thinking: true}, "")
	c := r.client()
	for range 2 {
		c.workUntilHandoff()
		r.sees("The scripted model has read everything", true)
	}
	c.work(1)
	r.checkCalls(0)
	c.checkExport()
	if !strings.Contains(string(r.lastTurn().Body), "web_search_tool_result") {
		t.Error("no server tool's result is left")
	}
}

func TestThinkingThatIsBoundToNothingOutlivesAHandoff(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Messages, fake.Options{Thinking: true, UnboundThinking: true}, "")
	c := r.client()
	c.workUntilHandoff()
	c.workUntilHandoff()
	r.checkCalls(0)
}

// Its thinking was signed without the history tools.
func TestAConversationThatBeganWithoutTheGatewayGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Messages, fake.Options{Thinking: true}, "")
	c := r.client()
	c.URL = r.upstream
	c.work(2)
	c.URL = r.url
	c.work(1)
	newer := c.History[len(c.History)-1].Thoughts[0].Text
	c.work(1)
	r.sees(newer, true)
	c.workUntilHandoff()
	r.sees("The scripted model has read everything", true)
	c.work(1)
	refused := slices.DeleteFunc(r.model.Calls(), func(c fake.Call) bool { return c.Violation == "" })
	equal(t, "refusals", len(refused), 1)
	c.checkExport()
}

func TestAHiddenRoundsThinkingDoesNotOutliveItsPrompt(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Messages, fake.Options{Thinking: true}, "")
	c := r.client()
	r.script(fake.Reply{Calls: []fake.ToolCall{search}})
	c.work(1)
	c.System, c.History[1].Thoughts = "It is Tuesday.", nil // the client drops the thinking that it has
	c.work(2)
	r.sees("deploy password", true)
}

func TestARefusalOfThinkingIsTriedAgainOnlyOnce(t *testing.T) {
	t.Parallel()
	const refusal = "messages.1.content.0: Invalid `signature` in `thinking` block"
	r := newRig(t, fake.Messages, fake.Options{Turn: func(*fake.Request) fake.Reply {
		return fake.Reply{Status: http.StatusBadRequest, Text: refusal}
	}}, "")
	r.client().fails(http.StatusBadRequest, refusal)
	equal(t, "turns", len(r.turns()), 2)
}

func TestLongReasoningIsNeverTrimmed(t *testing.T) {
	t.Parallel()
	for _, d := range []fake.Dialect{fake.Messages, fake.Responses} {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.Cap = 6000
		thought := prose("of a thought", 3500)
		r.script(fake.Reply{Thinking: thought, Calls: []fake.ToolCall{{Name: "read"}}})
		c.work(2)
		r.sees(thought, true)
		c.workUntilHandoff()
		r.checkCalls(0)
	}
}

// Codex retries a broken stream with the items that it had finished reading.
func TestReasoningWithoutASuccessorIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Responses, fake.Options{}, "")
	c := r.client()
	c.History = append(c.History, fake.Message{Role: fake.Assistant, Thoughts: []fake.Thought{{Text: "Hm.", Signature: "c2ln"}}})
	c.send()
	r.sees("Hm.", false)
	equal(t, "the export has it", strings.Contains(string(c.export()), "Hm."), true)
}

// Claude Code and Codex both put system text among their messages.
func TestSystemMessagesInTheListSurviveHandoffs(t *testing.T) {
	t.Parallel()
	const environment, date = "The shell is zsh.", "The date is now Tuesday."
	for _, d := range []fake.Dialect{fake.Messages, fake.Responses} {
		r := newRig(t, d, fake.Options{Thinking: true}, "")
		c := r.client()
		for _, text := range []string{environment, date} {
			c.next("A result.")
			c.History = append(c.History, fake.Message{Role: fake.System, Text: text})
			c.send()
		}
		for range 2 {
			c.workUntilHandoff()
			prompt := r.lastTurn().Render()
			equal(t, "copies", []int{strings.Count(prompt, environment), strings.Count(prompt, date)}, []int{1, 1})
		}
		r.checkCalls(0)
		c.checkExport()
	}
}

func TestSummaryOfOnlyReasoningIsAskedForAgain(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		var calls atomic.Int64
		r := newRig(t, d, fake.Options{Summary: func(*fake.Request) fake.Reply {
			if calls.Add(1) == 1 {
				return fake.Reply{Thinking: fake.ValidSummary + "- BAD"}
			}
			return fake.Reply{Text: fake.ValidSummary}
		}}, "")
		r.client().workUntilHandoff()
		r.sees("The scripted model has read everything", true)
		r.sees("BAD", false)
	})
}

func TestKeysOfMCPServersAreSentButNotKept(t *testing.T) {
	t.Parallel()
	const secret = "mcp-dummy-secret"
	r := newRig(t, fake.Responses, fake.Options{}, "")
	c := r.client()
	tool := fmt.Sprintf(`{"type":"mcp","server_label":"docs","authorization":%q,"headers":{"X-Key":%[1]q}},`, secret)
	reply := must(c.Post(t.Context(), strings.Replace(c.Body(), `"tools":[`, `"tools":[`+tool, 1)))
	c.session = reply.Header.Get(SessionHeader)
	equal(t, "the tool reaches the server", strings.Contains(string(r.lastTurn().Body), tool), true)
	equal(t, "the tool is exported", strings.Contains(string(c.export()), `"server_label":"docs"`), true)
	for _, path := range must(filepath.Glob(filepath.Join(r.dir, "*"))) {
		equal(t, path+" holds the key", strings.Contains(string(must(os.ReadFile(path))), secret), false)
	}
}

func TestALateSystemMessageThatATemplateRefusesGoesAsUserText(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		const note = "The working folder is /srv/shop."
		r := newRig(t, d, fake.Options{OneSystemMessage: true, Alternate: true}, "")
		c := r.client()
		c.History = append(c.History, fake.Message{Role: fake.System, Text: note})
		c.send()
		for range 2 {
			c.workUntilHandoff()
			r.sees("<system-message>\n"+note, true)
		}
		refused := slices.DeleteFunc(r.model.TakeCalls(), func(c fake.Call) bool { return c.Violation == "" })
		equal(t, "refusals", len(refused), 1)
		c.checkExport()
	})
}
