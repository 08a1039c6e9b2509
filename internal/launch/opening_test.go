package launch

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestOpening(t *testing.T) {
	const opening = "Take over."
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	// Arguments are parted by commas. Each want is how they end, with @ for the opening, or is empty if that is left out.
	for line, want := range map[string]string{
		"claude":                                 "@",
		"claude,-p,--allowedTools,Read":          "@,-p,--allowedTools,Read",
		"claude,--append-system-prompt,Be brief": "@,--append-system-prompt,Be brief",
		"claude,-p,continue":                     "",
		"claude,--brand-new,Go on":               "",
		"codex,exec,-c,name=a b,-i,a.png":        "a.png,--,@",
		"codex,exec,--json,continue":             "",
		"codex,exec,-":                           "",
		"codex,resume,--last":                    "",
		"opencode,../shop":                       "--prompt,@,../shop",
		"opencode,--prompt=go":                   "",
		"opencode,run,--format,json":             "json,--,@",
		"opencode,run,go":                        "",
		"cline":                                  "--act,@",
		"cline,--plan":                           "off,@,--plan",
		"qwen,-p,go":                             "",
		"mini,--task,go":                         "--task,@,--task,go",
		"aider,cart.py":                          "--message,@,cart.py",
		"aider,-m,go":                            "",
		"other":                                  "",
	} {
		argv := strings.Split(line, ",")
		cmd, err := Command(argv[0], argv[1:], Options{Model: "m", Dir: t.TempDir(), Opening: opening, Stdin: null})
		if err != nil {
			t.Fatal(err)
		}
		got := strings.ReplaceAll(strings.Join(cmd.Args, ","), opening, "@")
		if !strings.HasSuffix(got, want) || slices.Contains(cmd.Args, opening) != (want != "") {
			t.Errorf("%s: got %s, want the end %q", line, got, want)
		}
	}
}
