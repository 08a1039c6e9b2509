package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const rotationChat = `[
	{"role":"user","content":"Which role rotates keys?"},
	{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"bash","arguments":"{\"command\":\"cat notes\"}"}}]},
	{"role":"tool","tool_call_id":"a","content":"été\nit is \u001b[31m ocelot-7731"}]`

// imported stores a chat in a workspace, and returns the session's id.
func (sh *shell) imported(workspace, chat string) string {
	sh.write(workspace+".json", chat)
	line, _ := sh.exits(0, "import", workspace+".json", "--workspace", workspace)
	id, _, _ := strings.Cut(line, " ")
	return id
}

func TestSearchReadTrace(t *testing.T) {
	sh := newShell(t)
	id := sh.imported("one", rotationChat)
	sh.imported("two", `[{"role":"user","content":"another ocelot"}]`)

	type hit struct {
		Session, Snippet string
		Seq, Offset      int
	}
	search := func(args ...string) (hits []hit) {
		out, _ := sh.exits(0, append([]string{"search", "--json"}, args...)...)
		sh.check(json.Unmarshal([]byte(out), &hits))
		return hits
	}
	if diff := cmp.Diff([]hit{{id, "it is \x1b[31m ocelot-7731", 3, 4}}, search("ocelot", "--session", id[:len(id)-1])); diff != "" {
		t.Error(diff)
	}
	if all, one, none := search("ocelot"), search("ocelot", "--limit", "1"), search("walrus"); len(all) != 2 || len(one) != 1 || none == nil || len(none) != 0 {
		t.Errorf("found %v in all, %v with a limit, and %#v for a missing word", all, one, none)
	}
	for command, want := range map[string]string{
		"search ocelot 7731":   "in session " + id + " at offset 4\n  it is",
		"read ID 3 --before 1": "été\nit is",
		"read ID 3 --json":     `"text": "été\nit is \u001b[31m ocelot-7731"`,
		"trace ID 3":           "Call:\n  seq 2",
		"trace ID 2 --json":    `"results": [`,
		"trace ID":             "Ancestors: none",
		"trace ID --json":      `"descendants": []`,
	} {
		out, _ := sh.exits(0, strings.Fields(strings.Replace(command, "ID", id, 1))...)
		if sh.contains(out, want); strings.Contains(out, "\x1b") {
			t.Errorf("%s steers the terminal: %q", command, out)
		}
	}
	for command, want := range map[string]string{
		"search ***":         "no words",
		"search a --limit 0": "1 or more",
		"search --no-verify": "put -- before",
		"read ID 9":          "the nearest is seq 3",
		"read ID last":       "SEQ must be",
		"trace nothing":      "no such session",
	} {
		_, stderr := sh.exits(1, strings.Fields(strings.Replace(command, "ID", id, 1))...)
		sh.contains(stderr, want)
	}
}

func (sh *shell) mcpClient(args ...string) *sdk.ClientSession {
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(sh.Context(), &sdk.CommandTransport{Command: sh.command(append([]string{"mcp"}, args...)...)}, nil)
	sh.check(err)
	return session
}

func TestMCPOverStdio(t *testing.T) {
	sh := newShell(t)
	here := sh.mcpClient()
	named := sh.mcpClient("--workspace", "named", "--room", "8k")
	// The servers are running already, as they would be beside a gateway.
	id, other := sh.imported(".", rotationChat), sh.imported("named", `[{"role":"user","content":"another ocelot"}]`)

	type arguments = map[string]any
	for _, tt := range []struct {
		server    *sdk.ClientSession
		tool      string
		arguments arguments
		want      string
		failed    bool
	}{
		{here, "session_event_search", arguments{"query": "ocelot", "surfaces": []string{"current"}}, "in session " + id, false},
		{here, "session_search", arguments{"query": "ocelot"}, "ocelot-7731", false},
		{here, "session_search", arguments{"query": "another"}, "Nothing matches", false},
		{here, "session_event_read", arguments{"seq": "3", "offset": 4}, "\nit is", false},
		{here, "session_event_read", arguments{"seq": 1, "session_id": other}, "no such session", true},
		{here, "session_event_trace", arguments{"seq": 2}, "Results:\n  seq 3", false},
		{here, "session_event_trace", nil, "seq must be given", true},
		{here, "session_trace", nil, "Session " + id, false},
		{named, "session_event_read", arguments{"seq": 1}, "another ocelot", false},
	} {
		result, err := tt.server.CallTool(t.Context(), &sdk.CallToolParams{Name: tt.tool, Arguments: tt.arguments})
		sh.check(err)
		if sh.contains(result.Content[0].(*sdk.TextContent).Text, tt.want); result.IsError != tt.failed {
			t.Errorf("%s %v: isError is %t", tt.tool, tt.arguments, result.IsError)
		}
	}
	for server, want := range map[*sdk.ClientSession]int{here: 5, named: 2} {
		listed, err := server.ListTools(t.Context(), nil)
		if sh.check(err); len(listed.Tools) != want {
			t.Errorf("%d tools, want %d", len(listed.Tools), want)
		}
		sh.check(server.Close()) // reports the server's exit status
	}
}
