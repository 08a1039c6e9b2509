package shorten

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
)

var padding = strings.Repeat(" It is a fine and fast tool for all sorts of work that comes up in a day, whatever the size of the project.", 30)

func TestAbridge(t *testing.T) {
	for _, c := range []struct {
		name, text string
		bound      int
		want       string
	}{
		{"what fits stays", "Reads.\n\n- A file.", 10, "Reads.\n\n- A file."},
		{"rules before praise", "Edits a file." + padding + "\nUsage:\n- Never add emojis.\n- You must read it\n  first.", 20, "Edits a file. Never add emojis. You must read it first."},
		{"needs before manners", "Edits a file. Never add emojis to it. You must read it first.", 12, "Edits a file. You must read it first."},
		{"an abbreviation", "Takes a glob, e.g. Makefile*. It is fast." + padding, 11, "Takes a glob, e.g. Makefile*."},
		{"examples go", "# Usage\nRuns it.\n<example>\nYou must not.\n</example>\n```\nmust\n```", 12, "Runs it."},
		{"a long sentence", "Reads one file or many files or all of them", 5, "Reads one file or…"},
		{"a list of bans", "Runs git.\nNever:\n- Force a push.\n\nIt is fast." + padding, 14, "Runs git. Never: Force a push. It is fast."},
		{"bans under a heading", "Plans.\n## When NOT to use\n1. There is only one step.\n## Tips\n- Only one plan.\n" + padding, 22, "Plans. When NOT to use: There is only one step. Only one plan."},
		{"bans within a list", "Runs it.\n- Avoid these:\n  - Use cat.\n- Use ls.\n" + padding, 14, "Runs it. Avoid these: Use cat. Use ls."},
		{"Chinese bans", "运行命令。\n禁止：\n- 删除文件。\n" + strings.Repeat("这个工具又快又好，适合各种各样的工作和项目。", 9), 16, "运行命令。 禁止： 删除文件。"},
		{"a Chinese lead-in", "运行命令。\n用法：\n" + strings.Repeat("这个工具又快又好，适合各种各样的工作和项目。", 9), 12, "运行命令。"},
		{"Chinese", "读取文件。" + strings.Repeat("这个工具又快又好，适合各种各样的工作和项目。", 9) + "路径必须是绝对路径。", 16, "读取文件。 路径必须是绝对路径。"},
	} {
		if got := abridge(c.text, c.bound); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyDescriptionsChange(t *testing.T) {
	// Each @ is a description, and each "data" must stay.
	const schema = `{"type":"object","properties":{"description":{@"type":"string","enum":["data"]},` +
		`"list":{"items":{"anyOf":[{@"$ref":"#/$defs/x"},true]},"default":{"description":"data"}},"none":{}},` +
		`"$defs":{"x":{@"const":{"description":"data"},"maximum":1e400}},"required":["description"],"additionalProperties":false}`
	for _, tool := range []string{
		`{"type":"function","function":{"name":"f",#"parameters":` + schema + `,"strict":true}}`,
		`{"name":"f",#"input_schema":` + schema + `,"cache_control":{"type":"ephemeral"}}`,
		`{"type":"namespace","name":"mcp",#"tools":[{"type":"function","name":"f",#"parameters":` + schema + `}]}`,
	} {
		spell := func(ofTool, ofParameter string) string {
			return strings.NewReplacer("#\"", `"description":"`+ofTool+`","`, "@", ofParameter, "data", padding).Replace(tool)
		}
		list := wire.NewToolList([]string{spell("Does it."+padding, `"description":"Some text.",`), `{"type":"web_search"}`})
		got := rewrite(list, nil, form{tool: 10})
		if diff := cmp.Diff(wire.Array(spell("Does it.", ""), `{"type":"web_search"}`), got.Raw); diff != "" {
			t.Error(diff)
		}
		if want := "Does it." + padding + "\n- description: Some text.\n- list: Some text.\n- x: Some text."; !strings.HasSuffix(got.Full("f"), want) {
			t.Errorf("in full: %q", got.Full("f"))
		}
	}
}

func TestNamespacesMayShareAName(t *testing.T) {
	list := wire.NewToolList([]string{
		`{"name":"wiki","tools":[{"name":"search","description":"Finds pages.` + padding + `"}]}`,
		`{"name":"mail","tools":[{"name":"search","description":"Finds letters.` + padding + `"}]}`,
	})
	want := "In wiki: Finds pages." + padding + "\nIn mail: Finds letters." + padding
	if got := rewrite(list, nil, form{tool: 10}).Full("search"); got != want {
		t.Errorf("in full: %q", strings.ReplaceAll(got, padding, "…"))
	}
}

func TestDrop(t *testing.T) {
	list := wire.NewToolList([]string{
		`{"name":"a","tools":[{"name":"a1"},{"name":"a2"}]}`, `{"name":"b","tools":[{"name":"b1"}]}`, `{"name":"c","tools":[{"name":"c1"}]}`,
		`{"type":"web_search"}`, `{"name":"deferred","defer_loading":true}`, `{"function":{"name":"f"}}`,
	})
	got := new(Cache).Fit(list, Policy{Drop: strings.Fields("a1 b c1 web_search deferred f unknown")}, 0, nil)
	if want := `[{"name":"a","tools":[{"name":"a2"}]},{"name":"deferred","defer_loading":true}]`; got.Raw != want {
		t.Errorf("got %s, want %s", got.Raw, want)
	}
}

func TestLongestAreCutFirstAndOnlyAsNeeded(t *testing.T) {
	list := wire.NewToolList([]string{
		`{"name":"long","description":"` + padding + `"}`,
		`{"name":"short","description":"` + padding[:len(padding)/5] + `"}`,
	})
	var cache Cache
	for window, want := range map[int]int{0: 0, 2 * list.Tokens: 0, 2*list.Tokens - 1: 1, 400: 2} {
		got := cache.Fit(list, Policy{Shorten: Auto}, window, func(tools int) int { return tools })
		if got.Cut() != want || window > 0 && got.Tokens > window/2 {
			t.Errorf("window %d: %d tools were cut, to %d tokens; want %d", window, got.Cut(), got.Tokens, want)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(`{"name":"f","description":"One. Two must.","parameters":{"properties":{"p":{"description":"A b c d e."}}}}`, uint8(2))
	f.Fuzz(func(t *testing.T, tool string, bound uint8) {
		if wire.Check(tool) != nil || wire.Members(tool) == nil || tool[0] != '{' {
			return
		}
		list := wire.NewToolList([]string{tool})
		got := rewrite(list, nil, form{int(bound) + 1, int(bound), 0})
		if wire.Check(got.Raw) != nil || !cmp.Equal(got.Names, list.Names) {
			t.Errorf("%s became %s", tool, got.Raw)
		}
		if short := abridge(tool, int(bound)); tokens.Estimate(short) > 2*int(bound)+4 {
			t.Errorf("%q is far over %d tokens", short, bound)
		}
	})
}

func BenchmarkFitAgain(b *testing.B) {
	var tools []string
	for range 15 {
		tools = append(tools, `{"name":"f","description":"`+padding+`"}`)
	}
	list := wire.NewToolList(tools)
	var cache Cache
	for b.Loop() {
		cache.Fit(list, Policy{Shorten: Auto}, 8192, func(tools int) int { return 7000 + tools })
	}
}
