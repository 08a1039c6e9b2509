//go:build linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

func button(label string) string { return fmt.Sprintf(`//button[normalize-space()=%q]`, label) }

// addWorkspace does what DSH's folder picker would.
func (r dshRig) addWorkspace(t *testing.T, web *harness.Server) {
	t.Helper()
	body := fmt.Sprintf(`{"type":"client-request","rpcId":"1","method":"workspace.create","payload":{"path":%q}}`, r.Workspace)
	resp, err := http.Post(web.URL+"/api/workspace.create", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("workspace.create: %s", resp.Status)
	}
}

// chat installs the bundle, and opens a new chat in the web client.
func (r dshRig) chat(t *testing.T) (*harness.Server, *harness.Page) {
	t.Helper()
	r.install(t, "web")
	web := r.Web(t)
	r.addWorkspace(t, web)
	page := harness.Browse(t, "en-US")
	page.Open(web.URL)
	page.Click(button("Continue"))
	return web, page
}

// held delays a step until it is released, or the test ends.
func held(t *testing.T, step fakemodel.Script) (_ fakemodel.Script, release func()) {
	released, release := context.WithCancel(t.Context())
	return func(r *fakemodel.Request) fakemodel.Reply {
		<-released.Done()
		return step(r)
	}, release
}

func (r dshRig) summarise(summary fakemodel.Script) {
	r.model.Reload(func(o *fakemodel.Options) { o.Summary = summary })
}

// say sends a prompt, and waits for a reply that no other prompt gets.
func (r dshRig) say(page *harness.Page, prompt string, steps ...fakemodel.Script) {
	reply := fmt.Sprintf("Answered a prompt of %d bytes.", len(prompt))
	r.script(append(steps, func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: reply} })...)
	page.Type("textarea", prompt+"\r")
	page.AwaitText(reply)
}

func compactNow(page *harness.Page) {
	const notices = `document.body.innerText.split(/compacted/i).length`
	before := page.Eval(notices)
	page.Type("textarea", "/compact")
	page.AwaitText("Compact older conversation history")
	page.Press("\r")
	page.Await(notices + " > " + before)
}

func reopen(page *harness.Page, web *harness.Server, lastReply string) {
	page.Open(web.URL)
	page.Click(`//*[contains(@class, "sessionRow")][contains(., "Scripted session")]`)
	page.AwaitText(lastReply)
}

// TestDSHWebCompact follows one session from DSH's compactor to ours and back.
func TestDSHWebCompact(t *testing.T) {
	t.Parallel()
	blank := regexp.MustCompile(`(?m)^- .*$`).ReplaceAllString(fakemodel.ValidSummary, "(none)")
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10, Summary: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: blank} }})
	page := harness.Browse(t, "en-US")

	web := rig.Web(t)
	rig.addWorkspace(t, web)
	page.Open(web.URL)
	page.Click(button("Continue"))
	rig.say(page, dshTask, rig.reads(t, 3, englishLine)...)
	compactNow(page)
	rig.say(page, "Go on.")
	web.Stop()
	if turns, _ := rig.accepted(t); strings.Contains(turns[len(turns)-1].Render(), dshTask) {
		t.Fatal("DSH's compactor kept the task, so there is nothing to repair")
	}

	rig.install(t, "web")
	rig.summarise(nil)
	web = rig.Web(t)
	reopen(page, web, "Answered a prompt of 6 bytes.")
	compactNow(page) // the first thing that the resumed session does
	page.Screenshot("dsh-compact")
	wantText(t, "DSH's output", web.Log(t), "cacheAlignment=aligned")
	rig.say(page, "Go on again.")
	turns, summaries := rig.accepted(t)
	wantText(t, "the repaired request", turns[0].Render(), "Take the next step.", dshTask, "note01.txt")
	wantText(t, "its handoff", firstUserMessage(turns[0]), "session_event_")
	if len(summaries) != 1 {
		t.Errorf("%d summary calls, want 1", len(summaries))
	}

	rig.say(page, "Now read all the others.", rig.reads(t, 24, englishLine)...)
	turns, summaries = rig.accepted(t)
	web.Stop()
	if ours := strings.Count(web.Log(t), "cacheAlignment=") - 1; len(summaries) != ours {
		t.Errorf("%d summary calls under pressure, %d of them ours", len(summaries), ours)
	}
	if strings.Count(web.Log(t), "msg=handoff ") < 2 {
		t.Error("we made no handoff under pressure")
	}
	wantText(t, "the last request", turns[len(turns)-1].Render(), dshTask)

	rig.Run(t, string(handoff), "dsh", "remove", "--profile", "web")
	reopen(page, rig.Web(t), "Answered a prompt of 24 bytes.")
	rig.say(page, "Are you still there, without it?")
	turns, _ = rig.accepted(t)
	wantText(t, "the request after removal", turns[0].Render(), ourLedger, dshTask)
	if strings.Contains(strings.Join(turns[0].Tools, " "), "session_event_read") {
		t.Error("the bundle is still loaded")
	}
}

func TestDSHWebNotices(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 16 << 10})
	web, page := rig.chat(t)

	summary, release := held(t, dshText(fakemodel.ValidSummary))
	rig.summarise(summary)
	rig.script(rig.reads(t, 12, englishLine)...)
	page.Type("textarea", dshTask+"\r")
	page.AwaitText("Writing a summary for a context handoff")
	release()
	page.AwaitText(dshDone)
	page.Await(`!document.querySelector(".handoff-notice")`)

	rig.summarise(dshText("I would rather go on."))
	page.Type("textarea", "/compact")
	page.AwaitText("Compact older conversation history")
	page.Press("\r")
	page.AwaitText("Nothing was compacted: the model's reply did not have the headings of a summary")
	page.Screenshot("dsh-compact-failed")

	rig.summarise(nil)
	rig.script(dshText("I have read some of it."))
	page.Paste("textarea", "<b>Read</b> this log. "+strings.Repeat("All is well in the warehouse. ", 2500))
	page.Press("\r")
	page.AwaitText("I have read some of it.")
	const shortened = "Your message “<b>Read</b> this log. All is well in the…” is too long"
	page.AwaitText(shortened)
	page.Screenshot("dsh-shortened")
	web.Stop()
	reopen(page, rig.Web(t), shortened)
	page.Click(button("Dismiss"))
	page.Await(`!document.querySelector(".handoff-notice")`)
}

const (
	maxTokensField = "#handoff-maxTokens"
	retainField    = "#handoff-retainTokens"
	saveButton     = ".handoff button[type=submit]"
)

func openCard(page *harness.Page, settings, plugins string) {
	page.Click(button(settings))
	page.Click(button(plugins))
	page.Click(".handoff summary")
}

func awaitFields(page *harness.Page, maxTokens, retainTokens string) {
	page.Await(fmt.Sprintf(`document.querySelector(%q)?.value === %q && document.querySelector(%q).value === %q`,
		maxTokensField, maxTokens, retainField, retainTokens))
}

func TestDSHSettingsCard(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 32 << 10}, "{id: handoff-compaction, config: {retainRatio: 0.25}}")
	web, page := rig.chat(t)
	rig.say(page, dshTask, rig.reads(t, 6, englishLine)...)
	saved := func() string {
		text, _ := os.ReadFile(filepath.Join(rig.Home, ".dsh", "settings.yaml")) // a missing file has no values
		return string(text)
	}

	openCard(page, "Settings", "Plugins")
	awaitFields(page, "8192", "8192") // a quarter of the window
	page.Type(maxTokensField, "0")
	page.AwaitText("Enter a whole number, 1 or more.")
	page.Await(fmt.Sprintf("document.querySelector(%q).disabled", saveButton))
	page.Click(button("Restore defaults: 8k + 16k"))
	awaitFields(page, "8192", "16000")
	if strings.Contains(saved(), "retainTokens") {
		t.Error("restoring the defaults saved them")
	}
	page.Eval(`document.querySelector(".handoff").scrollIntoView({block: "end"})`)
	page.Screenshot("dsh-settings")

	// Another tab saves while this one is editing.
	other := page.NewTab()
	other.Open(web.URL)
	openCard(other, "Settings", "Plugins")
	other.Type(maxTokensField, "400")
	other.Type(retainField, "0")
	other.Click("#handoff-fitToWindow")
	other.Await(`document.querySelector("#handoff-summary").innerText === "400"`)
	other.Click(saveButton)
	other.AwaitText("Saved.")
	page.Click(saveButton)
	page.AwaitText("changed elsewhere")
	awaitFields(page, "400", "0")
	wantText(t, "settings.yaml", saved(), "maxTokens: 400", "retainTokens: 0", "fitToWindow: false")

	reopen(page, web, "Answered a prompt")
	compactNow(page)
	rig.say(page, "Go on.")
	turns, summaries := rig.accepted(t)
	const thinkingAndSlack = 4096 + 200
	if len(summaries) != 1 || summaries[0].Cap > 400+thinkingAndSlack {
		t.Errorf("%d summary calls, want one that keeps to the saved limit", len(summaries))
	}
	if slices.ContainsFunc(turns[len(turns)-1].Messages, func(m fakemodel.Message) bool { return m.Role == fakemodel.Assistant }) {
		t.Error("a reply stayed verbatim, though the saved budget is 0")
	}

	web.Stop()
	page = harness.Browse(t, "zh-CN")
	page.Open(rig.Web(t).URL)
	openCard(page, "设置", "插件")
	awaitFields(page, "400", "0")
	page.AwaitText("恢复默认：8k + 16k")
	page.Eval(`document.querySelector(".handoff").scrollIntoView({block: "end"})`)
	page.Screenshot("dsh-settings-zh")
}

// TestDSHCardAcrossRestarts keeps one tab open throughout.
func TestDSHCardAcrossRestarts(t *testing.T) {
	t.Parallel()
	rig := newDSHRig(t, fakemodel.Options{Window: 16 << 10})
	web, page := rig.chat(t)
	rig.say(page, dshTask)
	file := filepath.Join(rig.Home, ".dsh", "settings.yaml")
	restart := func(values string) {
		web.Stop()
		text, _ := os.ReadFile(file) // DSH's own sections stay
		others := regexp.MustCompile(`(?m)^handoff-compaction:.*\n(?: .*\n)*`).ReplaceAllString(string(text), "")
		if err := os.WriteFile(file, []byte(others+"handoff-compaction: "+values+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		web = rig.Web(t)
	}
	const summaryFigure = `document.querySelector("#handoff-summary").innerText`

	openCard(page, "Settings", "Plugins")
	page.Type(retainField, "8k")
	figure := page.Eval(summaryFigure)
	restart("{maxTokens: 4k, retainTokens: lots}")
	page.Click(saveButton)
	page.AwaitText("changed elsewhere")
	awaitFields(page, "4096", "16000")
	page.AwaitText("A value in settings.yaml is ignored. retainTokens: \"lots\": want a whole number")
	if got := page.Eval(summaryFigure); got != figure {
		t.Errorf("the summary gets %s tokens after a restart, and got %s before", got, figure)
	}
	page.Eval(`document.querySelector(".handoff").scrollIntoView({block: "end"})`)
	page.Screenshot("dsh-settings-ignored")

	// The user types on while the save is on its way.
	page.Eval(`window.send = fetch, window.fetch = async (url, init) => {
		if (String(url).includes("settings.mutate")) await new Promise((resolve) => (window.release = resolve));
		return send(url, init);
	}`)
	page.Type(retainField, "2,000")
	page.Click(saveButton)
	page.Await("window.release")
	page.Type(maxTokensField, "1k")
	page.Eval("(window.fetch = send, release())")
	page.Await(`!document.body.innerText.includes("is ignored")`)
	awaitFields(page, "1k", "2,000")
	page.AwaitText("Unsaved")

	web.Stop()
	page.Click(saveButton)
	page.AwaitText("DSH cannot be reached")
	web = rig.Web(t) // its revision starts again, and no value has changed
	page.Click(saveButton)
	page.AwaitText("Saved.")
	awaitFields(page, "1024", "2000")
}
