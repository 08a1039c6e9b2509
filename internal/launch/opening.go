package launch

import (
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"
)

// A syntax is as much of an agent's command line as it takes to see whether that holds a prompt.
// Each field is a list of words.
type syntax struct {
	commands string
	// switches are the usual flags that take no value, and prompts those whose value is a prompt.
	switches, prompts string
}

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// hasPrompt takes what follows any other flag for its value, unless that is prose.
func (x syntax) hasPrompt(args []string) bool {
	pending := ""
	for _, arg := range args {
		flag, _, hasValue := strings.Cut(arg, "=")
		switch {
		case among(x.prompts, flag):
			return true
		case len(arg) > 1 && arg[0] == '-':
			if pending = flag; hasValue || arg == "--" || among(x.switches, flag) {
				pending = ""
			}
		case pending == "" && !among(x.commands, arg):
			return true
		case !hasValue && strings.ContainsAny(arg, " \n") && arg[0] != '{' && !strings.Contains(pending, "system"):
			return true
		default:
			pending = ""
		}
	}
	return false
}

// given reports whether the user's arguments have one of the flags or commands.
func (s *setup) given(list string) bool {
	return slices.ContainsFunc(s.args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return among(list, flag)
	})
}

func (s *setup) inTerminal() bool { return s.Stdin != nil && isatty.IsTerminal(s.Stdin.Fd()) }

// unattended reports whether the agent's input is a device that nobody types at, such as /dev/null.
func (s *setup) unattended() bool {
	info, err := s.Stdin.Stat()
	return err != nil || info.Mode()&os.ModeCharDevice != 0 && !s.inTerminal()
}

// endWithOpening puts the opening last, where no flag with a list of values can take it.
func (s *setup) endWithOpening() {
	if !s.given("--") {
		s.args = append(s.args, "--")
	}
	s.args = append(s.args, s.Opening)
}

// open gives an agent the opening, unless the user has given it a prompt. The agent stays as
// interactive, and has the same permissions, as without.
func (s *setup) open(agent string) {
	lacksPrompt := func(x syntax) bool { return !x.hasPrompt(s.args) }
	switch agent {
	case "aider": // which would end after a message on its command line
		if s.unattended() && !s.given("-m --msg --message -f --message-file") {
			s.pass("--message", s.Opening)
		}
	case "claude":
		if lacksPrompt(syntax{switches: "-p --print --verbose --dangerously-skip-permissions"}) {
			s.pass(s.Opening)
		}
	case "cline":
		if !lacksPrompt(syntax{switches: "-p --plan -a --act -y --yolo -i --tui --json -v --verbose"}) {
			return
		}
		if !s.given("-p --plan -a --act -y --yolo") {
			s.pass("--act") // a prompt alone means --yolo
		}
		if s.inTerminal() && !s.given("--json -y --yolo") {
			s.pass("--tui")
		}
		s.pass(s.Opening)
	case "codex":
		if lacksPrompt(syntax{
			commands: "exec e",
			switches: "--skip-git-repo-check --json --ephemeral --trust --search --full-auto --yolo --dangerously-bypass-approvals-and-sandbox",
		}) {
			s.endWithOpening()
		}
	case "mini":
		s.pass("--task", s.Opening) // the user's comes later, and wins
	case "opencode":
		if !s.given("run --prompt") {
			s.pass("--prompt", s.Opening)
		} else if lacksPrompt(syntax{commands: "run", switches: "--thinking --print-logs --pure", prompts: "--prompt --command"}) {
			s.endWithOpening()
		}
	case "pi":
		if lacksPrompt(syntax{switches: "-p --print --no-session --verbose"}) {
			s.pass(s.Opening)
		}
	case "qwen":
		if !lacksPrompt(syntax{switches: "-y --yolo -d --debug", prompts: "-p --prompt -i --prompt-interactive"}) {
			return
		}
		if s.inTerminal() && !s.given("-o --output-format") {
			s.pass("--prompt-interactive")
		}
		s.pass(s.Opening)
	}
}
