package clients_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/clients"
)

var inApp = talk{}.user("<environment_context><cwd>/app</cwd></environment_context>")

func (s talk) shell(tool, command, result string) talk {
	return s.tool(tool, `{"command":`+strconv.Quote(command)+`}`, result)
}

func (s talk) script(source, result string) talk {
	return s.tool("exec", `{"input":`+strconv.Quote(source)+`}`, result)
}

func (s talk) settled() string {
	var lines []string
	for _, a := range s.last().Settled {
		lines = append(lines, describe(a))
	}
	return strings.Join(lines, "; ")
}

func TestWhatACommandTouches(t *testing.T) {
	for command, want := range map[string]string{
		"cat a.go": "read /app/a.go, shown",
		"cd src && sed -n '1,9p' a.go | grep b.go":  "read /app/src/a.go",
		"rg -g '*.go' Node.js src main.go":          "read /app/main.go",
		"sed -i '' -e s/a.go/b/ 'my file'":          "changed /app/my file",
		"(cd x; rm -f a); git mv b.go lib":          "deleted /app/x/a, renamed /app/b.go /app/lib/b.go",
		"cat > a <<'EOF'\nrm $b\nEOF":               `changed /app/a, as "rm $b\n"`,
		"go test ./... 2>&1 >/dev/null # rm a":      "",
		"echo 'rm a' >> log; git commit -m 'x > y'": "changed /app/log",
		"test -f a || touch a":                      "changed /app/a, unsure",
		"cd $DIR && rm a":                           "sweeping",
		"rm *.go":                                   "sweeping",
		"ls | xargs rm":                             "sweeping",
		"gofmt -w .":                                "sweeping",
		"git checkout main":                         "sweeping",
		"find . -delete":                            "sweeping",
	} {
		if got := inApp.shell("bash", command, "").settled(); got != strings.TrimSuffix("unknown, "+want, ", ") {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestHowACallEnded(t *testing.T) {
	const (
		write   = `{"path":"errors.yaml","content":"x"}`
		done    = "Script completed\nWall time 1 seconds\nOutput:\n\n"
		running = "Chunk ID: a\nProcess running with session ID 7\nOutput:\n"
	)
	for name, tt := range map[string]struct {
		talk
		want string
	}{
		"written":           {inApp.tool("write", write, "Wrote errors.yaml"), `succeeded, changed /app/errors.yaml, as "x"`},
		"rejected":          {inApp.tool("write", write, "The user rejected permission to use this specific tool call."), "refused"},
		"in other words":    {inApp.tool("save_file", write, "User declined the change"), "refused"},
		"flagged":           {inApp.tool("write", write, "Hm.").flagged(), `failed, "Hm."`},
		"not found":         {inApp.tool("edit", write, "Could not find the text"), `failed, "Could not find the text"`},
		"a stub":            {inApp.tool("Read", `{"file_path":"a"}`, "File unchanged since last read."), "succeeded, read /app/a, stub"},
		"a search":          {inApp.tool("grep", `{"path":"src/v1.x"}`, "a"), "succeeded"},
		"prose":             {inApp.shell("bash", "gh api x", "It says: exit code 1\nExit code 1\nError: no"), "unknown"},
		"prose after 0":     {inApp.shell("shell", "gh api x", "Process exited with code 0\nOutput:\nCommand exited with code 1"), "succeeded, exit 0"},
		"a test run":        {inApp.shell("bash", "go test ./...", "--- FAIL: TestA\nFAIL\nok  b 1s"), `unknown, "--- FAIL: TestA"`},
		"a missing file":    {inApp.shell("bash", "cat a", "cat: a: No such file or directory"), "unknown"},
		"failed on the way": {inApp.shell("Bash", "mv a b && false", "Exit code 1"), "failed, exit 1, renamed /app/a /app/b, unsure"},
		"a lasting cd":      {inApp.shell("Bash", "cd src", "").shell("Bash", "rm a", ""), "unknown, deleted /app/src/a"},
		"a passing cd":      {inApp.shell("bash", "cd src", "").shell("bash", "rm a", ""), "unknown, deleted /app/a"},
		"a script": {
			inApp.script(`const p = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n c\n-d\n+e\n*** End Patch"; await tools.apply_patch(p);`+
				`text(await tools.exec_command({cmd: 'cat "c" # tools.x(', workdir: "/w"}))`, done+"exit code 1"),
			`succeeded, changed /app/a, "c\nd\n" to "c\ne\n", renamed /app/a /app/b; unknown, read /w/c`,
		},
		"running":       {inApp.shell("exec_command", "sleep 9", running), "running, handle 7"},
		"still running": {inApp.shell("exec_command", "sleep 9", running).tool("write_stdin", `{"session_id":7}`, running), "running"},
		"seen to end":   {inApp.shell("exec_command", "sleep 9", running).tool("write_stdin", `{"session_id":7}`, "Process exited with code 0"), "succeeded, exit 0; succeeded, exit 0"},
		"said to end": {inApp.shell("Bash", "sleep 9", "Command running in background with ID: b1.").
			user("<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>"), "unknown"},
		"a skill": {inApp.tool("Skill", `{"skill":"pdf"}`, "Launching skill"), "succeeded, skill pdf"},
		"a plan":  {inApp.tool("set_steps", `{"steps":[{"title":"A","state":"Done"}]}`, "ok"), "succeeded, todos [{ A done}]"},
		"one to-do at a time": {inApp.tool("TaskCreate", `{"subject":"A"}`, "Task #1 created").tool("TaskCreate", `{"subject":"B"}`, "Task #2 created").
			tool("TaskUpdate", `{"taskId":"1","status":"completed"}`, "Updated"), "succeeded, todos [{1 A completed} {2 B pending}]"},
	} {
		if got := tt.settled(); got != tt.want {
			t.Errorf("%s: got %s, want %s", name, got, tt.want)
		}
	}
}

func TestMask(t *testing.T) {
	for _, want := range []string{
		"psql postgres://app:***@db/x", "PGPASSWORD=*** psql", "export AWS_SECRET_ACCESS_KEY=***", "mysql -u app -p*** shop",
		`curl -H "Authorization: Bearer ***" x`, "curl -H 'X-Api-Key: ***' x", "curl -u app:*** x", `curl -d '{"password":"***"}'`,
		"curl 'x?token=***&a=1'", "tool --api-key *** run", "sshpass -p *** ssh x", "echo *** | docker login --password-stdin",
		"mkdir -p a; ssh -p 22 x; TOKEN=$T go test ./tokens --max-tokens=9",
	} {
		if got := clients.Mask(strings.ReplaceAll(want, "***", "hunter2@x")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := clients.Mask("use ghp_" + strings.Repeat("a", 30)); got != "use ***" {
		t.Errorf("got %s", got)
	}
}

// FuzzReader checks that a tool's output never speaks, and that no call gives an empty path.
func FuzzReader(f *testing.F) {
	f.Add("bash", "(cd a; cat > b <<E\nx\nE\n) | tee $(c) 'd", refusal)
	f.Add("exec", `await tools.apply_patch("*** Begin Patch\n*** Add File: a\n+x"); tools.x({a:[1,],})`, answers)
	f.Add("edit", `{"path":"a","edits":[1,{"old":""}]}`, "<a-b>x</a-b>\n"+reminder(relay)+"\n<c_d/>")
	f.Fuzz(func(t *testing.T, tool, arguments, text string) {
		if words := begun.tool("read", arguments, text).last().Words; words != "" {
			t.Errorf("a file says %q", words)
		}
		for _, s := range []talk{begun.tool(tool, arguments, text), begun.reply(arguments).user(text), begun.system(text)} {
			s.standing()
			for _, a := range s.last().Settled {
				for _, file := range a.Files {
					if file.Path == "" {
						t.Errorf("an empty path in %s", describe(a))
					}
				}
			}
		}
	})
}
