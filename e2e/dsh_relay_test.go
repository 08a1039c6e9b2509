//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

const (
	dshSessionHeader = "X-Deepseek-Harness-Session-Id"
	childDone        = "Nothing was pending."
	parentHeard      = "My successor has finished."
)

var parentNamed = regexp.MustCompile(`session_id "([^"]+)"`)

// askParent calls a history tool on the session that the continuation prompt names.
func askParent(tool string, arguments func(*fakemodel.Request) string) fakemodel.Script {
	return func(r *fakemodel.Request) fakemodel.Reply {
		parent := parentNamed.FindStringSubmatch(r.Render())
		if parent == nil {
			return fakemodel.Reply{Text: "My prompt names no session."}
		}
		return dshCall(tool, `{"session_id":%q,%s}`, parent[1], arguments(r))(r)
	}
}

func dshText(text string) fakemodel.Script {
	return func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: text} }
}

func firstUserMessage(call fakemodel.Call) string {
	return call.Messages[slices.IndexFunc(call.Messages, func(m fakemodel.Message) bool { return m.Role == fakemodel.User })].Text
}

// scriptRelay scripts an agent that works past a handoff and stops, a second that
// looks into the first one's history, and the first one's reply on hearing of that.
func (r dshRig) scriptRelay(t *testing.T) {
	t.Helper()
	r.write(t, "fact.txt", "The deploy key is kept in vault slot ZEBRA-4471.\n")
	r.script(slices.Concat(
		[]fakemodel.Script{dshCall("read", `{"file_path":"fact.txt"}`)},
		r.reads(t, 24, englishLine),
		[]fakemodel.Script{
			dshText(dshDone),
			askParent("session_event_search", func(*fakemodel.Request) string { return `"query":"vault slot"` }),
			askParent("session_event_read", func(r *fakemodel.Request) string {
				return `"seq":` + strings.TrimPrefix(hitSeq.FindString(lastResult(fakemodel.Call{Request: r})), "seq ")
			}),
			dshCall("session_trace", `{}`),
			dshText(childDone),
			dshText(parentHeard),
		})...)
}

// wantOneRelay checks the calls that scriptRelay led to, and returns the first agent's.
func (r dshRig) wantOneRelay(t *testing.T) (parent []fakemodel.Call) {
	t.Helper()
	turns, summaries := r.accepted(t)
	var ids []string
	bySession := map[string][]fakemodel.Call{}
	for _, call := range turns {
		id := call.Header.Get(dshSessionHeader)
		if bySession[id] == nil {
			ids = append(ids, id)
		}
		bySession[id] = append(bySession[id], call)
	}
	briefs := slices.DeleteFunc(summaries, func(c fakemodel.Call) bool { return c.Header.Get(dshSessionHeader) != "" || len(c.Tools) > 0 })
	if len(ids) != 2 || len(briefs) != 1 || len(bySession[ids[1]]) != 4 {
		t.Fatalf("%d requests of %d agents, and %d briefs; want two agents and one brief", len(turns), len(ids), len(briefs))
	}
	parent, child := bySession[ids[0]], bySession[ids[1]]
	if first := firstUserMessage(parent[len(parent)-1]); !strings.HasPrefix(first, ourLedger) {
		t.Errorf("the first prompt was never shadowed:\n%.200s", first)
	}
	wantText(t, "the child's first message", firstUserMessage(child[0]), "# Original first user prompt\n\n"+dshTask+"\n", "Take the next step.", "note23.txt")
	wantText(t, "its search", lastResult(child[1]), "ZEBRA-4471")
	wantText(t, "its read", lastResult(child[2]), "The deploy key is kept in vault slot ZEBRA-4471.")
	wantText(t, "its trace", lastResult(child[3]), fmt.Sprintf("relay of %s) handoff: Read every note", ids[0]))
	wantText(t, "the parent's trace", r.Run(t, string(handoff), "trace", ids[0]).Stdout, ids[1])
	return parent
}

// relayRow has a threshold that every turn crosses, so that a relay that set off another would show.
func relayRow(delivery string) string {
	return fmt.Sprintf("{id: auto-summary, config: {thresholdTokens: 1000, handoff: {delivery: %s}}}", delivery)
}

func TestDSHRelayHeadless(t *testing.T) {
	t.Parallel()
	for delivery, lastReply := range map[string]string{"parent": parentHeard, "caller": dshDone} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10}, relayRow(delivery))
			rig.install(t, "headless")
			rig.scriptRelay(t)
			result := rig.Run(t, "dsh", rig.Headless(dshTask)...)

			if got := strings.TrimSpace(result.Stdout); got != lastReply {
				t.Errorf("dsh printed %q, want %q\n%s", got, lastReply, result.Stderr)
			}
			wantText(t, "stderr", result.Stderr, "msg=brief", "msg=relay")
			parent := rig.wantOneRelay(t)
			if told := strings.Contains(parent[len(parent)-1].Render(), childDone); told != (delivery == "parent") {
				t.Errorf("the parent was told: %v", told)
			}
		})
	}
}

func TestDSHRelayWeb(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10}, relayRow("parent"))
	web, page := rig.chat(t)
	rig.scriptRelay(t)
	page.Type("textarea", dshTask+"\r")
	page.AwaitText(parentHeard)
	page.Screenshot("dsh-relay")
	web.Stop()

	parent := rig.wantOneRelay(t)
	wantText(t, "the parent's last request", parent[len(parent)-1].Render(), childDone)
}

// TestDSHRelayWebWhileTheUserWrites has a window that leaves a successor little room.
func TestDSHRelayWebWhileTheUserWrites(t *testing.T) {
	t.Parallel()
	const window = 12 << 10
	rig := newDSHRig(t, fakemodel.Options{Window: window}, relayRow("parent"))
	_, page := rig.chat(t)
	rig.write(t, "fact.txt", "Nothing new.\n")

	rig.summarise(func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Status: http.StatusUnauthorized, Text: "no"}
	})
	rig.say(page, dshTask)
	page.AwaitText("No fresh agent could take over: DSH refused the call: AUTH")

	brief, releaseBrief := held(t, dshText(fakemodel.ValidSummary))
	rig.summarise(brief)
	read, release := held(t, dshCall("read", `{"file_path":"fact.txt"}`))
	rig.script(dshText("Part one is done."), read, dshText("I have stopped."), dshText(parentHeard))
	page.Type("textarea", "Go on.\r")
	page.AwaitText("Writing a brief")
	rig.model.TakeCalls()
	releaseBrief()
	page.AwaitText("has taken this task over. What you write here goes to it.")
	const plea = "Stop, and write nothing."
	page.Type("textarea", plea+"\r")
	page.AwaitText("Your message was passed on to “handoff: Read every note")
	page.AwaitText(plea)
	page.Screenshot("dsh-relay-passed-on")
	release()
	page.AwaitText(parentHeard)
	page.AwaitText("has ended")
	turns, _ := rig.accepted(t)
	if len(turns) != 3 {
		t.Fatalf("%d requests, want the successor's two and one of its parent", len(turns))
	}
	wantText(t, "the successor's next request", turns[1].Render(), "You are taking over", plea)
	if first := turns[0]; first.Cap < (window-first.Prompt)/2 {
		t.Errorf("the successor's first request may write %d of the %d tokens that are free", first.Cap, window-first.Prompt)
	}

	write, release := held(t, dshCall("write", `{"file_path":"unwanted.txt","content":"x"}`))
	rig.script(dshText("Part two is done."), write)
	page.Type("textarea", "Now part two.\r")
	page.AwaitText("“handoff 2: Read every note")
	page.Click(button("Stop it"))
	page.AwaitText("has ended")
	release()
	rig.say(page, "Are you there?")
	turns, _ = rig.accepted(t)
	next := slices.IndexFunc(turns, func(c fakemodel.Call) bool { return strings.Contains(c.Render(), "Are you there?") })
	wantText(t, "the parent's next request", turns[next].Render(), "The user stopped that agent.")
	if _, err := os.Stat(filepath.Join(rig.Workspace, "unwanted.txt")); err == nil {
		t.Error("a file was written after the user had stopped the successor")
	}
	page.AwaitText("“handoff 3: Read every note")
	page.Click(button("Open"))
	page.AwaitText("You are taking over a task")
	page.Screenshot("dsh-relay-successor")
}
