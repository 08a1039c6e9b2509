//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/gateway"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/tokens"
)

// A shellAgent is a shell under `handoff run`. The test sends its requests and types its commands.
type shellAgent struct {
	*shell
	url    string
	stdin  io.Writer
	stdout *bufio.Reader
}

// startAgent starts an agent whose model answers "Run: X" with X.
func (sh *shell) startAgent(flags ...string) *shellAgent {
	return sh.startRun(append(flags, "run")...)
}

// startRun is startAgent for a command line that has "run". Its model answers "Sees: X" with
// whether X was in the request before, and "Search: X" with what the history tool finds.
func (sh *shell) startRun(args ...string) *shellAgent {
	server := httptest.NewServer(fake.New(fake.Options{Turn: func(r *fake.Request) fake.Reply {
		if last := r.Last(); last.Role == fake.Tool {
			return fake.Reply{Text: last.Text}
		} else if text, ok := strings.CutPrefix(last.Text, "Sees: "); ok {
			return fake.Reply{Text: fmt.Sprint(strings.Count(r.Render(), text) > 1)}
		} else if arguments, ok := strings.CutPrefix(last.Text, "Search: "); ok {
			return fake.Reply{Calls: []fake.ToolCall{{Name: "session_event_search", Arguments: arguments}}}
		}
		if command, ok := strings.CutPrefix(r.Messages[len(r.Messages)-1].Text, "Run: "); ok {
			return fake.Reply{Text: command}
		}
		return fake.Reply{Text: "Done."}
	}}))
	sh.Cleanup(server.Close)
	cmd := sh.command(append(args, "--upstream", server.URL, "--window", "8k", "--", "/bin/sh")...)
	stdin, err := cmd.StdinPipe()
	sh.check(err)
	stdout, err := cmd.StdoutPipe()
	sh.check(err)
	cmd.Cancel = stdin.Close // the shell ends, and the run with it
	sh.check(cmd.Start())
	sh.Cleanup(func() { _ = cmd.Wait() })
	a := &shellAgent{shell: sh, stdin: stdin, stdout: bufio.NewReader(stdout)}
	a.url = strings.TrimSpace(a.run(`cd /; echo "$ANTHROPIC_BASE_URL"`))
	return a
}

// run returns all that a command prints.
func (a *shellAgent) run(command string) string {
	_, err := fmt.Fprintf(a.stdin, "{ %s; } 2>&1; printf '\\0'\n", command)
	a.check(err)
	out, err := a.stdout.ReadString(0)
	a.check(err)
	return strings.TrimSuffix(out, "\x00")
}

func (a *shellAgent) client(system string) *fake.Client {
	return &fake.Client{URL: a.url, Dialect: fake.Chat, System: system}
}

// say sends a turn, and returns its session.
func (a *shellAgent) say(c *fake.Client, text string) string {
	c.Say(text)
	r, err := c.Send(a.Context())
	a.check(err)
	return r.Header.Get(gateway.SessionHeader)
}

func (sh *shell) lacks(text string, unwanted ...string) {
	sh.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			sh.Errorf("want no %q in:\n%s", word, text)
		}
	}
}

func TestAnAgentFindsItsOwnSession(t *testing.T) {
	sh := newShell(t)
	a, neighbour := sh.startAgent("--data", "relative"), sh.startAgent("--data", "relative")
	sh.contains(a.run("handoff read 1"), "no session yet")

	const system = "You are a coding agent. Write each command in a block of its own."
	main := a.client(system)
	a.say(a.client("Write a title."), "A title for the ocelot.")
	a.say(main, "The role is ocelot-7731.")
	a.say(a.client("Write a title."), "Another title for the ocelot.")
	sh.contains(a.run("handoff read 1"), "ocelot-7731")

	a.say(main, "Go on.")
	a.say(a.client("Write a commit message. "+system), "A commit for the ocelot.")
	other := neighbour.say(neighbour.client(system), "The neighbour has an ocelot too.")
	found := a.run("handoff search ocelot")
	sh.contains(found, "seq 1 ", "ocelot-7731", "`handoff read SEQ`")
	sh.lacks(found, "title", "commit", "neighbour")
	sh.contains(neighbour.run("handoff read 1"), "neighbour")
	sh.contains(a.run("handoff read "+other+" 1"), "neighbour")
	sh.contains(a.run("handoff search ocelot --session "+other), "in session "+other, "`handoff read SESSION SEQ`")

	a.say(main, "Run: handoff search walrus")
	sh.lacks(a.run("handoff search walrus"), "assistant")

	main.History = main.History[:2]
	a.say(main, "Rewind, and feed the heron.")
	sh.contains(a.run("handoff read 3"), "heron")
}

func TestAnAgentReadsInPages(t *testing.T) {
	a := newShell(t).startAgent()
	var text strings.Builder
	for i := range 900 {
		fmt.Fprintf(&text, "line %d of the build log\n", i)
	}
	a.say(a.client(""), text.String())
	var read strings.Builder
	next := regexp.MustCompile("\n\\[… `(handoff read .*)` has the rest …]$")
	for command := "handoff read 1"; command != ""; {
		page := strings.TrimSuffix(a.run(command), "\n")
		if size := tokens.Estimate(page); size > 8192/4 {
			t.Fatalf("%s printed %d tokens", command, size)
		}
		if command = ""; next.MatchString(page) {
			command = next.FindStringSubmatch(page)[1]
		}
		_, body, _ := strings.Cut(next.ReplaceAllString(page, ""), "\n")
		read.WriteString(body)
	}
	if read.String() != text.String() {
		t.Errorf("the pages have %d of %d bytes", read.Len(), text.Len())
	}
}

func TestAnAgentSeesOnlyItsWorkspace(t *testing.T) {
	sh := newShell(t)
	here, far := sh.imported(".", rotationChat), sh.imported("far", `[{"role":"user","content":"another ocelot"}]`)
	a := sh.startAgent()
	const callTool = `(printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}' \
		'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"session_search","arguments":{"query":"ocelot"}}}'; cat "$HOME/done") |
		handoff mcp FLAGS | (head -n 2; : >"$HOME/done")`
	mcp := func(flags string) string { return strings.Replace(callTool, "FLAGS", flags, 1) }
	a.run(`mkfifo "$HOME/done"`)
	for _, command := range []string{"handoff sessions", "handoff search ocelot", "handoff search --json ocelot", "handoff __complete export ''", mcp("")} {
		out := a.run(command)
		sh.contains(out, here)
		sh.lacks(out, far)
	}
	sh.contains(a.run(mcp("--workspace far")), "no stored sessions")
	for _, command := range []string{"search ocelot --session ID", "read ID 1", "trace ID", "export ID", "brief ID", "compact --session ID", "delete ID"} {
		sh.contains(a.run("handoff "+strings.Replace(command, "ID", far, 1)), "no such session")
		sh.lacks(a.run("handoff "+strings.Replace(command, "ID", here, 1)), "no such session")
	}
	listed, _ := sh.exits(0, "sessions")
	sh.contains(listed, far)
}
