//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

var keepStore = flag.String("keep-store", "", "copy the store of TestANewStoreOpens to this `folder`")

// A sample is a conversation in a store, as its client has it.
type sample struct {
	Session string
	Key     string
	Dialect fake.Dialect
	Tools   []string
	History []fake.Message
	// Sees is what the user has put before the model, and Secret what they have redacted.
	Sees   []string `json:",omitempty"`
	Secret string   `json:",omitempty"`
}

// samplesFile lies beside the store that it describes.
const samplesFile = "samples.json"

// The stores in testdata were written by released versions, and never change.
func TestReleasedStoresOpen(t *testing.T) {
	folders, _ := filepath.Glob("testdata/format-*")
	if len(folders) == 0 {
		t.Fatal("no stores in testdata")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { newStage(t).checkStore(folder) })
	}
}

func TestANewStoreOpens(t *testing.T) {
	s := newStage(t)
	s.fillStore()
	folder := *keepStore
	if folder == "" {
		folder = t.TempDir()
	}
	s.check(os.Remove(filepath.Join(s.data(), "reserve"))) // it is only filler
	s.check(os.CopyFS(folder, os.DirFS(s.data())))
	s.check(os.RemoveAll(s.data()))
	s.checkStore(folder)
}

func (s *stage) data() string { return filepath.Join(s.home, ".handoff") }

// fillStore stores a hidden lookup, a changed key, an excerpt, a handoff and a fork
// in each dialect, then a client's own compaction, pins, an edit, a redaction, a relay, a session of DSH and an import.
func (s *stage) fillStore() {
	s.model.Reload(func(o *fake.Options) {
		turn := o.Turn
		o.Turn = func(r *fake.Request) fake.Reply {
			if len(r.Messages) == 1 && len(r.Tools) > 0 {
				return fake.Reply{Calls: []fake.ToolCall{{Name: "session_event_search", Arguments: `{"query":"roses"}`}}}
			}
			return turn(r)
		}
	})
	var samples []sample
	note := func(a *agent) {
		samples = append(samples, sample{Session: a.session(), Key: a.Key, Dialect: a.Dialect, Tools: a.Tools, History: a.History})
	}
	url, kill := s.start(s.gateway())
	for _, dialect := range fake.Dialects() {
		a := s.agent(dialect, fmt.Sprint(firstPrompt, " 凉亭 ", dialect))
		a.URL, a.Key = url, fmt.Sprint("old-", dialect)
		a.Header = http.Header{"X-Session-Id": {string(dialect)}} // a key changes only within a named session
		a.steps(2)
		a.Key = fmt.Sprint("new-", dialect)
		a.Answer("The weathervane is bent. " + strings.Repeat("The tile is sound. ", 800))
		a.steps(5)
		a.Say("/compact")
		a.steps(3)
		note(a)

		fork := &agent{stage: s, Client: a.Clone()}
		fork.History = fork.History[:len(fork.History)-4]
		fork.Say("Leave the floor.")
		fork.steps(1)
		note(fork)
	}
	compacting := s.agent(fake.Chat, "This session is being continued from a previous conversation. "+firstPrompt)
	compacting.URL, compacting.Key = url, fmt.Sprint("new-", fake.Chat)
	compacting.Header = http.Header{"X-Session-Id": {string(fake.Chat)}}
	compacting.steps(1)
	steered := s.agent(fake.Chat, firstPrompt+" Unlock the shed with "+gateCode+".")
	steered.URL = url
	steered.steps(8)
	steered.Say("/compact")
	steered.steps(1)
	s.exits(0, "pin", steered.session(), "Use oak.")
	s.exits(0, "pin", "--workspace", "default", "Mind the newts.")
	handoff, _ := s.exits(0, "show", steered.session(), "--handoff")
	s.write("edit.md", strings.Replace(handoff, "## Decisions\n(none)", "## Decisions\n- Paint it mauve.", 1))
	s.exits(0, "edit", steered.session(), "--file", "edit.md")
	s.redact(gateCode, true)
	note(steered)
	samples[len(samples)-1].Sees, samples[len(samples)-1].Secret = []string{"Use oak.", "Mind the newts.", "Paint it mauve.", "shed with [redacted]"}, gateCode
	kill()

	s.write("relay.yaml", "relay: {metric: context, thresholdTokens: 1000}")
	relaying := s.gateway()
	relaying.Args = append(relaying.Args, "--config", "relay.yaml")
	a := s.agent(fake.Chat, firstPrompt)
	a.Tools = nil
	a.URL, kill = s.start(relaying)
	a.steps(1)
	a.Say(strings.Repeat("The plank is sound. ", 300))
	a.steps(2)
	note(a)
	kill()

	s.openInDSH(dshLog)
	s.write("saved.json", savedChat)
	s.exits(0, "import", "--workspace", "/garden", "saved.json")
	s.exits(0, "search", "roses") // completes the index
	described, err := json.Marshal(samples)
	s.check(err)
	s.write(filepath.Join(".handoff", samplesFile), string(described))
}

const gateCode = "gate-code-4417-2093"

const savedChat = `[{"role":"user","content":"Oil the sundial."},{"role":"assistant","content":"It is oiled."}]`

// checkStore opens a copy of what fillStore made: it is whole, it can be
// searched, and each conversation goes on where it was.
func (s *stage) checkStore(folder string) {
	s.check(os.CopyFS(s.data(), os.DirFS(folder)))
	s.check(os.Remove(filepath.Join(s.data(), samplesFile))) // it holds the secret, and is no part of the store
	described, err := os.ReadFile(filepath.Join(folder, samplesFile))
	s.check(err)
	var samples []sample
	s.check(json.Unmarshal(described, &samples))

	listed, _ := s.exits(0, "sessions", "--all")
	s.contains(listed, "(fork of ", "(continuation of ", "(relay of ", "Oil the sundial.")
	url, _ := s.start(s.gateway())
	for _, c := range samples {
		a := &agent{stage: s, sessions: []string{c.Session}}
		a.Client = &fake.Client{URL: url, Key: c.Key, Dialect: c.Dialect, Tools: c.Tools, History: c.History}
		if c.Secret != "" {
			s.wantNowhere(s.data(), c.Secret)
			if sent := a.next(s); strings.Contains(sent, c.Secret) || a.session() != c.Session {
				s.Errorf("session %s became %s, and the model got:\n%s", c.Session, a.session(), sent)
			} else {
				s.contains(sent, c.Sees...)
			}
			continue
		}
		a.checkExport(1)
		a.steps(1)
		a.checkExport(1)
		calls := s.model.Calls()
		s.contains(calls[len(calls)-1].Render(), firstPrompt, "The scripted model has read")
		if c.Tools != nil {
			found, _ := s.exits(0, "search", "weathervanes", "--session", c.Session)
			s.contains(found, "The weathervane is bent.")
		}
	}
	found, _ := s.exits(0, "search", "sundial")
	s.contains(found, "Oil the sundial.")
	s.checkDSH()
}
