package relay

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

const firstPrompt = "Render {{summary}} and {{turn}} in the docs.\n\n  Keep $1 as it is."

func session(turns int) Input {
	log := new(conversation.Log)
	add := func(c conversation.Content) {
		e := conversation.NewEvent(conversation.KindMessage, conversation.Plain(c))
		log.Number(e)
		log.Append(e)
	}
	for i := range turns {
		prompt := fmt.Sprintf("Now do part %d.", i)
		if i == 0 {
			prompt = firstPrompt
		}
		add(conversation.Content{Role: conversation.User, Text: prompt})
		add(conversation.Content{Role: conversation.Assistant, Calls: []conversation.Call{{ID: "c", Name: "read", Arguments: `{"path":"docs/guide.md"}`}}})
		add(conversation.Content{Role: conversation.Tool, CallID: "c", Text: "tool output"})
		add(conversation.Content{Role: conversation.Assistant, Reasoning: "private thought", Text: fmt.Sprintf("Finished part %d. ", i) + strings.Repeat("Details follow. ", 40)})
	}
	return Input{Snapshot: log.Snapshot(), SessionID: "s1", Reason: "asked", Limits: compact.Limits{Window: 8192}}
}

type model struct {
	reply compact.Reply
	hangs bool
	calls []compact.Call
}

func (m *model) Route(context.Context) compact.Route { return compact.Route{Separate: true} }

func (m *model) Complete(ctx context.Context, call compact.Call) (compact.Reply, error) {
	if m.calls = append(m.calls, call); m.hangs {
		<-ctx.Done()
	}
	return m.reply, ctx.Err()
}

func goodModel() *model {
	summary := document.Summary{
		document.Objective: {"document the templates"},
		document.Files:     {"docs/guide.md: read", "docs/imagined.md: written"},
	}
	return &model{reply: compact.Reply{Content: conversation.Content{Text: summary.String()}}}
}

func TestPromptKeepsTheFirstPromptOnce(t *testing.T) {
	for template, opening := range map[string]string{
		"":                                    "You are taking over a task from an earlier agent (session s1, after turn 3).",
		"Go on, {{sessionId}}: {{ reason }}.": "Go on, s1: asked.\n\n# Original first user prompt\n\n" + firstPrompt + "\n\n# Context Handoff",
		"{{firstPrompt}}|{{summary}}":         firstPrompt + "|# Context Handoff",
	} {
		p, in := DefaultPolicy(), session(3)
		p.Handoff.PromptTemplate, in.Model = template, goodModel()
		brief, err := p.Brief(t.Context(), in)
		if err != nil || !strings.HasPrefix(brief.Prompt, opening) {
			t.Fatalf("template %q: %v\n%s", template, err, brief.Prompt)
		}
		for text, want := range map[string]int{firstPrompt: 1, "Keep $1": 1, "document the templates": 1, "Now do part 2.": 1, "imagined": 0} {
			if got := strings.Count(brief.Prompt, text); got != want {
				t.Errorf("template %q: %q appears %d times, want %d", template, text, got, want)
			}
		}
	}
}

func TestWithoutModelTheBriefIsMechanical(t *testing.T) {
	in := session(2)
	brief, err := DefaultPolicy().Brief(t.Context(), in)
	for _, want := range []string{firstPrompt, "Now do part 1.", "guide.md"} {
		if err != nil || !strings.Contains(brief.Prompt, want) {
			t.Errorf("%v: the prompt lacks %q", err, want)
		}
	}
}

func TestPredecessorsShareTheLedger(t *testing.T) {
	size := func(turns int) int {
		in := session(2)
		in.Predecessors = []document.Predecessor{document.NewPredecessor("s0", session(turns).History)}
		brief, err := DefaultPolicy().Brief(t.Context(), in)
		for _, want := range []string{`"s0"`, fmt.Sprintf("Now do part %d.", turns-1), "earlier ones)\n> [5] Now do part 1."} {
			if err != nil || !strings.Contains(brief.Prompt, want) {
				t.Errorf("%v: after %d turns the prompt lacks %q", err, turns, want)
			}
		}
		return tokens.Estimate(brief.Prompt)
	}
	if grown := size(1500) - size(5); grown > 8192/6 {
		t.Errorf("a long predecessor adds %d tokens", grown)
	}
}

func TestModelReadsTheNewestWordsWithinItsLimits(t *testing.T) {
	frame := utf8.RuneCountInString(document.Chunk(document.Summary{}, nil) + document.Instruction(1000, "", false))
	for _, chars := range []int{3000, 1_000_000} {
		p, in, m := DefaultPolicy(), session(200), goodModel()
		p.Summary.MaxInputChars, p.Summary.MaxOutputTokens, in.Model = chars, 700, m
		if _, err := p.Brief(t.Context(), in); err != nil || len(m.calls) != 1 {
			t.Fatalf("%d calls, %v", len(m.calls), err)
		}
		call := m.calls[0]
		if size := utf8.RuneCountInString(call.Instruction); size > chars+frame || tokens.Estimate(call.Instruction)+call.MaxTokens > 8192 || call.MaxTokens != 700 || call.Replay != nil {
			t.Errorf("maxInputChars %d: %d characters and a cap of %d", chars, size, call.MaxTokens)
		}
		for text, want := range map[string]bool{"Finished part 199": true, "Now do part 199": true, "part 3.": false, "tool output": false, "private thought": false} {
			if strings.Contains(call.Instruction, text) != want {
				t.Errorf("maxInputChars %d: holds %q = %v", chars, text, !want)
			}
		}
	}
}

func TestBadBriefsAreRefusedAfterOneCall(t *testing.T) {
	capped := goodModel()
	capped.reply.Capped = true
	for want, m := range map[document.Fault]*model{
		compact.ErrCapStop:    capped,
		document.ErrStructure: {reply: compact.Reply{Content: conversation.Content{Text: "Sure, on it."}}},
		compact.ErrTimeout:    {hangs: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			in := session(2)
			in.Model = m
			brief, err := DefaultPolicy().Brief(t.Context(), in)
			if !errors.Is(err, want) || brief.Prompt != "" || brief.Attempt.Code != string(want) || len(m.calls) != 1 {
				t.Errorf("got %v, code %q after %d calls; want %v", err, brief.Attempt.Code, len(m.calls), want)
			}
		})
	}
}
