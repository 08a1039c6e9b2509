// Package launch starts a coding agent that talks to a gateway. It works through
// flags, variables and files of its own, so the user's settings stay as they are.
package launch

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

const (
	// provider is the gateway's name in an agent's settings. Agents save it with
	// their sessions, so it cannot change.
	provider = "handoff"
	// keyVariable keeps the key out of files and command lines.
	keyVariable = "HANDOFF_API_KEY"
	// NoKey satisfies agents that insist on a key. It is the same in every run,
	// because the gateway shows a session only to the key that began it.
	NoKey = "handoff-no-key"
)

// ErrNoModel means that the agent cannot start without Options.Model.
var ErrNoModel = errors.New("the agent needs a model's name")

// Options say what an agent is to use.
type Options struct {
	// Gateway is the gateway's URL, without /v1.
	Gateway string
	// Upstream is the host name of the server behind it.
	Upstream string
	// Model, if empty, leaves the choice to the agent.
	Model string
	// Key, if empty, is taken from the agent's usual variable in Env.
	Key string
	// Env is the user's environment, in the form of os.Environ.
	Env []string
	// Dir receives the files that the agent is to read. It must outlive the agent.
	Dir string
	// Opening, if not empty, is the agent's first message, unless the user gives one or the
	// agent is to wait for one.
	Opening string
	// Stdin is the agent's input. It may be nil.
	Stdin *os.File
}

// A setup is what one agent gets on top of the user's arguments and environment.
type setup struct {
	Options
	args  []string
	flags []string
	added []string
}

// Command returns the command for a program and its arguments. The program's
// file name tells which agent it is.
func Command(program string, args []string, o Options) (*exec.Cmd, error) {
	s := &setup{Options: o, args: slices.Clone(args)}
	if err := recipeFor(program)(s); err != nil {
		return nil, err
	}
	s.bypassProxy()
	if o.Opening != "" {
		s.open(Name(program))
	}
	// Ours go first, so that the user's flags win and none of ours follows a "--".
	cmd := exec.Command(program, slices.Concat(s.flags, s.args)...)
	cmd.Env = slices.Concat(o.Env, s.added)
	return cmd, nil
}

// Name returns the name that an agent is known by, given the path of its program.
func Name(program string) string {
	name := strings.ToLower(filepath.Base(program))
	if name = strings.TrimSuffix(name, filepath.Ext(name)); name == "mini-swe-agent" {
		return "mini"
	}
	return name
}

func recipeFor(program string) func(*setup) error {
	switch Name(program) {
	case "aider":
		return aider
	case "claude":
		return claudeCode
	case "cline":
		return cline
	case "codex":
		return codex
	case "mini":
		return miniSWEAgent
	case "opencode":
		return opencode
	case "pi":
		return pi
	case "qwen":
		return qwenCode
	}
	return anyAgent
}

// get returns a variable of the user's.
func (s *setup) get(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (s *setup) set(name, value string) { s.added = append(s.added, name+"="+value) }

func (s *setup) pass(flags ...string) { s.flags = append(s.flags, flags...) }

// write puts a file where the agent can read it.
func (s *setup) write(name, text string) (path string, err error) {
	path = filepath.Join(s.Dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// passFile writes a file and gives its path as the value of flag.
func (s *setup) passFile(flag, name, text string) error {
	path, err := s.write(name, text)
	s.pass(flag, path)
	return err
}

func (s *setup) openAIURL() string { return s.Gateway + "/v1" }

func (s *setup) openAIKey() string { return cmp.Or(s.Key, s.get("OPENAI_API_KEY"), NoKey) }

// liteLLMModel names the model so that LiteLLM asks for it at the OpenAI URL.
func (s *setup) liteLLMModel() string { return "openai/" + s.Model }

// bypassProxy exempts the gateway from the user's proxy, which must not see the conversation. It
// sets both NO_PROXY and no_proxy, since programs differ on which they read.
func (s *setup) bypassProxy() {
	upper, lower := s.get("NO_PROXY"), s.get("no_proxy")
	withLoopback := func(hosts string) string {
		if hosts == "*" { // only a wildcard when it stands alone
			return hosts
		}
		return strings.TrimPrefix(hosts+",127.0.0.1", ",")
	}
	s.set("NO_PROXY", withLoopback(cmp.Or(upper, lower)))
	s.set("no_proxy", withLoopback(cmp.Or(lower, upper)))
}

type object = map[string]any

func encode(v any) (string, error) {
	text, err := json.Marshal(v, json.Deterministic(true))
	return string(text), err
}
