//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/sourcegraph/jsonrpc2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/internal/config"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// released returns the lines of one section of testdata/released.txt.
func released(t *testing.T, section string) (lines []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	within := false
	for line := range strings.Lines(string(data)) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "== "):
			within = line == "== "+section
		case within && line != "" && !strings.HasPrefix(line, "#"):
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("released.txt has no section %q", section)
	}
	return lines
}

func TestReleasedCommandsAndFlags(t *testing.T) {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	offered := map[string]bool{}
	addCommand(offered, root)
	for _, line := range released(t, "commands") {
		if !offered[line] {
			t.Errorf("gone or changed: %s", line)
		}
	}
}

// addCommand notes a command, its flags, and the commands below it.
func addCommand(offered map[string]bool, cmd *cobra.Command) {
	offered[cmd.CommandPath()] = true
	add := func(f *pflag.Flag) {
		offered[fmt.Sprintf("%s --%s %s %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue)] = true
		if f.Shorthand != "" {
			offered[cmd.CommandPath()+" -"+f.Shorthand] = true
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		addCommand(offered, sub)
	}
}

func TestReleasedConfigKeys(t *testing.T) {
	for _, line := range released(t, "config") {
		if _, err := config.Parse("config.yaml", []byte(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestReleasedRoutesAndMetrics(t *testing.T) {
	const token = "a-token-for-this-test"
	s := newStage(t)
	// This server cannot count, so a count shows that the gateway knew the route.
	s.model.Reload(func(o *fake.Options) { o.Flavour = fake.Opaque })
	s.env = []string{"HANDOFF_TOKEN=" + token}
	s.write(".handoff/config.yaml", "upstreams: {default: {models: {fake: {window: 8k}}}}")
	url, _ := s.start(s.gateway())
	url, _, _ = strings.Cut(url, "/t/")

	request := func(method, path, body string) string {
		r, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
		s.check(err)
		if !strings.HasPrefix(path, "/t/") {
			r.Header.Set("X-Handoff-Token", token)
		}
		r.Header.Set("Anthropic-Version", "2023-06-01")
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if strings.HasPrefix(body, "{") {
			r.Header.Set("Content-Type", "application/json")
		}
		resp, err := http.DefaultTransport.RoundTrip(r) // a client would follow redirects
		s.check(err)
		defer resp.Body.Close()
		dump, err := httputil.DumpResponse(resp, true)
		s.check(err)
		return string(dump)
	}
	find := func(pattern, text string) string {
		groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if groups == nil {
			t.Fatalf("no %s in:\n%s", pattern, text)
		}
		return groups[1]
	}
	bodies := map[string]string{}
	for _, dialect := range fake.Dialects() {
		client := fake.Client{Dialect: dialect}
		client.Say("Oil the sundial.")
		bodies[string(dialect)] = client.Body()
	}
	version := find(`name="version" value="(\w+)"`, request("GET", "/console/budget", ""))
	bodies["budget"] = "maxTokens=900&retainTokens=900&threshold=70&version=" + version
	bodies["pin"] = "do=pin&pin=Mind+the+roses."
	session := find(`X-Handoff-Session: (\w+)`, request("POST", "/v1/chat/completions", bodies["chat"]))

	fill := strings.NewReplacer("{id}", session, "{token}", token)
	for _, line := range released(t, "routes") {
		var method, path, body, status, mark string
		_, err := fmt.Sscanf(fill.Replace(line), "%s %s %s %s %q", &method, &path, &body, &status, &mark)
		s.check(err)
		if got := request(method, path, bodies[body]); !strings.HasPrefix(got, "HTTP/1.1 "+status) || !strings.Contains(got, mark) {
			t.Errorf("%s\ngot %.600s", line, got)
		}
	}
	exposed := request("GET", "/metrics", "")
	for _, series := range released(t, "metrics") {
		if !strings.Contains(exposed, "\n"+series+" ") {
			t.Errorf("gone from /metrics: %s", series)
		}
	}
}

// richLog has what the store of format 1 lacks: an image, reasoning and a failed call.
const richLog = `{"type":"user","uuid":"1","sessionId":"s","message":{"role":"user","content":[{"type":"text","text":"Look."},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}}
{"type":"assistant","uuid":"2","sessionId":"s","message":{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"x"},{"type":"tool_use","id":"c","name":"read","input":{}}]}}
{"type":"user","uuid":"3","sessionId":"s","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"No."}]}}
`

func TestReleasedJSONFields(t *testing.T) {
	s := newStage(t)
	s.check(os.CopyFS(s.data(), os.DirFS("testdata/format-1")))
	s.check(os.CopyFS(s.home, os.DirFS("../../examples")))
	fill := strings.NewReplacer("{imported}", s.imported("rich", richLog), "{upstream}", s.upstream)
	var command string
	var printed map[string]bool
	for _, line := range released(t, "json") {
		if args, ok := strings.CutPrefix(line, "handoff "); ok {
			out, _ := s.exits(0, strings.Fields(fill.Replace(args))...)
			var value any
			if strings.Contains(args, "--json") {
				s.check(json.Unmarshal([]byte(out), &value))
			}
			command, printed = line, map[string]bool{}
			addFields(printed, "", value)
		} else if !printed[line] {
			t.Errorf("gone from %s: %s", command, line)
		}
	}
}

// addFields notes the path and type of each scalar in a JSON value.
func addFields(fields map[string]bool, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			addFields(fields, path+"."+name, member)
		}
	case []any:
		for _, item := range v {
			addFields(fields, path+"[]", item)
		}
	case string:
		fields[path+" string"] = true
	case float64:
		fields[path+" number"] = true
	case bool:
		fields[path+" boolean"] = true
	}
}

func TestReleasedSidecarMethods(t *testing.T) {
	s := newStage(t)
	conn, hangUp := s.sidecar()
	defer hangUp()
	known := func(method string) bool {
		err := conn.Call(t.Context(), method, struct{}{}, nil)
		if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
			return refusal.Code != jsonrpc2.CodeMethodNotFound
		}
		s.check(err)
		return true
	}
	if known("frobnicate") {
		t.Fatal("an unknown method cannot be told from a known one")
	}
	for _, method := range released(t, "sidecar") {
		if !known(method) {
			t.Errorf("gone from the sidecar: %s", method)
		}
	}
}

// The tools ignore an argument that they do not know. So each must take its
// example, and must also refuse, by name, a value of the wrong type.
func TestReleasedToolArguments(t *testing.T) {
	sh := newShell(t)
	fill := strings.NewReplacer("{id}", sh.imported("tools", rotationChat))
	server := sh.mcpClient("--workspace", "tools")
	defer server.Close()
	for _, line := range released(t, "tools") {
		words := strings.SplitN(fill.Replace(line), " ", 3)
		tool, argument, example := words[0], words[1], words[2]
		call := func(value string) (text string, failed bool) {
			arguments := map[string]any{"query": "ocelot", "seq": 1}
			arguments[argument] = json.RawMessage(value)
			result, err := server.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
			sh.check(err)
			return result.Content[0].(*sdk.TextContent).Text, result.IsError
		}
		if text, failed := call(example); failed {
			t.Errorf("%s: %s", line, text)
		}
		if text, failed := call("{}"); !failed || !strings.Contains(text, argument) {
			t.Errorf("%s no longer reads %s", tool, argument)
		}
	}
}
