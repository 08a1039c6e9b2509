package gateway

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	toolRule   = "The path must be absolute."
	toolDetail = "Its last detail is that it follows links."
	badCall    = "failed to parse function arguments: missing field `path`"
)

// wordyClient returns a client whose ten tools take about 6,000 tokens.
func (r *rig) wordyClient() *client {
	c := r.client()
	c.Tools = strings.Fields("read write edit glob grep task fetch skill plan ask")
	c.Description = "Works on a file. " + strings.Repeat("It is a fine and fast tool for all sorts of work. ", 45) + toolRule + " " + toolDetail
	return c
}

func TestToolsAreShortenedAlikeInEveryRequest(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 8 << 10}, "")
		c := r.wordyClient()
		c.workUntilHandoff()
		equal(t, "log lines", strings.Count(r.log.String(), "shorter tools"), 1)
		r.gateway.Close()
		c.URL = r.serve()
		c.workUntilHandoff()

		r.sees(toolRule, true)
		r.sees(toolDetail, false)
		first, _, _ := strings.Cut(r.turns()[0].Render(), "<system>")
		for i, call := range r.model.Calls() {
			if !strings.HasPrefix(call.Render(), first+"<system>") {
				t.Errorf("call %d (summary: %t) has other tools than the first", i, call.Summary)
			}
		}
		equal(t, "whole descriptions in the export", strings.Count(string(c.export()), c.Description), len(c.Tools))
		r.checkCalls(0)
	})
}

func TestWhenToolsAreShortened(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode   string
		window int
		whole  bool
	}{{"auto", 16 << 10, true}, {"auto", 12 << 10, false}, {"always", 64 << 10, false}, {"never", 12 << 10, true}} {
		r := newRig(t, fake.Chat, fake.Options{Window: c.window}, "tools: {shorten: "+c.mode+"}")
		r.wordyClient().send()
		r.sees(toolDetail, c.whole)
	}
}

func TestFailedCallGetsTheFullDescriptionOnce(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 10 << 10}, "")
		c := r.wordyClient()
		c.send()
		c.Answer("package cart")
		c.send()
		r.sees(toolDetail, false)
		c.Answer(badCall)
		retry := c.clone()
		c.send()
		equal(t, "the result has the description", strings.Contains(r.lastTurn().Last().Text, c.Description), true)
		retry.send()
		retry.Answer(badCall)
		retry.send()
		equal(t, "full descriptions", strings.Count(r.lastTurn().Render(), toolDetail), 1)
		equal(t, "moves of the prefix", r.prefixMoves(), 0)
		retry.checkExport()
		r.checkCalls(0)
	})
}

func TestDroppedToolMayBeInTheHistory(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for _, settings := range []string{"tools: {drop: [read]}", "{tools: {drop: [read, write]}, history: {tools: never}}"} {
			r := newRig(t, d, fake.Options{}, settings)
			r.script(fake.Reply{Calls: []fake.ToolCall{{Name: "read", Arguments: "{}"}}})
			c := r.client()
			c.work(2)
			equal(t, "the model is shown the tool", slices.Contains(r.lastTurn().Tools, "read"), false)
			r.checkCalls(0)
			c.checkExport()
		}
	})
}

func TestForcedToolIsNotDropped(t *testing.T) {
	t.Parallel()
	r := newRig(t, fake.Chat, fake.Options{}, "tools: {drop: [read, write]}")
	body := `{"tool_choice":{"type":"function","function":{"name":"read"}},` + r.client().Body()[1:]
	resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+fake.Chat.Path(), strings.NewReader(body))))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	shown := r.lastTurn().Tools
	equal(t, "read and write are shown", []bool{slices.Contains(shown, "read"), slices.Contains(shown, "write")}, []bool{true, false})
}

func TestWindowTooSmallNamesTheRemedies(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.VLLM, Window: 4 << 10}, "tools: {shorten: never}")
		c := r.wordyClient()
		c.Tools = append(c.Tools, "mcp__tracker__create_an_issue")
		c.fails(http.StatusBadRequest, "tools.drop (the costliest: mcp__tracker__create_an_issue ")
		c.fails(http.StatusBadRequest, "Start vLLM with a larger --max-model-len")
	})
}
