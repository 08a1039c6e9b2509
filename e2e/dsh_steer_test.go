//go:build linux

package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// slash enters a command, and waits for its answer.
func slash(page *harness.Page, line, answer string) {
	page.Type("textarea", line+"\r")
	page.AwaitText(answer)
}

// next sends a prompt, and returns the first request that it leads to.
func (r dshRig) next(t *testing.T, page *harness.Page, prompt string, steps ...fakemodel.Script) string {
	t.Helper()
	r.accepted(t)
	r.say(page, prompt, steps...)
	turns, _ := r.accepted(t)
	return turns[0].Render()
}

func wantTimes(t *testing.T, what, text string, times map[string]int) {
	t.Helper()
	for part, want := range times {
		if got := strings.Count(text, part); got != want {
			t.Errorf("%s has %q %d times, want %d", what, part, got, want)
		}
	}
}

func TestDSHWebSteering(t *testing.T) {
	t.Parallel()
	const oak, port, tabs, cents, summarised = "Use oak.", "The port is 8443.", "Indent with tabs.", "Totals are in cents.", "Take the next step."
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10})
	web, page := rig.chat(t)

	rig.Run(t, string(handoff), "pin", "--workspace", rig.Workspace, tabs)
	slash(page, "/handoff pin "+oak, "Pinned as pin 2.")
	wantTimes(t, "the first request", rig.next(t, page, dshTask, rig.reads(t, 8, englishLine)...), map[string]int{tabs: 1, oak: 1})
	slash(page, "/handoff pin "+port, "Pinned as pin 3.")
	slash(page, "/handoff undo", "Not done: the session has had no handoff yet.")
	wantTimes(t, "the request after a pin", rig.next(t, page, "Go on."), map[string]int{tabs: 1, port: 1})

	slash(page, "/compact keep the walrus", "Compacted the context from")
	turns, summaries := rig.accepted(t)
	if len(turns) != 0 || len(summaries) != 1 {
		t.Fatalf("/compact with a focus made %d turns and %d summary calls", len(turns), len(summaries))
	}
	wantText(t, "the summary call", summaries[0].Render(), "keep the walrus")

	rig.write(t, "sections.md", "## State\n- "+strings.Repeat(cents+" ", 60))
	rig.Run(t, string(handoff), "edit", "last", "--file", "sections.md")
	wantTimes(t, "the request after an edit", rig.next(t, page, "Go on again."), map[string]int{tabs: 1, port: 1, cents: 60, summarised: 0, "walrus": 0})
	page.Screenshot("dsh-steer")

	web.Stop()
	reopen(page, rig.Web(t), "Answered a prompt of 12 bytes.")
	slash(page, "/handoff undo", "Undone.")
	slash(page, "/handoff unpin 3", "Unpinned.")
	slash(page, "/handoff status", "the context holds about")
	page.Click(`//*[contains(text(), "the context holds about")]`)
	page.AwaitText("\n- pin 2: " + oak)
	page.Screenshot("dsh-status")
	wantTimes(t, "the request after an undo", rig.next(t, page, "And once more."), map[string]int{tabs: 1, port: 0, cents: 0, summarised: 1})

	page.Click(`//p[contains(., "a prompt of 14 bytes")]/following::button[contains(@aria-label, "Branch")]`)
	page.Await(`document.querySelectorAll("[class*=sessionRow]").length > 1`)
	page.AwaitText("Scripted session (1)")
	slash(page, "/handoff undo", "the handoff has no summary")
	wantTimes(t, "a fork's request", rig.next(t, page, "Try it another way."), map[string]int{tabs: 1, oak: 1, summarised: 0})
	wantText(t, "its trace", rig.Run(t, string(handoff), "trace", "last").Stdout, "fork")
}

func TestDSHWebCompactsWhileWorkWaits(t *testing.T) {
	t.Parallel()
	const queued, answer = "Then count the shelves.", "There are nine."
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10})
	_, page := rig.chat(t)
	rig.say(page, dshTask, rig.reads(t, 8, englishLine)...)

	busy, release := held(t, dshText(dshDone))
	rig.script(busy, dshText(answer))
	for _, line := range []string{"Go on.", "/compact keep the walrus", queued} {
		page.Type("textarea", line+"\r")
		page.Await(`document.querySelector("textarea").value === ""`)
	}
	page.AwaitText("2 queued")
	release()
	page.AwaitText(answer)
	turns, _ := rig.accepted(t)
	wantTimes(t, "the queued prompt's request", turns[len(turns)-1].Render(), map[string]int{queued: 1, ourLedger: 1, "walrus": 0})

	rig.say(page, "Read some more.", rig.reads(t, 6, englishLine)...)
	rig.accepted(t)
	rig.Run(t, string(handoff), "compact", "--session", "last", "--focus", "keep the otter")
	rig.say(page, "And go on again.", rig.reads(t, 2, englishLine)...)
	turns, summaries := rig.accepted(t)
	if len(summaries) != 1 || turns[0].Prompt > summaries[0].Prompt {
		t.Fatalf("the shell's request made %d summary calls, and left %d tokens", len(summaries), turns[0].Prompt)
	}
	wantText(t, "the summary call", summaries[0].Render(), "keep the otter")
}

// TestDSHSuccessorKeepsTheUsersWords has a successor work through handoffs of its own.
func TestDSHSuccessorKeepsTheUsersWords(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 24 << 10}, relayRow("parent"))
	_, page := rig.chat(t)
	const pin, later = "The port is 8443.", "Also, never rename a table."
	rules := map[string]int{pin: 1, later: 1}
	task := dshTask
	for i := range 45 {
		rule := "Rule " + strconv.Itoa(i) + ": leave shelf " + strconv.Itoa(100+i) + " as it is."
		task, rules[rule] = task+" "+rule, 1
	}

	rig.summarise(func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: http.StatusUnauthorized} })
	rig.script(dshText("Understood."))
	page.Paste("textarea", task)
	page.Press("\r")
	page.AwaitText("No fresh agent could take over")
	slash(page, "/handoff pin "+pin, "Pinned as pin 1.")

	rig.summarise(nil)
	rig.script(slices.Concat([]fakemodel.Script{dshText(dshDone)}, rig.reads(t, 30, englishLine), []fakemodel.Script{dshText(childDone), dshText(parentHeard)})...)
	rig.model.TakeCalls()
	page.Type("textarea", later+"\r")
	page.AwaitText(parentHeard)
	turns, _ := rig.accepted(t)
	child := turns[1 : len(turns)-1]
	if last := child[len(child)-1].Render(); strings.Contains(last, "You are taking over") || !strings.Contains(last, ourLedger) {
		t.Errorf("the successor's last request still has the continuation prompt, or no handoff:\n%s", firstUserMessage(child[len(child)-1]))
	}
	for i, call := range child {
		wantTimes(t, "request "+strconv.Itoa(i)+" of the successor", call.Render(), rules)
	}
}
