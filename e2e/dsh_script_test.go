//go:build linux

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/handoff/handoff/e2e/harness"
	"github.com/handoff/handoff/internal/testkit/fakemodel"
)

// A dshRig is DSH in front of a scripted model.
type dshRig struct {
	*harness.DSH
	model *fakemodel.Server
	url   string
}

func newDSHRig(t *testing.T, options fakemodel.Options, rows ...string) dshRig {
	t.Helper()
	options.Turn = dshScript()
	model := fakemodel.New(options)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	return dshRig{harness.NewDSH(t, server.URL, options.Window, rows...), model, server.URL}
}

func (r dshRig) install(t *testing.T, profile string) {
	t.Helper()
	r.Run(t, string(handoff), "dsh", "install", "--profile", profile)
}

// run runs a headless task, which must end with dshDone.
func (r dshRig) run(t *testing.T, task string) harness.Result {
	t.Helper()
	result := r.Run(t, "dsh", r.Headless(task)...)
	if strings.TrimSpace(result.Stdout) != dshDone {
		t.Fatalf("dsh printed %q, want %q\n%s", result.Stdout, dshDone, result.Stderr)
	}
	return result
}

func (r dshRig) script(steps ...fakemodel.Script) {
	r.model.Reload(func(o *fakemodel.Options) { o.Turn = dshScript(steps...) })
}

func (r dshRig) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(r.Workspace, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// reads writes n files of 800 tokens, and returns the steps that read them.
func (r dshRig) reads(t *testing.T, n int, line string) (steps []fakemodel.Script) {
	t.Helper()
	for i := range n {
		name, text := fmt.Sprintf("note%02d.txt", i), ""
		for row := 0; fakemodel.Tokens(text) < 800; row++ {
			text += fmt.Sprintf(line, i, row)
		}
		r.write(t, name, text)
		steps = append(steps, dshCall("read", `{"file_path":%q}`, name))
	}
	return steps
}

// Lines for reads.
const (
	englishLine = "Note %d, paragraph %d: the service keeps each order in a queue until the warehouse confirms that it has the goods.\n"
	chineseLine = "第%d份记录第%d段：服务把每个订单保存在队列里，直到仓库确认有货，然后才通知顾客并安排发货。\n"
)

const dshDone = "All done."

// dshScript answers an agent's requests with the steps in order, and then with dshDone.
func dshScript(steps ...fakemodel.Script) fakemodel.Script {
	var mu sync.Mutex
	return func(r *fakemodel.Request) fakemodel.Reply {
		if len(r.Tools) == 0 {
			return fakemodel.Reply{Text: "Scripted session"} // DSH asks for a title
		}
		mu.Lock()
		defer mu.Unlock()
		if len(steps) == 0 {
			return fakemodel.Reply{Text: dshDone}
		}
		step := steps[0]
		steps = steps[1:]
		return step(r)
	}
}

func dshCall(tool, format string, args ...any) fakemodel.Script {
	return func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Calls: []fakemodel.ToolCall{{Name: tool, Arguments: fmt.Sprintf(format, args...)}}}
	}
}

// accepted returns the agent's requests and the summary calls since it was last
// called. It fails the test for each request that the server refused.
func (r dshRig) accepted(t *testing.T) (turns, summaries []fakemodel.Call) {
	t.Helper()
	for i, call := range r.model.TakeCalls() {
		switch {
		case call.Overflow || call.Violation != "":
			t.Errorf("request %d was refused: prompt %d, cap %d, summary %v, %s", i, call.Prompt, call.Cap, call.Summary, call.Violation)
		case call.Summary:
			summaries = append(summaries, call)
		case len(call.Tools) > 0:
			turns = append(turns, call)
		}
	}
	return turns, summaries
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.2000s", what, part, text)
		}
	}
}
