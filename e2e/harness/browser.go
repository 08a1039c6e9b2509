package harness

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const actionTimeout = 30 * time.Second

// A Page is a tab of a headless Chromium. An action that cannot be done in time
// fails the test, and shows what the page says.
//
// Selectors are CSS, or XPath if they start with a slash. Screenshots are kept only if HANDOFF_SCREENSHOTS
// names a folder for them.
type Page struct {
	t   *testing.T
	ctx context.Context
}

// Browse starts the chromium on PATH with an empty profile, in a language such as "en-US".
func Browse(t *testing.T, language string) *Page {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("accept-lang", language), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
	)
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	return newPage(ctx, t)
}

func newPage(parent context.Context, t *testing.T) *Page {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent)
	t.Cleanup(closeTab)
	// A tab lives as long as the context of its first action. Without focus it would not be drawn.
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatalf("start chromium: %v", err)
	}
	return &Page{t, ctx}
}

// NewTab opens another tab of the same browser.
func (p *Page) NewTab() *Page { return newPage(p.ctx, p.t) }

// Do runs actions, which what describes.
func (p *Page) Do(what string, actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p, what, chromedp.Steps(actions...))
}

func must[T any](p *Page, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := try(p, action)
	if err != nil {
		text, _ := try(p, chromedp.Evaluate[string]("document.body.innerText")) // the failure to report is err
		image, _ := try(p, chromedp.CaptureScreenshot())
		p.keep(path.Base(p.t.Name())+"-failure", image)
		p.t.Fatalf("%s: %v; the page says:\n%.3000s", what, err, text)
	}
	return result
}

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, actionTimeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Eval returns the value of a JavaScript expression, as a string.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	return must(p, "evaluate "+expression, chromedp.Evaluate[string]("String("+expression+")"))
}

// Open loads a URL.
func (p *Page) Open(url string) {
	p.t.Helper()
	p.Do("open "+url, chromedp.Navigate(url))
}

// find waits until a selector names an element that can be used, and returns its path.
func (p *Page) find(selector string) chromedp.JSPath {
	p.t.Helper()
	element := "document.querySelector(" + quote(selector) + ")"
	if strings.HasPrefix(selector, "/") {
		element = "document.evaluate(" + quote(selector) + ", document).iterateNext()"
	}
	p.Await(element + "?.checkVisibility() && !" + element + ".disabled && !" + element + ".readOnly")
	return chromedp.JSPath(element)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// Click clicks an element once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Do("click "+selector, chromedp.Click(p.find(selector), chromedp.NodeVisible))
}

// Type replaces the text of a field. A final "\r" presses Enter.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	p.Do("type into "+selector, chromedp.Focus(p.find(selector)),
		chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(text))
}

// Paste replaces the text of a field at one stroke.
func (p *Page) Paste(selector, text string) {
	p.t.Helper()
	p.Do("paste into "+selector, chromedp.Focus(p.find(selector)),
		chromedp.Evaluate[chromedp.Void](`document.activeElement.select(), document.execCommand("insertText", false, `+quote(text)+")"))
}

// Press sends keys to whatever has the focus.
func (p *Page) Press(keys string) {
	p.t.Helper()
	p.Do("press keys", chromedp.KeyEvent(keys))
}

// Await waits until a JavaScript expression is truthy.
func (p *Page) Await(expression string) {
	p.t.Helper()
	must(p, "wait for "+expression, chromedp.Poll[bool]("Boolean("+expression+")",
		chromedp.WithPollingInterval(pollInterval), chromedp.WithPollingTimeout(actionTimeout)))
}

// AwaitText waits until the page shows a text.
func (p *Page) AwaitText(text string) {
	p.t.Helper()
	p.Await("document.body.innerText.includes(" + quote(text) + ")")
}

// Screenshot captures the window as NAME.png.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	p.keep(name, must(p, "take a screenshot", chromedp.CaptureScreenshot()))
}

func (p *Page) keep(name string, image []byte) {
	if dir := os.Getenv("HANDOFF_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644); err != nil {
			p.t.Error(err)
		}
	}
}
