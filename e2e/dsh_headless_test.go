//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	dshTask   = "Read every note in order. Never touch the archive folder."
	ourLedger = "# Context Handoff"
)

func TestDSHFortyReads(t *testing.T) {
	t.Parallel()
	// As long as a real model's, since a longer handoff means more of them.
	summary := strings.Replace(fakemodel.ValidSummary, "## Decisions\n(none)\n", "## Decisions\n"+
		strings.Repeat("- Orders stay in the queue until the warehouse has confirmed them.\n", 27), 1)
	for _, c := range []struct {
		name, task, line string
		window, most     int
	}{
		{"8k", dshTask, englishLine, 8 << 10, 40},
		{"16k", dshTask, englishLine, 16 << 10, 14},
		{"16k in Chinese", "请按顺序阅读所有记录，不要改动归档目录。", chineseLine, 16 << 10, 14},
		{"32k", dshTask, englishLine, 32 << 10, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rig := newDSHRig(t, fakemodel.Options{
				Flavour: fakemodel.VLLM, Window: c.window, // it counts prompt plus cap
				Summary: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: summary} },
			})
			rig.install(t, "headless")
			rig.script(rig.reads(t, 40, c.line)...)
			result := rig.run(t, c.task)

			turns, summaries := rig.accepted(t)
			handoffs := strings.Count(result.Stderr, "msg=handoff ")
			t.Logf("%d handoffs, %d summary calls; the first request has %d tokens", handoffs, len(summaries), turns[0].Prompt)
			if len(turns) != 41 || len(summaries) == 0 || handoffs == 0 || handoffs > c.most {
				t.Errorf("%d requests, %d summary calls and %d handoffs, want 41, some, and 1 to %d", len(turns), len(summaries), handoffs, c.most)
			}
			for i, call := range turns {
				wantText(t, fmt.Sprint("request ", i), call.Render(), c.task)
				if i > 0 && c.window > 8<<10 { // the model gets to see each file whole, if it has the room
					wantText(t, fmt.Sprint("result ", i), lastResult(call), fmt.Sprintf(c.line, i-1, 0), fmt.Sprintf(c.line, i-1, 9))
				}
			}
			for i, call := range summaries {
				wantText(t, fmt.Sprint("summary call ", i), call.Render(), c.task)
				if call.Cached < call.Prompt*9/10 {
					t.Errorf("summary call %d found %d of its %d tokens in the cache", i, call.Cached, call.Prompt)
				}
			}
			wantText(t, "stderr", result.Stderr, "cacheAlignment=aligned", "controls=[reasoningEffort]", "cacheReadTokens=")
		})
	}
}

func TestDSHShorterTools(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 8 << 10}, "{id: handoff-compaction, config: {tools: {drop: [glob]}}}")
	rig.install(t, "headless")
	rig.script(dshCall("read", `{}`), dshCall("read", `{}`))
	result := rig.run(t, dshTask)

	turns, _ := rig.accepted(t)
	const note = "The description of read was shortened"
	if n := strings.Count(turns[2].Render(), note); n != 1 || !strings.HasPrefix(turns[2].Render(), turns[1].Render()) {
		t.Errorf("after two failures the full description is there %d times, or the prefix has moved", n)
	}
	if slices.Contains(turns[0].Tools, "glob") {
		t.Error("the model was shown a dropped tool")
	}
	wantText(t, "stderr", result.Stderr, `msg="shorter tools"`, "dropped=1")
	export := rig.Run(t, string(handoff), "export", turns[0].Header.Get("X-Deepseek-Harness-Session-Id")).Stdout
	if !strings.Contains(export, `"name":"glob"`) || strings.Contains(export, note) {
		t.Error("the export is not what DSH had")
	}
}

func lastResult(call fakemodel.Call) string {
	for _, m := range slices.Backward(call.Messages) {
		if m.Role == fakemodel.Tool {
			return m.Text
		}
	}
	return ""
}

var hitSeq = regexp.MustCompile(`seq (\d+)`)

// readHit reads the first event that the last result names.
func readHit(r *fakemodel.Request) fakemodel.Reply {
	hit := hitSeq.FindStringSubmatch(lastResult(fakemodel.Call{Request: r}))
	if hit == nil {
		return fakemodel.Reply{Text: "The last result names no seq."}
	}
	return dshCall("session_event_read", `{"seq":%s}`, hit[1])(r)
}

func TestDSHHistoryTools(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10})
	rig.run(t, "The staging password hint is walrus-7141.") // before the install
	rig.install(t, "headless")
	elsewhere := rig
	elsewhere.DSH = new(*rig.DSH)
	elsewhere.Workspace = t.TempDir()
	elsewhere.run(t, "The production password hint is narwhal-9052.")
	foreign := elsewhere.model.TakeCalls()
	foreignID := foreign[len(foreign)-1].Header.Get("X-Deepseek-Harness-Session-Id")

	rig.write(t, "fact.txt", "The deploy key is kept in vault slot ZEBRA-4471.\n")
	rig.write(t, "AGENTS.md", "Always answer in one sentence.\n")
	rig.script(slices.Concat(
		[]fakemodel.Script{dshCall("read", `{"file_path":"fact.txt"}`)},
		rig.reads(t, 24, englishLine),
		[]fakemodel.Script{
			dshCall("session_event_search", `{"query":"vault slot"}`),
			readHit,
			dshCall("session_search", `{"query":"password hint"}`),
			dshCall("session_event_search", `{"query":"password hint","session_id":%q}`, foreignID),
		})...)
	rig.run(t, dshTask)

	turns, _ := rig.accepted(t)
	for i, call := range turns {
		wantText(t, fmt.Sprint("request ", i), call.Render(), "Always answer in one sentence.")
	}
	last := turns[len(turns)-5:]
	wantText(t, "the request before the search", last[0].Render(), ourLedger)
	wantText(t, "the search", lastResult(last[1]), "ZEBRA-4471", "shadowed")
	wantText(t, "the read", lastResult(last[2]), "The deploy key is kept in vault slot ZEBRA-4471.")
	wantText(t, "the search of other sessions", lastResult(last[3]), "walrus-7141")
	wantText(t, "the search of another workspace", lastResult(last[4]), "no such session")
	if strings.Contains(last[3].Render()+last[4].Render(), "narwhal") {
		t.Error("the model saw another workspace's session")
	}
	wantText(t, "handoff search", rig.Run(t, string(handoff), "search", "narwhal").Stdout, "narwhal-9052")
}

func TestDSHOversizedInput(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Flavour: fakemodel.VLLM, Window: 16 << 10})
	rig.install(t, "headless")
	var giant strings.Builder
	for row := range 400 {
		fmt.Fprintf(&giant, englishLine, 0, row)
	}
	rig.write(t, "giant.txt", giant.String())
	rig.script(dshCall("read", `{"file_path":"giant.txt"}`), readHit)
	rig.run(t, dshTask+"\n"+giant.String()) // the prompt alone overflows the window

	turns, _ := rig.accepted(t)
	wantText(t, "the first request", turns[0].Render(), dshTask, "session_event_read")
	wantText(t, "the excerpt", lastResult(turns[1]), "paragraph 0:", "session_event_read")
	wantText(t, "what was read back", lastResult(turns[2]), "giant.txt", "paragraph 20:")
}

func TestDSHRecoversFromOverflow(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 16 << 10})
	rig.Configure(t, rig.url, 128<<10) // DSH is wrong about the window
	rig.install(t, "headless")
	rig.script(rig.reads(t, 20, englishLine)...)
	rig.run(t, dshTask)

	calls := rig.model.Calls()
	wantText(t, "the last request", calls[len(calls)-1].Render(), ourLedger, dshTask)
	if refused := slices.DeleteFunc(calls, func(c fakemodel.Call) bool { return !c.Overflow }); len(refused) != 1 {
		t.Errorf("%d requests overflowed, want only the one that shows the window", len(refused))
	}
}

func TestDSHSidecarKilledMidSummary(t *testing.T) {
	t.Parallel()
	pidFile := filepath.Join(t.TempDir(), "pid")
	wrapper := filepath.Join(t.TempDir(), "handoff")
	if err := os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\necho $$ >%q\nexec %q \"$@\"\n", pidFile, handoff), 0o700); err != nil {
		t.Fatal(err)
	}
	const doomed = "This summary was written for a dead sidecar."
	var first sync.Once
	rig := newDSHRig(t, fakemodel.Options{Window: 16 << 10, Summary: func(r *fakemodel.Request) fakemodel.Reply {
		reply := fakemodel.Reply{Text: fakemodel.ValidSummary}
		first.Do(func() {
			text, _ := os.ReadFile(pidFile) // Atoi fails if this does
			if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
				t.Errorf("cannot kill sidecar %q", text)
				return
			}
			<-r.Gone // the bundle must hang up
			reply.Text += "- " + doomed
		})
		return reply
	}}, fmt.Sprintf("{id: handoff-compaction, config: {binary: %q}}", wrapper))
	rig.install(t, "headless")
	rig.script(rig.reads(t, 10, englishLine)...)
	rig.run(t, dshTask)

	turns, summaries := rig.accepted(t)
	if len(turns) != 11 || len(summaries) < 2 {
		t.Fatalf("%d requests and %d summary calls, want 11 and at least 2", len(turns), len(summaries))
	}
	wantText(t, "the last request", turns[10].Render(), ourLedger, "Take the next step.", dshTask, "note00.txt")
	export := rig.Run(t, string(handoff), "export", turns[0].Header.Get("X-Deepseek-Harness-Session-Id")).Stdout
	for i := range 10 {
		if n := strings.Count(export, fmt.Sprintf("Note %d, paragraph 0:", i)); n != 1 {
			t.Errorf("our copy has note %d %d times", i, n)
		}
	}
	if slices.ContainsFunc(turns, func(c fakemodel.Call) bool { return strings.Contains(c.Render(), doomed) }) {
		t.Error("the interrupted summary was committed")
	}
}

// TestDSHGenericProvider uses the route that DSH has for any OpenAI-style server.
func TestDSHGenericProvider(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Flavour: fakemodel.VLLM, Window: 16 << 10})
	rig.Configure(t, rig.url, 1<<20,
		fmt.Sprintf(`{id: llm-pi-ai, config: {providers: {local: {api: openai-completions, baseURL: %q, apiKeyEnv: DEEPSEEK_API_KEY, `+
			`models: [{id: small, contextWindow: 16384}]}}}}`, rig.url+"/v1"),
		"{id: agent-default-model, config: {provider: local, model: small}}")
	rig.install(t, "headless")
	turn := dshScript(rig.reads(t, 12, englishLine)...)
	rig.model.Reload(func(o *fakemodel.Options) {
		o.Turn = func(r *fakemodel.Request) fakemodel.Reply {
			if last := r.Last(); last.Role == fakemodel.Tool && strings.Contains(last.Text, "## Next Step") { // no header marks a summary call
				return fakemodel.Reply{Text: fakemodel.ValidSummary}
			}
			return turn(r)
		}
	})
	result := rig.run(t, dshTask)

	turns, _ := rig.accepted(t)
	for i, call := range turns {
		if call.Cap < 300 { // this adapter lowers the cap itself, as far as to 1
			t.Errorf("request %d, of %d tokens, leaves %d for the reply", i, call.Prompt, call.Cap)
		}
	}
	wantText(t, "the last request", turns[len(turns)-1].Render(), "Take the next step.", dshTask)
	wantText(t, "stderr", result.Stderr, "route=local/small attempt=1 cacheAlignment=aligned")
}
