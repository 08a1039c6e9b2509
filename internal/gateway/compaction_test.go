package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

func TestLongConversationFitsAndStaysCached(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for name, o := range map[string]fake.Options{
			"plain":             {},
			"strict turns":      {Alternate: true},
			"bound reasoning":   {Thinking: true, ReplayReasoning: true},
			"a dense tokenizer": {Density: 1.5, Window: 12 << 10},
		} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, d, o, "")
				c := r.client()
				c.work(14)
				c.ask("Keep the public API as it is.")
				c.Stream = false
				c.work(14)

				r.checkCalls(0)
				c.checkExport()
				r.sees("Keep the public API as it is.", true)
				r.sees("The scripted model has read everything", true)
				if n := len(c.handoffs()); n < 2 || r.prefixMoves() != n {
					t.Errorf("the prefix moved %d times for %d handoffs", r.prefixMoves(), n)
				}
				var previous fake.Call
				for i, call := range r.model.Calls() {
					prompt := call.Render()
					switch {
					case call.Summary && call.Cached < previous.Prompt:
						t.Errorf("summary %d found %d tokens in the cache, after a turn of %d", i, call.Cached, previous.Prompt)
					case call.Summary:
					case !strings.Contains(prompt, firstPrompt) || strings.Count(prompt, handoffMark) > 1:
						t.Errorf("turn %d lacks the first prompt, or has several handoffs", i)
					default:
						previous = call
					}
				}
			})
		}
	})
}

func TestShortRequestPassesUnchanged(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "history: {tools: never}")
		c := r.client()
		c.Header.Set("X-Custom", "kept")
		c.work(2)
		c.next("more")
		body := strings.Replace(c.Body(), "{", `{"unknown":{"big":12345678901234567890},`, 1)
		must(c.Post(t.Context(), body))
		if d == fake.OllamaChat {
			body = strings.TrimSuffix(body, "}") + `,"truncate":false}`
		}
		equal(t, "body", string(r.lastTurn().Body), body)
		equal(t, "header", r.lastTurn().Header.Get("X-Custom"), "kept")
	})
}

func TestUnansweredCallIsClosed(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.work(4)
		c.Say("Stop that, and read the other file.")
		c.send()
		c.workUntilHandoff()
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestSummaryOfChatWithoutToolsHasNoToolList(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Alternate: true}, "")
		c := r.client()
		c.Tools = nil
		c.workUntilHandoff()
		r.checkCalls(0)
		if body := string(r.summaries()[0].Body); strings.Contains(body, `"tools"`) {
			t.Error("the summary request has a tools field")
		}
	})
}

func TestOnlyTheSummarisersTextIsKept(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Thinking: true, Summary: func(*fake.Request) fake.Reply {
			return fake.Reply{Thinking: "private musings", Text: fake.ValidSummary}
		}}, "")
		c := r.client()
		c.workUntilHandoff()
		newer := c.History[len(c.History)-1].Thoughts[0].Text
		c.work(1)
		r.sees("private musings", false)
		r.sees(newer, true)
		r.checkCalls(0)
	})
}

func TestOutputCapIsLoweredBeforeCompacting(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.VLLM}, "")
		c := r.client()
		c.Cap = 32000
		c.work(4)
		equal(t, "handoffs", len(c.handoffs()), 0)
		c.workUntilHandoff()
		r.checkCalls(0)
		for _, call := range r.turns() {
			if call.Cap < 600 {
				t.Errorf("a prompt of %d leaves only %d for the reply", call.Prompt, call.Cap)
			}
		}
	})
}

func TestImageIsNotCountedAsText(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.History[0].Images = []string{strings.Repeat("iVBORw0KGgo+", 20<<10)}
		c.send()
		if !slices.Equal(r.lastTurn().Last().Images, c.History[0].Images) || len(r.summaries()) > 0 {
			t.Error("the model did not get the image as it was")
		}
	})
}

func TestGiantResultIsExcerptedButStoredWhole(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.send()
		c.Answer(prose("giant", 40000) + "the very end")
		c.send()
		c.work(1)
		r.sees("the very end", true)
		equal(t, "prefix moves", r.prefixMoves(), 0)
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestFixedPromptThatCannotFitIsRefusedAtOnce(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "")
		c := r.client()
		c.System = prose("rules", 12000)
		c.fails(http.StatusBadRequest, "window of 8192 tokens")
		equal(t, "calls", len(r.model.Calls()), 0)
	})
}

func TestManualCompaction(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for i, command := range []string{"/compact", "Handoff: compact"} {
			r := newRig(t, d, fake.Options{Alternate: true, Thinking: true}, "compaction: {auto: false}")
			c := r.client()
			c.Stream = i == 0
			c.work(7)
			if reply := c.ask(command); !strings.Contains(reply.Text, "Compacted the context from") {
				t.Errorf("%s is answered with %q", command, reply.Text)
			}
			c.work(2)
			r.sees(handoffMark, true)
			r.sees(command, false)
			r.sees(signature, false)
			r.checkCalls(0)
			c.checkExport()
		}
	})
}

func TestAFocusSteersOneSummary(t *testing.T) {
	const focus = "keep the port,\nand the host"
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Alternate: true}, "compaction: {auto: false}")
		c := r.client()
		for _, command := range []string{"/compact " + focus, "handoff: compact"} {
			c.work(7)
			if reply := c.ask(command); !strings.Contains(reply.Text, "Compacted the context from") {
				t.Errorf("%s is answered with %q", command, reply.Text)
			}
			calls := r.model.Calls()
			last := calls[len(calls)-1]
			equal(t, command, last.Summary && strings.Contains(last.Render(), "> keep the port,\n> and the host"), strings.Contains(command, focus))
		}
		c.ask("/compaction is the word that I mean")
		r.sees("/compaction is", true)
		r.sees("keep the port", false)
		r.checkCalls(0)
		c.checkExport()
	})
}

func TestCommandAsTheFirstMessage(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Flavour: fake.Opaque}, "")
		c := r.client()
		c.History = nil
		if reply := c.ask("/compact"); !strings.Contains(reply.Text, "Nothing to compact") {
			t.Errorf("got %q", reply.Text)
		}
		c.work(1)
		r.sees("/compact", false)
		c.checkExport()
	})
}

func TestRequestedCompactionHappensOnce(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 16 << 10}, "")
		c := r.client()
		c.work(9)
		if err := r.gateway.Store.RequestCompaction(t.Context(), c.session, ""); err != nil {
			t.Fatal(err)
		}
		c.work(1)
		r.sees(handoffMark, true)
		c.work(4)
		equal(t, "handoffs", len(c.handoffs()), 1)
	})
}

func TestModelPolicyAppliesToItsModelAlone(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Window: 16 << 10}, "compaction: {modelPolicies: [{provider: default, model: eager, thresholdRatio: 0.3}]}")
		for model, want := range map[string]bool{"eager": true, "fake": false} {
			c := r.client()
			c.Model = model
			c.History[0].Text += " Use " + model + "." // without ids, the two would be one conversation
			c.work(10)
			r.sees(handoffMark, want)
		}
	})
}

func TestSeparateSummaryRouteGetsItsOwnKey(t *testing.T) {
	t.Setenv("SUMMARY_KEY", "sk-summaries")
	for i, d := range fake.Dialects() {
		for keyEnv, want := range map[string]string{"SUMMARY_KEY": "sk-summaries", "": ""} {
			writer := fake.New(fake.Options{})
			r := newRig(t, d, fake.Options{}, fmt.Sprintf(
				"upstreams: {cheap: {url: %q, dialect: %s, apiKeyEnv: %q}}\ncompaction: {summarizationProvider: cheap, summarizationModel: small}",
				listen(t, writer), fake.Dialects()[(i+1)%len(fake.Dialects())], keyEnv))
			c := r.client()
			c.Header.Set("Cookie", "private")
			c.workUntilHandoff()
			r.sees("The scripted model has read everything", true)
			equal(t, "summaries by the conversation's model", len(r.summaries()), 0)
			call := writer.Calls()[0]
			key := strings.TrimPrefix(call.Header.Get("Authorization"), "Bearer ") + call.Header.Get("X-Api-Key")
			equal(t, "model, key, cookie and tools", fmt.Sprint(call.Model, key, call.Header["Cookie"], call.Tools), "small"+want+"[] []")
		}
	}
}

func TestWithoutAutoTheServersErrorPassesOn(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{}, "compaction: {auto: false}")
		c := r.client()
		c.send()
		c.Answer(prose("giant", 10000))
		c.fails(http.StatusBadRequest, "exceed_context_size_error")
		equal(t, "calls", len(r.model.Calls()), 2)
	})
}

func TestBadSummaryNeverKillsTheConversation(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		for name, reply := range map[string]fake.Reply{
			"chatter":   {Text: "BAD: I will go on reading."},
			"tool call": {Text: fake.ValidSummary + "- BAD", Calls: []fake.ToolCall{{Name: "read"}}},
			"cap stop":  {Text: fake.ValidSummary + "- BAD", Capped: true},
			"refusal":   {Text: "BAD request", Status: http.StatusBadRequest},
		} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, d, fake.Options{Summary: func(*fake.Request) fake.Reply { return reply }}, "")
				c := r.client()
				c.workUntilHandoff()
				equal(t, "mechanical", c.handoffs()[0].Checkpoint.Method == conversation.Mechanical, true)
				r.sees("BAD", false)
				r.sees(firstPrompt, true)
				r.checkCalls(0)
			})
		}
	})
}

func TestWithoutFallbackAFailedSummaryIsAnError(t *testing.T) {
	inEachDialect(t, func(t *testing.T, d fake.Dialect) {
		r := newRig(t, d, fake.Options{Summary: agent}, "compaction: {fallback: false}")
		c := r.client()
		c.send()
		c.grow(14)
		c.fails(http.StatusBadGateway, "compaction.fallback is off")
		equal(t, "handoffs", len(c.handoffs()), 0)
		r.model.Reload(func(o *fake.Options) { o.Summary = nil })
		c.send()
		c.checkExport()
	})
}

// grow adds steps that the gateway has not seen, and ends with a result.
func (c *client) grow(steps int) {
	for range steps {
		c.next(prose(len(c.History), 700))
		c.History = append(c.History, fake.Message{Role: fake.Assistant, Calls: []fake.ToolCall{{ID: fmt.Sprint("old", len(c.History)), Name: "read", Arguments: "{}"}}})
	}
	c.Answer("The last result.")
}
