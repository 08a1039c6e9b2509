//go:build linux

package agents

import (
	"os"
	"path/filepath"

	"github.com/handoff/handoff/e2e/harness"
)

type object = map[string]any

// An agent says how to run one of the programs that this folder pins.
type agent struct {
	program        string
	python         bool
	smallestWindow int
	// wordy is set if its tools must be shortened for that window.
	wordy bool
	// converse gives the agent both prompts, and wants both answers.
	converse func(*user)
	// env and settings turn off telemetry and updates. The settings also name
	// another server, as a user's might.
	env      []string
	settings map[string]string
	// read is the call that reads a file.
	read func(path string) (tool string, arguments object)
	// shell is the call that runs a command.
	shell func(command string) (tool string, arguments object)
	// finish is the call that ends a task, if an answer alone does not.
	finish func() (tool string, arguments object)
}

// elsewhere is a server that the agent must not prefer to the gateway. Nothing listens there.
const elsewhere = "http://127.0.0.1:9"

func agents() []agent {
	return []agent{{
		program:        "opencode",
		wordy:          true,
		smallestWindow: 8 << 10,
		converse:       askThenResume([]string{"run"}, []string{"run", "--continue"}),
		env: []string{
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		},
		settings: map[string]string{
			".config/opencode/AGENTS.md": ownRule,
			".config/opencode/opencode.json": `{"$schema": "https://opencode.ai/config.json", "share": "disabled",
				"model": "own/big", "enabled_providers": ["own"], "provider": {"own": {"npm": "@ai-sdk/openai-compatible",
				"options": {"baseURL": "` + elsewhere + `"}, "models": {"big": {}}}}}`,
		},
		read:  func(path string) (string, object) { return "read", object{"filePath": path} },
		shell: func(command string) (string, object) { return "bash", object{"command": command, "description": "Run"} },
	}, {
		program:        "pi",
		smallestWindow: 8 << 10,
		converse:       askThenResume([]string{"--print"}, []string{"--continue", "--print"}),
		env:            []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
		settings: map[string]string{
			".pi/agent/AGENTS.md":     ownRule,
			".pi/agent/settings.json": `{"defaultProvider": "own", "defaultModel": "big"}`,
			".pi/agent/models.json": `{"providers": {"own": {"baseUrl": "` + elsewhere + `", "api": "openai-completions",
				"apiKey": "dummy", "models": [{"id": "big"}]}}}`,
		},
		read:  func(path string) (string, object) { return "read", object{"path": path} },
		shell: func(command string) (string, object) { return "bash", object{"command": command} },
	}, {
		program:        "codex",
		wordy:          true,
		smallestWindow: 12 << 10,
		converse: askThenResume(
			[]string{"exec", "--skip-git-repo-check"},
			[]string{"exec", "resume", "--last", "--skip-git-repo-check", "-c", "hide_agent_reasoning=true"}, // it must not displace our -c
		),
		settings: map[string]string{
			".codex/AGENTS.md": ownRule,
			".codex/config.toml": `model = "big"
				model_provider = "own"
				model_providers.own = {name = "own", base_url = "` + elsewhere + `"}
				check_for_update_on_startup = false
				analytics.enabled = false
				feedback.enabled = false
				otel.metrics_exporter = "none"
				[features]
				plugins = false
				remote_plugin = false
				apps = false
				daemon_auto_start = false
				daemon_updates = false
				api_key_model_discovery = false`,
		},
		read: func(path string) (string, object) {
			return "exec_command", object{"cmd": "cat " + path, "login": false}
		},
		shell: func(command string) (string, object) { return "exec_command", object{"cmd": command, "login": false} },
	}, {
		program:        "claude",
		wordy:          true,
		smallestWindow: 12 << 10,
		converse:       askThenResume([]string{"--print"}, []string{"--continue", "--print"}),
		env:            []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1"},
		settings: map[string]string{
			".claude/CLAUDE.md":     ownRule,
			".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "` + elsewhere + `"}}`,
		},
		read:  func(path string) (string, object) { return "Read", object{"file_path": path} },
		shell: func(command string) (string, object) { return "Bash", object{"command": command} },
	}, {
		program:        "qwen",
		wordy:          true,
		smallestWindow: 12 << 10,
		converse:       askThenResume(nil, []string{"--continue"}),
		settings: map[string]string{
			".qwen/QWEN.md": ownRule,
			".qwen/settings.json": `{"$version": 4, "general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
				"privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false},
				"security": {"auth": {"selectedType": "openai", "baseUrl": "` + elsewhere + `"}}}`,
		},
		read:  func(path string) (string, object) { return "read_file", object{"file_path": path} },
		shell: func(command string) (string, object) { return "run_shell_command", object{"command": command} },
	}, {
		program:        "cline",
		wordy:          true,
		smallestWindow: 8 << 10,
		converse:       converseWithCline,
		env:            []string{"CLINE_TELEMETRY_DISABLED=1", "CLINE_NO_AUTO_UPDATE=1"},
		settings: map[string]string{
			".cline/rules/own.md":                       ownRule,
			".cline/data/settings/global-settings.json": `{"telemetryOptOut": true, "autoUpdateEnabled": false}`,
			".cline/data/settings/providers.json": `{"version": 1, "lastUsedProvider": "openai-compatible", "providers": {
				"openai-compatible": {"updatedAt": "2026-01-01T00:00:00Z", "settings": {"provider": "openai-compatible",
				"apiKey": "own", "model": "big", "baseUrl": "` + elsewhere + `"}}}}`,
		},
		read:  func(path string) (string, object) { return "read_files", object{"files": []object{{"path": path}}} },
		shell: func(command string) (string, object) { return "run_commands", object{"commands": []string{command}} },
	}, miniSWEAgent()}
}

// noPriceList keeps LiteLLM from downloading one.
const noPriceList = "LITELLM_LOCAL_MODEL_COST_MAP=True"

// submit is the command with which mini-swe-agent's model ends a task.
const submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"

func miniSWEAgent() agent {
	return agent{
		program:        "mini",
		python:         true,
		smallestWindow: 8 << 10,
		converse:       converseWithMini,
		env:            []string{noPriceList},
		settings: map[string]string{
			".config/mini-swe-agent/.env": "MSWEA_MODEL_NAME=openai/big\nOPENAI_BASE_URL=" + elsewhere,
			"own.yaml":                    "agent: {system_template: " + ownRule + "}",
		},
		read:   func(path string) (string, object) { return "bash", object{"command": "cat " + path} },
		finish: func() (string, object) { return "bash", object{"command": submit} },
	}
}

func askThenResume(first, resumed []string) func(*user) {
	return func(u *user) {
		u.ask(append(first, firstPrompt), "", firstAnswer)
		u.ask(append(resumed, secondPrompt), "", secondAnswer)
	}
}

// mini-swe-agent cannot resume, but asks for a new task when it has finished one.
func converseWithMini(u *user) {
	args := []string{"--yolo", "--config", "mini.yaml", "--config", filepath.Join(u.home, "own.yaml"), "--task", firstPrompt}
	u.ask(args, secondPrompt+"\n\n", firstAnswer, secondAnswer)
}

// Cline resumes only in its terminal interface.
func converseWithCline(u *user) {
	u.ask([]string{"--act", firstPrompt}, "", firstAnswer)
	sessions, err := os.ReadDir(filepath.Join(u.home, ".cline/data/sessions"))
	if err != nil || len(sessions) != 1 {
		u.Fatalf("want one session of Cline's, got %v, %v", sessions, err)
	}
	screen := harness.RunInTerminal(u.T, u.agentCommand([]string{"--id", sessions[0].Name()}),
		harness.Cue{Word: vaultCode, Text: secondPrompt},
		harness.Cue{Word: "more.", Key: harness.Enter},
		harness.Cue{Word: lastMark, Key: harness.EndOfInput},
	)
	u.countHandoffs(screen)
	if _, err := os.Stat(filepath.Join(u.home, ".cline/data/logs/hub-daemon.log")); err == nil {
		u.Error("Cline started a hub, which would outlive the gateway")
	}
}
