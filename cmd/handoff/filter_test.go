//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// lists checks which of some sessions a command names at the start of a row, or in a hit.
func (sh *shell) lists(command string, among []string, want ...string) {
	sh.Helper()
	out, _ := sh.exits(0, strings.Fields(command)...)
	for _, id := range among {
		got := strings.Contains(out, "\n"+id) || strings.Contains(out, "in session "+id) ||
			strings.Contains(out, `"id": "`+id) || strings.Contains(out, `"session": "`+id)
		if got != slices.Contains(want, id) {
			sh.Errorf("handoff %s: want %v of %v, got\n%s", command, want, among, out)
			return
		}
	}
}

func TestFilters(t *testing.T) {
	s := newStage(t)
	url, _ := s.start(s.gateway())
	talk := func(workspace, system, userAgent string) string {
		a := s.agent(fake.Chat, "Feed the\tocelot.")
		a.URL, a.System, a.Header = url+"/w/"+workspace, system, http.Header{"User-Agent": {userAgent}}
		a.steps(1)
		return a.session()
	}
	qwen, claude, other := talk("zoo", "You are Qwen Code, an agent.", ""), talk("park", "", "claude-cli/2.1"), talk("yard", "", "curl/8")
	s.write("old.jsonl", `{"type":"user","sessionId":"s","timestamp":"2020-02-03T12:00:00Z","message":{"content":"An old ocelot."}}`+"\n")
	s.check(os.Mkdir(filepath.Join(s.home, "gone"), 0o700))
	line, _ := s.exits(0, "import", "old.jsonl", "--workspace", "gone")
	s.check(os.Remove(filepath.Join(s.home, "gone")))
	old, _, _ := strings.Cut(line, " ")

	all := []string{qwen, claude, other, old}
	for flags, want := range map[string][]string{
		"":                                all,
		"--since 7d":                      {qwen, claude, other},
		"--since 2020-02-01":              all,
		"--agent Qwen-Code":               {qwen},
		"--agent claude --since 1h":       {claude},
		"--agent unknown --since 1h":      {other},
		"--workspace zoo":                 {qwen},
		"--workspace ./gone/":             {old},
		"--workspace zoo --agent claude":  nil,
		"--workspace park --agent claude": {claude},
	} {
		for _, command := range []string{"sessions ", "search --json ocelot "} {
			s.lists(command+flags, all, want...)
		}
	}
	found, _ := s.exits(0, "search", "ocelot", "--agent", "qwen")
	s.contains(found, "Feed the ocelot. (qwen, zoo, 20")
	var hits []struct{ Title, Agent, Workspace string }
	found, _ = s.exits(0, "search", "ocelot", "--agent", "qwen", "--json")
	if s.check(json.Unmarshal([]byte(found), &hits)); hits[0].Agent != "qwen" || hits[0].Workspace != "zoo" || hits[0].Title == "" {
		t.Errorf("the first hit is %+v", hits[0])
	}
	_, stderr := s.exits(0, "sessions", "--agent", "clod", "--workspace", "zo")
	s.contains(stderr, "Agents: unknown, claude, qwen", "Workspaces: yard, park, zoo")
	_, stderr = s.exits(1, "search", "ocelot", "--since", "lately")
	s.contains(stderr, "such as 90m")
}

func TestAsidesAreHiddenFromText(t *testing.T) {
	s := newStage(t)
	url, _ := s.start(s.gateway())
	start := func(prompt, id string, tools ...string) *agent {
		a := s.agent(fake.Chat, prompt)
		a.URL, a.Tools, a.Header = url, tools, http.Header{"X-Session-Id": {id}}
		return a
	}
	title, chat, first := start("A title for the ocelot.", "one"), start("A chat of the ocelot.", "two"), start("Feed the ocelot.", "one", "read")
	title.steps(1)
	chat.steps(1)
	first.steps(2)
	branch := func(text, id string, tools ...string) *agent {
		a := start("", id, tools...)
		a.History = slices.Clone(first.History[:4])
		a.Say(text)
		a.steps(2)
		return a
	}
	first.Say("Then the walrus.")
	first.steps(2)
	second, named := branch("Then the heron.", "one", "read"), branch("Then the lynx.", "three", "read")
	last, side := branch("Then the stoat.", "one", "read"), branch("Remember the marten.", "one")

	all := []string{title.session(), chat.session(), first.session(), second.session(), named.session(), last.session(), side.session()}
	s.lists("sessions", all, chat.session(), named.session(), last.session())
	s.lists("sessions --all", all, all...)
	s.lists("sessions --json", all, all...)
	s.lists("search walrus heron stoat marten title", all, last.session())
	s.lists("search walrus --all", all, first.session())
	s.lists("search walrus --json", all, first.session())
	s.lists("search walrus --session "+first.session(), all, first.session())
	found, _ := s.exits(0, "search", "feed")
	s.contains(found, "seq 1 ") // which only a superseded session holds
	_, stderr := s.exits(0, "search", "walrus")
	s.contains(stderr, "--all")
	_, stderr = s.exits(0, "sessions")
	s.contains(stderr, "4 more")

	first.steps(1)
	s.lists("sessions", all, chat.session(), named.session(), first.session())
}

func TestSinceIsTheSameEverywhere(t *testing.T) {
	sh := newShell(t)
	for _, command := range []string{"stats", "sessions", "search ocelot"} {
		sh.exits(0, append(strings.Fields(command), "--json", "--since", "2026-03-01")...)
		if _, stderr := sh.exits(1, append(strings.Fields(command), "--since", "x")...); strings.Contains(stderr, "put --") {
			t.Errorf("%s takes a bad value for text: %s", command, stderr)
		}
	}
}
