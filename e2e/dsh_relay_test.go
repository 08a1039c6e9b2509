package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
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
	firstMessage := func(call fakemodel.Call) string {
		return call.Messages[slices.IndexFunc(call.Messages, func(m fakemodel.Message) bool { return m.Role == fakemodel.User })].Text
	}
	if first := firstMessage(parent[len(parent)-1]); !strings.HasPrefix(first, ourLedger) {
		t.Errorf("the first prompt was never shadowed:\n%.200s", first)
	}
	wantText(t, "the child's first message", firstMessage(child[0]), "# Original first user prompt\n\n"+dshTask+"\n", "Take the next step.", "note23.txt")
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
	rig.install(t, "web")
	web := rig.Web(t)
	rig.addWorkspace(t, web)
	page := harness.Browse(t, "en-US")
	page.Open(web.URL)
	page.Click(button("Continue"))
	rig.scriptRelay(t)
	page.Type("textarea", dshTask+"\r")
	page.AwaitText(parentHeard)
	page.Screenshot("dsh-relay")
	web.Stop()

	parent := rig.wantOneRelay(t)
	wantText(t, "the parent's last request", parent[len(parent)-1].Render(), childDone)
}
