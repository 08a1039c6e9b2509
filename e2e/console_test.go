//go:build linux

package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// A consoleRig is a gateway with a config file, an agent and a browser.
type consoleRig struct {
	*harness.Page
	t              *testing.T
	data, upstream string
	server         *harness.Server
	agent          *fakemodel.Client
}

func newConsoleRig(t *testing.T, language string, model fakemodel.Options) *consoleRig {
	upstream := httptest.NewServer(fakemodel.New(model))
	t.Cleanup(upstream.Close)
	r := &consoleRig{t: t, data: t.TempDir(), upstream: upstream.URL, agent: &fakemodel.Client{Dialect: fakemodel.Chat}}
	r.writeConfig("# my own note\ncompaction:\n  retainRatio: 0.1\n")
	r.restart()
	r.Page = harness.Browse(t, language)
	return r
}

func (r *consoleRig) restart(flags ...string) {
	if r.server != nil {
		r.server.Stop()
	}
	r.server = handoff.Serve(r.t, r.upstream, append(flags, "--data", r.data)...)
	r.agent.URL = r.server.URL
}

func (r *consoleRig) writeConfig(text string) {
	if err := os.WriteFile(filepath.Join(r.data, "config.yaml"), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *consoleRig) wantConfig(texts ...string) {
	r.t.Helper()
	file, err := os.ReadFile(filepath.Join(r.data, "config.yaml"))
	for _, text := range texts {
		if !strings.Contains(string(file), text) {
			r.t.Fatalf("the config file lacks %q (%v):\n%s", text, err, file)
		}
	}
}

func (r *consoleRig) want(expression, want string) {
	r.t.Helper()
	if got := r.Eval(expression); got != want {
		r.t.Errorf("%s = %q, want %q", expression, got, want)
	}
}

// say has the agent take a turn, and returns the address of its session.
func (r *consoleRig) say(text string) string {
	r.t.Helper()
	r.agent.Say(text)
	reply, err := r.agent.Send(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return r.server.URL + "/console/sessions/" + reply.Header.Get("X-Handoff-Session")
}

// fill takes enough turns for a handoff to have something to shadow.
func (r *consoleRig) fill() {
	for range 8 {
		r.agent.Say(strings.Repeat("Some more work to do. ", 5))
		r.agent.History = append(r.agent.History, fakemodel.Message{Role: fakemodel.Assistant, Text: strings.Repeat("A long report. ", 80)})
	}
	r.say("Go on.")
}

// arrive waits for an element, which may be on a page that has yet to load.
func arrive(p *harness.Page, selector string) {
	p.Do("wait for "+selector, chromedp.WaitVisible(selector))
	p.Await("document.readyState === 'complete'")
}

const budgetFields = "['maxTokens', 'retainTokens', 'threshold'].map((id) => document.getElementById(id).value)"

func TestConsoleBudget(t *testing.T) {
	r := newConsoleRig(t, "en-US", fakemodel.Options{Window: 32 << 10})
	session := r.say("Hello.")
	r.Open(r.server.URL + "/console/budget")
	r.AwaitText("The file sets retainRatio")

	t.Log("bad input")
	r.Eval("document.body.id = 'before-saving'")
	r.Type("#maxTokens", "1.5\r")
	arrive(r.Page, "body:not(#before-saving) #maxTokens:focus[aria-invalid=true]")
	r.Open(r.server.URL + "/console/budget")
	r.Type("#retainTokens", "-1")
	arrive(r.Page, "#retainTokens-note .problem")
	r.wantConfig("retainRatio: 0.1")

	t.Log("trying another window saves nothing")
	r.Eval("addEventListener('submit', (e) => { e.preventDefault(); window.submitted = true })")
	r.Type("#window", "8k\r")
	r.want("window.submitted === true", "false")
	r.Open(r.server.URL + "/console/budget")

	t.Log("the bar follows the fields, and Save applies at once")
	r.Type("#retainTokens", "3000")
	r.Type("#maxTokens", "2k")
	r.Await("document.querySelector('#summary-tokens')?.innerText === '2,048'")
	r.Type("#threshold", "50\r")
	arrive(r.Page, "#saved")
	r.wantConfig("# my own note", "maxTokens: 2048", "retainTokens: 3000", "thresholdRatio: 0.5")
	r.Screenshot("console-budget")
	r.say("And again.")
	r.Open(session + "/overview")
	r.want("[...document.querySelectorAll('.chart .limit tspan')].map((e) => e.textContent.slice(0, 4))", "32,7,16,3")

	t.Log("restart")
	r.restart()
	r.Open(r.server.URL + "/console/budget")
	r.want(budgetFields, "2048,3000,50")

	t.Log("restore fills the fields, and another tab is then stale")
	other := r.NewTab()
	other.Open(r.server.URL + "/console/budget")
	r.Click("#restore")
	r.want(budgetFields, "8192,16000,80")
	r.wantConfig("maxTokens: 2048")
	r.Click("#save")
	arrive(r.Page, "#saved")
	other.Type("#maxTokens", "999\r")
	arrive(other, "#conflict")
	r.wantConfig("maxTokens: 8192", "retainTokens: 16000")

	t.Log("a file broken by hand")
	r.writeConfig("compaction: [")
	r.say("Still there?")
	r.Open(r.server.URL + "/console/budget")
	r.AwaitText("the last good settings stay in force")
	r.want(budgetFields, "8192,16000,80")
}

func TestConsoleReadOnly(t *testing.T) {
	r := newConsoleRig(t, "zh-CN", fakemodel.Options{})
	r.restart("--read-only")
	r.Open(r.say("你好") + "/overview")
	r.AwaitText("只读")
	r.want("[...document.querySelectorAll('button:disabled')].map((b) => b.id)", "compact,delete")
	r.Open(r.server.URL + "/console/budget?lang=en")
	r.want("[...document.querySelectorAll('button:disabled')].map((b) => b.id)", "save,restore")
	r.Eval("document.querySelector('#save').disabled = false")
	r.Click("#save")
	arrive(r.Page, ".error-page")
	r.AwaitText("nothing was changed")
	r.wantConfig("retainRatio: 0.1")
}

func TestConsoleSession(t *testing.T) {
	r := newConsoleRig(t, "en-US", fakemodel.Options{})
	r.Open(r.server.URL)
	r.AwaitText(r.server.URL + "/v1")
	r.say("Remember that the vault role is ocelot-7731.")
	r.fill()
	r.Await("document.querySelector('.list td.count')?.innerText === '20'") // the empty state gives way by itself
	r.Click(".list .title")

	t.Log("compact now, and watch it happen")
	arrive(r.Page, "#compact")
	r.Click("#compact")
	arrive(r.Page, "#requested")
	r.say("Next.")
	arrive(r.Page, ".chart .marker.handoff circle")
	r.AwaitText("Finish the work that the user asked for.")
	r.Screenshot("console-session")

	r.Click("#copy")
	r.Await("document.querySelector('#prompt[open] textarea')?.value.includes('ocelot-7731')")

	t.Log("search to event")
	r.Open(r.server.URL + "/console/search")
	r.Type("#q", "vault role\r")
	arrive(r.Page, ".hits")
	r.Click(".hits a[href$='#seq-1']")
	arrive(r.Page, ".entry:target")
	r.want("[...document.querySelectorAll('.entry:target mark')].map((e) => e.innerText)", "vault,role")
	r.want("document.querySelector('.entry:target.shadowed .text').innerText", "Remember that the vault role is ocelot-7731.")

	t.Log("delete")
	r.Click("#delete")
	r.Press("\r") // Cancel has the focus
	r.Await("!document.querySelector('#confirm').open")
	r.Click("#delete")
	r.Click("#erase")
	arrive(r.Page, ".sessions-page .empty")
}

func TestConsoleHoldsStillWhileTurnsArrive(t *testing.T) {
	r := newConsoleRig(t, "en-US", fakemodel.Options{Window: 32 << 10, Turn: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Done.", Thinking: "Hm."}
	}})
	session := r.say("Hello.")
	r.fill()
	r.say("/compact")
	r.say("Next.")

	t.Log("the list keeps the focus on a row that changes")
	r.Open(r.server.URL)
	r.Eval("document.querySelector('.list .title').focus()")
	before := r.Eval("document.querySelector('.list td.count').innerText")
	r.say("One more.")
	r.Await("document.querySelector('.list td.count').innerText !== '" + before + "'")
	r.want("document.activeElement.className", "title")

	t.Log("the chart is one stop, and a handoff stays open when the next takes over")
	r.Open(session + "/overview")
	r.Eval("document.querySelector('.chart').focus()")
	r.Press("\t")
	r.want("document.activeElement.parentElement.id.startsWith('handoff-')", "true")
	r.fill()
	r.say("/compact")
	r.Await("document.querySelectorAll('details.handoff[open]').length === 2")
	r.want("document.activeElement.innerText.includes('Handoff 1')", "true")

	t.Log("the event that is being read stays, and stays open")
	r.Open(session + "/transcript")
	r.Click("#seq-2 summary")
	r.Eval("document.querySelector('#seq-2').scrollIntoView()")
	top := r.Eval("Math.round(document.querySelector('#seq-2').getBoundingClientRect().top)")
	for range 30 {
		r.say("Again.")
	}
	r.say("The last word.")
	r.AwaitText("The last word.")
	r.want("document.querySelector('#seq-2 details').open && document.activeElement.closest('article').id", "seq-2")
	r.want("Math.abs(document.querySelector('#seq-2').getBoundingClientRect().top - "+top+") < 2", "true")

	t.Log("the budget page keeps its fields in another language, and follows the file")
	r.Open(r.server.URL + "/console/budget")
	r.Type("#maxTokens", "1,234")
	r.Click("#language")
	arrive(r.Page, "html[lang=zh-Hans] #maxTokens")
	r.want("document.querySelector('#maxTokens').value", "1,234")
	r.writeConfig("compaction: [")
	arrive(r.Page, "#notices .danger")
	r.writeConfig("")
	r.Await("!document.querySelector('#notices .danger')")
}

func TestConsoleSteersWhileTurnsArrive(t *testing.T) {
	r := newConsoleRig(t, "en-US", fakemodel.Options{Window: 32 << 10})
	session := r.say("Hello.")
	r.Open(session + "/overview")
	r.Click("#compact")
	arrive(r.Page, "#requested")
	r.say("Too short to compact.")
	arrive(r.Page, "#shortfall")
	r.fill()
	r.say("/compact")

	t.Log("what is typed outlasts a turn, and a change of language")
	r.Open(session + "/steer")
	r.Type("#pin", "The port is <b>8443</b>.")
	r.say("handoff: pin Use oak.")
	arrive(r.Page, "#pin-1")
	r.Click("#language")
	arrive(r.Page, "html[lang=zh-Hans] #pin")
	r.Click("#language")
	arrive(r.Page, "html[lang=en] #pin")
	r.Click("#add-pin")
	arrive(r.Page, "#pin-2")
	r.want("document.querySelector('#pin-2 .text').innerText", "The port is <b>8443</b>.")

	t.Log("an edit that a summary has overtaken is kept, and saved at the second try")
	r.Type("#sections", "## State\r- Painted mauve.")
	r.fill()
	r.say("/compact")
	r.Click("#save")
	arrive(r.Page, "#in-force")
	r.Screenshot("console-steer")
	r.Click("#save")
	arrive(r.Page, "#pending .notice")
	r.say("Next.")
	r.Await("!document.querySelector('#pending .notice')")

	r.Open(session + "/overview")
	r.Click("details.handoff[open] .changes summary")
	r.want("document.querySelector('details.handoff[open] .changes').innerText.includes('- Painted mauve.')", "true")
	r.Screenshot("console-changes")
	r.Open(session + "/steer")
	r.Click("#undo")
	arrive(r.Page, "#pending .notice")
	r.want("document.querySelector('#sections').value.includes('mauve')", "false")
}

func TestConsoleShowsMarkupAsText(t *testing.T) {
	const markup = `<img class=planted src=/planted onerror="window.planted=1"><script>window.planted=1</script></pre></textarea></title>` +
		` ![planted](/planted) [planted](javascript:window.planted=1)`
	r := newConsoleRig(t, "en-US", fakemodel.Options{
		Turn: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: markup, Thinking: markup} },
		Summary: func(*fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: strings.Replace(fakemodel.ValidSummary, "The remaining steps.", markup, 1)}
		},
	})
	r.agent.Model, r.agent.System = markup, markup
	r.say(markup)
	r.fill()
	r.say("/compact")
	session := r.say(markup)
	for url, shown := range map[string]string{
		r.server.URL:                               ".list .title",
		r.server.URL + "/console/budget":           "#model",
		r.server.URL + "/console/search?q=planted": ".snippet",
		session + "/overview":                      ".document",
		session + "/transcript":                    ".entry .text",
		session + "/context":                       "#preamble",
	} {
		r.Open(url)
		r.want("document.querySelector('"+shown+"').textContent.includes('<img class=planted')", "true")
		r.want("[window.planted, document.querySelectorAll('.planted, main img, main script, a[href^=javascript]').length]", ",0")
		r.want("performance.getEntriesByType('resource').filter((e) => !e.name.startsWith(location.origin + '/console/assets/') && e.initiatorType !== 'fetch').length", "0")
	}
	t.Log("the content policy would stop a script that did get in")
	r.want("(document.body.append(Object.assign(document.createElement('script'), {text: 'window.planted=1'})), window.planted)", "undefined")
}
