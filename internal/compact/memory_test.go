package compact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

type arguments = map[string]any

// use makes a request, which the model answers with a call of a tool. It returns the result's seq.
func (h *host) use(tool string, args arguments, output string) conversation.Seq {
	h.t.Helper()
	h.request()
	text, _ := json.Marshal(args)
	c, id := saying(""), fmt.Sprint("c", h.log.Head())
	c.Calls = []conversation.Call{{ID: id, Name: tool, Arguments: string(text)}}
	h.reply(c)
	h.add(result(id, output))
	return h.log.Head()
}

// nextHandoff talks, touching no file, until there is one, and returns its text.
func (h *host) nextHandoff() string {
	h.t.Helper()
	for before := h.handoffs; h.handoffs == before; {
		h.use("think", arguments{"thought": prose(h.Window / 8)}, "Noted.")
	}
	return h.log.Snapshot().Surface.Handoff().Text
}

func wantText(t *testing.T, text string, want bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != want {
			t.Errorf("%q is in it: %t, want %t:\n%s", part, !want, want, text)
		}
	}
}

func TestMostHandoffsCallNoModel(t *testing.T) {
	for _, always := range []bool{false, true} {
		h := newHost(t, 16384)
		h.Policy.AlwaysSummarize, h.anticipate, h.Exclusive = always, true, true
		var methods []conversation.Method
		for len(methods) < 12 {
			e := h.stepUntil(handedOff).Handoff()
			methods = append(methods, e.Checkpoint.Method)
			// Every step that is out of view is in the summary or in the trail.
			for _, hidden := range conversation.UpTo(h.log.Snapshot().History, e.Replaces.Last) {
				if hidden.Seq > e.Checkpoint.Through && len(hidden.Calls) > 0 {
					wantText(t, e.Text, true, "read "+hidden.Calls[0].ID+".go [")
				}
			}
			wantText(t, e.Text, true, fmt.Sprint("up to seq ", e.Checkpoint.Through), "notes number")
		}
		written := len(slices.DeleteFunc(slices.Clone(methods), func(m conversation.Method) bool { return m == conversation.Trailed }))
		if calls := len(h.model.called()); methods[0] != conversation.Summarised || slices.Contains(methods, conversation.Mechanical) ||
			calls != written || written < 2 || always != (written == len(methods)) || !always && written > len(methods)/3 {
			t.Errorf("always %t: %d calls for %v", always, calls, methods)
		}
		h.step(2000)
		if h.Manual = true; h.request().Handoff().Checkpoint.Method != conversation.Summarised {
			t.Error("the model did not write the handoff that was asked for")
		}
	}
}

func TestTheTrailGivesEachOutcome(t *testing.T) {
	h := newHost(t, 16384)
	h.nextHandoff()
	failed := h.use("bash", arguments{"command": "cd /app && go test ./..."}, "Exit code 1\n--- FAIL: TestExport (0.01s)")
	refused := h.use("write", arguments{"filePath": "/app/prod.yaml", "content": "x"}, "The user rejected permission to use this specific tool call.")
	h.use("bash", arguments{"command": "psql postgres://app:hunter2x99@db/x"}, "ok")
	text := h.nextHandoff()
	wantText(t, text, true, fmt.Sprintf("`go test ./...` exit 1, `--- FAIL: TestExport (0.01s)` [%d]", failed), fmt.Sprintf("write /app/prod.yaml refused [%d]", refused))
	wantText(t, text, false, "hunter2x99")
}

func TestThePlanOutlivesEveryHandoff(t *testing.T) {
	h := newHost(t, 8192)
	h.add(conversation.Content{Role: conversation.User, Text: "It looks like this.", Images: 1})
	image := h.log.Head()
	h.use("todowrite", arguments{"todos": []arguments{
		{"content": "Find the cause", "status": "completed"}, {"content": "Mend the batch size", "status": "in_progress"}, {"content": "Tell the owners", "status": "pending"},
	}}, "ok")
	skill := h.use("skill", arguments{"name": "release-notes"}, prose(200))
	h.use("exec_command", arguments{"cmd": "npm run dev"}, "Process running with session ID 48213\nOutput:\n")
	for range 4 {
		text := h.nextHandoff()
		wantText(t, text, true, "- Mend the batch size (in_progress)\n- Tell the owners\n", fmt.Sprint("`release-notes` was loaded at seq ", skill), "`48213`", fmt.Sprint("hidden: seq ", image))
		wantText(t, text, false, "Find the cause")
	}
	h.use("write_stdin", arguments{"session_id": 48213}, "Process exited with code 0\nOutput:\n")
	h.use("todowrite", arguments{"todos": []arguments{{"content": "Tell the owners", "status": "completed"}}}, "ok")
	h.nextHandoff()
	wantText(t, h.nextHandoff(), false, "to-do list", "left running with")
}

func TestNamesOutliveTheirResults(t *testing.T) {
	names := []string{"flushPendingRows", "max_batch_size", "9fceb02d0ae5", "https://example.com/ci/run/88", "550e8400-e29b-41d4-a716-446655440000", "PROJ-4711"}
	h := newHost(t, 8192)
	h.use("web", arguments{}, strings.Join(names, " and ")+"\nAPI_KEY=k3y9x8w7v6u5t4\nghp_0123456789abcdefABCDEF")
	for range 3 {
		text := h.nextHandoff()
		wantText(t, text, true, names...)
		wantText(t, text, false, "k3y9x8w7v6u5t4", "ghp_0123")
	}
}

// A file is numbered lines, each of which says when it was last changed.
type file []string

func newFile(n int) (f file) {
	for i := range n {
		f = append(f, fmt.Sprintf("\tvalue%02d := version(0)", i))
	}
	return f
}

func (f file) listing(from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&b, "%6d→%s\n", i+1, f[i])
	}
	return b.String()
}

// change gives a line a new version, and returns its old and new text.
func (f file) change(i int, version any) (old, now string) {
	old, f[i] = f[i], fmt.Sprintf("\tvalue%02d := version(%v)", i, version)
	return old, f[i]
}

const (
	filePath = "/app/export/job.go"
	updated  = "The file " + filePath + " has been updated."
	doubt    = "may be out of date"
)

func TestTheFileInHandComesBackWithItsEdits(t *testing.T) {
	h, f := newHost(t, 16384), newFile(30)
	h.step(9000)
	read := h.use("Read", arguments{"file_path": filePath}, f.listing(0, 30))
	old, now := f.change(12, 1)
	edit := h.use("Edit", arguments{"file_path": filePath, "old_string": old, "new_string": now}, updated)
	text := h.nextHandoff()
	wantText(t, text, true, fmt.Sprintf("`export/job.go`, seq %d, with its edits up to seq %d:", read, edit), strings.Join(f, "\n"))
	wantText(t, text, false, old, doubt)
}

func TestNoTextIsKeptThatNobodyIsEditing(t *testing.T) {
	h := newHost(t, 16384)
	h.use("Read", arguments{"file_path": filePath}, newFile(30).listing(0, 30))
	wantText(t, h.nextHandoff(), false, "files in hand")
}

// Whatever happens to a file, a handoff shows none of its old lines as current.
func TestStaleTextNeverLooksCurrent(t *testing.T) {
	shown := 0
	for seed := range uint64(12) {
		r, h, f := rand.New(rand.NewPCG(seed, 0)), newHost(t, 16384), newFile(60)
		for step := 1; step < 80; step++ {
			// The file is as it was when the handoff was planned.
			handoffs, truth, line := h.handoffs, slices.Clone(f), r.IntN(len(f))
			switch r.IntN(10) {
			case 0, 1, 2:
				h.use("Read", arguments{"file_path": filePath}, f.listing(line/2, min(len(f), line/2+30)))
			case 3, 4, 5:
				old, now := f.change(line, step)
				h.use("Edit", arguments{"file_path": pick(r, filePath, "export/job.go"), "old_string": old, "new_string": now}, "ok")
			case 6:
				f.change(line, step)
				h.use("Bash", arguments{"command": pick(r, "sed -i s/a/b/ "+filePath, "gofmt -w .", "git checkout main", "python3 fix.py")}, "")
			case 7:
				h.use("Edit", arguments{"file_path": filePath, "old_string": f[line], "new_string": "\tvalue00 := version(never)"}, "<tool_use_error>No match.</tool_use_error>")
			case 8:
				f.change(line, step)
				h.use("Write", arguments{"file_path": filePath, "content": strings.Join(f, "\n")}, updated)
			default:
				h.use("think", arguments{"thought": prose(4000)}, "Noted.")
			}
			if h.handoffs == handoffs {
				continue
			}
			current := false
			for text := range strings.Lines(h.log.Snapshot().Surface.Handoff().Text) {
				if strings.Contains(text, "`, seq ") {
					current = !strings.Contains(text, doubt)
				} else if current && strings.HasPrefix(text, "\tvalue") {
					if shown++; !slices.Contains(truth, strings.TrimSuffix(text, "\n")) {
						t.Fatalf("seed %d, step %d: %q is shown as current", seed, step, text)
					}
				}
			}
		}
	}
	if shown < 100 {
		t.Errorf("only %d lines were shown as current", shown)
	}
}

func TestAStubGetsTheTextThatItPointsAt(t *testing.T) {
	const stub = "File unchanged since last read. The content from the earlier Read tool_result in this conversation is still current."
	h, f := newHost(t, 8192), newFile(20)
	read := h.use("Read", arguments{"file_path": filePath}, f.listing(0, 20))
	h.use("Read", arguments{"file_path": filePath}, stub)
	if plan := h.request(); len(plan.Edits) > 0 {
		t.Error("the text was repeated while it was in view")
	}
	h.nextHandoff()
	h.use("Read", arguments{"file_path": filePath}, stub)
	h.request()
	wantText(t, h.sent[len(h.sent)-1].Text, true, fmt.Sprint("seq ", read), f.listing(0, 20))
}

func TestTheUsersBudgetBoundsTheWorkingMemory(t *testing.T) {
	h, f := newHost(t, 32000), newFile(90)
	h.Policy.MaxTokens, h.Policy.RetainTokens = 500, 400
	for step := 0; h.handoffs < 6; step++ {
		h.use("Read", arguments{"file_path": filePath}, f.listing(0, 90))
		old, now := f.change(step%90, fmt.Sprint("someName", step))
		h.use("Edit", arguments{"file_path": filePath, "old_string": old, "new_string": now}, updated)
		if e := h.log.Snapshot().Surface.Handoff(); e != nil {
			size := tokens.Estimate(e.Checkpoint.Summary)
			for part := range strings.SplitSeq(e.Text, "\n### ") {
				if strings.HasPrefix(part, "Steps") || strings.HasPrefix(part, "Names") || strings.HasPrefix(part, "Text of") {
					size += tokens.Estimate(part)
				}
			}
			if b := compact.NewBudget(h.Policy, compact.Limits{Window: h.Window}); h.Meter.Tokens(size)+b.Tail > 900 {
				t.Fatalf("the summary and the working memory take %d tokens, beside a tail of %d", size, b.Tail)
			}
		}
	}
}

func TestTheReplyThatTheUserAnswersStays(t *testing.T) {
	h := newHost(t, 8192)
	h.load(5200)
	question := "Shall I drop the column?\n" + prose(1200)
	h.add(saying(question), user("Yes."))
	if !handedOff(h.request()) {
		t.Fatal("no handoff")
	}
	h.wantSent(question)
}

func TestAnAnsweredReplyCountsAgainstTheUsersBudget(t *testing.T) {
	h := newHost(t, 16384)
	h.Policy.MaxTokens, h.Policy.RetainTokens = 300, 5000
	var names strings.Builder
	for i := range 600 {
		fmt.Fprint(&names, " someName", i)
	}
	h.add(calling("names"), result("names", names.String()))
	h.load(7000)
	question := saying(prose(4800) + "\nShall I go on?")
	h.add(question, user("Yes."))
	e := h.request().Handoff()
	if e == nil {
		t.Fatal("no handoff")
	}
	h.wantSent(question.Text)
	_, memory, _ := strings.Cut(e.Text, "### Names")
	if size := tokens.Estimate(e.Checkpoint.Summary + memory + question.Text); size > 5300 {
		t.Errorf("the summary, the names and the reply take %d tokens", size)
	}
}
