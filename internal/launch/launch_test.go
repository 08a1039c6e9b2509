package launch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
)

// Whether the real agents obey all this is tested in e2e/agents.

const gatewayURL = "http://127.0.0.1:4000"

func environment(t *testing.T, program string, o Options) *setup {
	t.Helper()
	o.Gateway, o.Dir = gatewayURL, t.TempDir()
	cmd, err := Command(program, nil, o)
	if err != nil {
		t.Fatal(err)
	}
	return &setup{Options: Options{Env: cmd.Env}}
}

func TestVariables(t *testing.T) {
	type want = map[string]string
	for _, test := range []struct {
		name, program string
		Options
		want want
	}{
		{"an unknown agent", "other", Options{Env: []string{"OPENAI_BASE_URL=old", "EDITOR=vi"}}, want{
			"OPENAI_BASE_URL": gatewayURL + "/v1", "OPENAI_API_BASE": gatewayURL + "/v1", "ANTHROPIC_BASE_URL": gatewayURL,
			"OPENAI_API_KEY": NoKey, "ANTHROPIC_API_KEY": NoKey, "OPENAI_MODEL": "", "EDITOR": "vi",
			"OLLAMA_HOST": gatewayURL, "OLLAMA_API_BASE": gatewayURL,
		}},
		{"the user's token gets no rival", "other", Options{Env: []string{"ANTHROPIC_AUTH_TOKEN=t"}}, want{"ANTHROPIC_API_KEY": ""}},
		{"a shim, in another case", filepath.Join("npm", "Codex.CMD"), Options{}, want{keyVariable: NoKey, "OPENAI_BASE_URL": ""}},
		{"the user's key", "codex", Options{Env: []string{"OPENAI_API_KEY=own"}}, want{keyVariable: "own"}},
		{"the configured key first", "codex", Options{Key: "set", Env: []string{"OPENAI_API_KEY=own"}}, want{keyVariable: "set"}},
		{"a login stays from other servers", "claude", Options{Upstream: "localhost"}, want{"ANTHROPIC_AUTH_TOKEN": NoKey}},
		{"a login serves its own", "claude", Options{Upstream: "api.anthropic.com"}, want{"ANTHROPIC_AUTH_TOKEN": "", "CLAUDE_CODE_ATTRIBUTION_HEADER": ""}},
		{"one credential only", "claude", Options{Key: "set", Env: []string{"ANTHROPIC_AUTH_TOKEN=t"}}, want{"ANTHROPIC_API_KEY": "set", "ANTHROPIC_AUTH_TOKEN": ""}},
		{"side requests use the model", "claude", Options{Model: "m"}, want{"ANTHROPIC_MODEL": "m", "ANTHROPIC_DEFAULT_HAIKU_MODEL": "m"}},
		{"LiteLLM is told the dialect", "mini-swe-agent", Options{Model: "org/m"}, want{"MSWEA_MODEL_NAME": "openai/org/m"}},
		{"mini may still ask for a model", "mini", Options{}, want{"MSWEA_MODEL_NAME": "", "MSWEA_CONFIGURED": ""}},
		{"aider may choose another dialect", "aider", Options{}, want{"ANTHROPIC_BASE_URL": gatewayURL}},
		{"no proxy exceptions yet", "qwen", Options{}, want{"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}},
		{"proxy exceptions are kept", "qwen", Options{Env: []string{"no_proxy=.lan"}}, want{"NO_PROXY": ".lan,127.0.0.1", "no_proxy": ".lan,127.0.0.1"}},
		{"a wildcard stays alone", "qwen", Options{Env: []string{"NO_PROXY=*"}}, want{"NO_PROXY": "*"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			env, got := environment(t, test.program, test.Options), want{}
			for name := range test.want {
				got[name] = env.get(name)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestKeyIsInNoFileOrArgument(t *testing.T) {
	const key = "sk-secret"
	args := []string{"exec", "--", "-a prompt"}
	for _, program := range []string{"aider", "claude", "cline", "codex", "mini", "opencode", "pi", "qwen", "other"} {
		dir := t.TempDir()
		cmd, err := Command(program, args, Options{Gateway: gatewayURL, Model: "m", Key: key, Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		parts := slices.Clone(cmd.Args)
		files, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			text, err := os.ReadFile(filepath.Join(dir, file.Name()))
			if err != nil {
				t.Fatal(err)
			}
			parts = append(parts, string(text))
		}
		visible := strings.Join(parts, " ")
		if strings.Contains(visible, key) || !strings.Contains(strings.Join(cmd.Env, " "), "="+key) {
			t.Errorf("%s: want the key in the environment alone; visible: %s", program, visible)
		}
		if !slices.Equal(cmd.Args[len(cmd.Args)-len(args):], args) {
			t.Errorf("%s: the user's arguments must come last in %q", program, cmd.Args)
		}
	}
}

func TestOpencodeKeepsInlineSettings(t *testing.T) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	env := environment(t, "opencode", Options{Model: `org/"odd"`, Env: []string{variable + `={"share":"disabled","model":"a/b"}`}})
	var got object
	if err := json.Unmarshal([]byte(env.get(variable)), &got); err != nil || got["share"] != "disabled" || got["model"] != `handoff/org/"odd"` {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"null", "[]", "{ // a comment\n}"} {
		_, err := Command("opencode", nil, Options{Model: "m", Env: []string{variable + "=" + bad}})
		if err == nil || !strings.Contains(err.Error(), variable) {
			t.Errorf("%q: got %v, want an error that names the variable", bad, err)
		}
	}
}

func TestWhoNeedsAModel(t *testing.T) {
	for program, want := range map[string]error{
		"cline": ErrNoModel, "opencode": ErrNoModel, "pi": ErrNoModel,
		"aider": nil, "claude": nil, "codex": nil, "mini": nil, "qwen": nil, "other": nil,
	} {
		if _, err := Command(program, nil, Options{Dir: t.TempDir()}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", program, err, want)
		}
	}
}
