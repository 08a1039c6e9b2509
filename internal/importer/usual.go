package importer

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A home is where an agent keeps its files.
type home struct {
	agent string
	// variable, if set in the environment, names a folder. Otherwise it is usual, in the one that base returns.
	variable string
	base     func() (string, error)
	usual    string
	// within is its own folder in that one, if others share it.
	within string
	// patterns match its conversations, or folders of them.
	patterns []string
	// advice, if any, says why they cannot be read where they are.
	advice string
}

var homes = []home{
	{agent: "claude", variable: "CLAUDE_CONFIG_DIR", base: os.UserHomeDir, usual: ".claude", patterns: []string{"projects"}},
	{agent: "codex", variable: "CODEX_HOME", base: os.UserHomeDir, usual: ".codex", patterns: []string{"sessions", "archived_sessions"}},
	{agent: "dsh", variable: "DSH_HOME", base: os.UserHomeDir, usual: ".dsh", patterns: []string{"sessions"}},
	{agent: "pi", variable: "PI_CODING_AGENT_DIR", base: os.UserHomeDir, usual: ".pi/agent", patterns: []string{"sessions"}},
	{agent: "qwen", variable: "QWEN_HOME", base: os.UserHomeDir, usual: ".qwen", patterns: []string{"projects/*/chats", "projects/*/subagents", "tmp/*/chats"}},
	{agent: "gemini", variable: "GEMINI_CLI_HOME", base: os.UserHomeDir, within: ".gemini", patterns: []string{"tmp/*/chats"}},
	{agent: "cline", variable: "CLINE_DIR", base: os.UserHomeDir, usual: ".cline", patterns: []string{"data/sessions/*/*.messages.json", "data/" + clineTasks}},
	{agent: "cline", base: os.UserConfigDir, patterns: []string{"*/User/globalStorage/saoudrizwan.claude-dev/" + clineTasks}},
	{
		agent: "opencode", variable: "XDG_DATA_HOME", base: os.UserHomeDir, usual: ".local/share", within: "opencode", patterns: []string{"opencode*.db"},
		advice: "its sessions are in a database; save one with `opencode export ID > FILE`, and import that",
	},
}

// clineTasks are those of Cline's extension for editors, which are bare message arrays.
const clineTasks = "tasks/*/api_conversation_history.json"

func (h home) dir() string {
	if dir := strings.TrimSpace(os.Getenv(h.variable)); dir != "" {
		return filepath.Join(dir, h.within)
	}
	base, err := h.base()
	if err != nil {
		return ""
	}
	return filepath.Join(base, h.usual, h.within)
}

// A Trove is the files that an agent keeps in its usual place.
type Trove struct {
	Agent string
	// Dir holds all of Paths, which are files and folders for Import. Files counts the likely files in them.
	Dir   string
	Paths []string
	Files int
	// Advice is set in place of Paths if the user has to export the conversations first.
	Advice string
}

// Usual returns what the agents keep in their usual places.
func Usual() (troves []Trove) {
	for _, h := range homes {
		t := Trove{Agent: h.agent, Dir: h.dir()}
		for _, pattern := range h.patterns {
			t.Paths = append(t.Paths, glob(t.Dir, pattern)...)
		}
		if t.Files = len(find(t.Paths)); t.Files == 0 {
			continue
		}
		if h.advice != "" {
			t.Paths, t.Files, t.Advice = nil, 0, h.advice
		}
		troves = append(troves, t)
	}
	return troves
}

// agentAt names the agent whose usual place a file is in, or returns "".
func agentAt(file string) string {
	file, _ = filepath.Abs(file) // at worst it matches nothing
	for _, h := range homes {
		within, err := filepath.Rel(h.dir(), file)
		for _, pattern := range h.patterns {
			if ok, _ := path.Match(pattern, filepath.ToSlash(within)); ok && err == nil {
				return h.agent
			}
		}
	}
	return ""
}
