package clients_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/messages"
	"github.com/handoff/handoff/internal/wire/responses"
)

var update = flag.Bool("update", false, "write the facts of the samples again")

func TestSamples(t *testing.T) {
	samples, _ := filepath.Glob("testdata/*.json")
	for _, sample := range samples {
		t.Run(filepath.Base(sample), func(t *testing.T) {
			body, err := os.ReadFile(sample)
			if err != nil {
				t.Fatal(err)
			}
			request, err := dialectOf(string(body)).Parse(string(body), nil)
			if err != nil {
				t.Fatal(err)
			}
			got, golden := factsIn(slices.Concat(request.System, request.Messages)), strings.TrimSuffix(sample, "json")+"facts"
			if *update {
				err = os.WriteFile(golden, []byte(got), 0o644)
			}
			want, readErr := os.ReadFile(golden)
			if diff := cmp.Diff(string(want), got); diff != "" || err != nil || readErr != nil {
				t.Error(diff, err, readErr)
			}
		})
	}
}

func dialectOf(body string) wire.Dialect {
	switch {
	case strings.Contains(body, `"input": [`):
		return responses.Dialect{}
	case strings.Contains(body, `"tool_use"`):
		return messages.Dialect{}
	}
	return chat.Dialect{}
}

func read(r *clients.Reader, c conversation.Content) clients.Facts {
	switch c.Role {
	case conversation.System:
		return r.System(c.Text)
	case conversation.Assistant:
		return r.Assistant(c.Text, c.Calls)
	case conversation.Tool:
		return r.Result(c.CallID, c.Text, c.Failed)
	default:
		return r.User(c.Text, false)
	}
}

// factsIn lists the facts of each message, and then the state that stands at the end.
func factsIn(history []*conversation.Message) string {
	var b strings.Builder
	var r clients.Reader
	var events []*conversation.Event
	for i, m := range history {
		events = append(events, &conversation.Event{Message: m, Seq: conversation.Seq(i + 1)})
		facts := read(&r, m.Content)
		if m.Live != clients.NotLive {
			fmt.Fprintf(&b, "%d live %s\n", i+1, []string{"", "alone", "with its reply", "with all before"}[m.Live])
		}
		if facts.Words != "" {
			fmt.Fprintf(&b, "%d says %q\n", i+1, facts.Words)
		}
		for _, a := range facts.Settled {
			fmt.Fprintf(&b, "%d %s: %s\n", i+1, a.Brief, describe(a))
		}
	}
	for _, in := range conversation.StandingIn(events) {
		fmt.Fprintf(&b, "stands from %d: %.60q\n", in.Seq, in.Key)
	}
	return b.String() + fmt.Sprintf("folder %q\n", r.Folder())
}

// describe returns an action's outcome and effects.
func describe(a *clients.Action) string {
	parts := []string{string(a.Outcome)}
	add := func(holds bool, format string, args ...any) {
		if holds {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(a.Exit != "", "exit %s", a.Exit)
	add(a.Telling != "", "%q", a.Telling)
	for _, f := range a.Files {
		add(true, "%s", strings.TrimSpace(fmt.Sprint(f.Op, " ", f.Path, " ", f.To)))
		add(f.Unsure, "unsure")
		add(f.Shown, "shown")
		add(f.Stub, "stub")
		add(f.Written, "as %q", f.Content)
		for _, edit := range f.Edits {
			add(true, "%q to %q", edit.Old, edit.New)
		}
	}
	add(a.Sweeping, "sweeping")
	add(a.Handle != "", "handle %s", a.Handle)
	add(a.Skill != "", "skill %s", a.Skill)
	add(a.Todos != nil, "todos %v", a.Todos)
	return strings.Join(parts, ", ")
}
