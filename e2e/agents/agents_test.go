//go:build linux

package agents

type object = map[string]any

// An agent says how to run one of the programs in package.json without a terminal.
type agent struct {
	program        string
	smallestWindow int
	// first and resumed are the arguments before the prompt.
	first, resumed []string
	// env and settings turn off telemetry and updates. The settings also name
	// another server, as a user's might.
	env      []string
	settings map[string]string
	// read is the call that reads a file.
	read func(path string) (tool string, arguments object)
}

// elsewhere is a server that the agent must not prefer to the gateway. Nothing listens there.
const elsewhere = "http://127.0.0.1:9"

func agents() []agent {
	return []agent{{
		program:        "opencode",
		smallestWindow: 16 << 10,
		first:          []string{"run"},
		resumed:        []string{"run", "--continue"},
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
		read: func(path string) (string, object) { return "read", object{"filePath": path} },
	}, {
		program:        "pi",
		smallestWindow: 8 << 10,
		first:          []string{"--print"},
		resumed:        []string{"--continue", "--print"},
		env:            []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
		settings: map[string]string{
			".pi/agent/AGENTS.md":     ownRule,
			".pi/agent/settings.json": `{"defaultProvider": "own", "defaultModel": "big"}`,
			".pi/agent/models.json": `{"providers": {"own": {"baseUrl": "` + elsewhere + `", "api": "openai-completions",
				"apiKey": "dummy", "models": [{"id": "big"}]}}}`,
		},
		read: func(path string) (string, object) { return "read", object{"path": path} },
	}, {
		program:        "codex",
		smallestWindow: 16 << 10,
		first:          []string{"exec", "--skip-git-repo-check"},
		resumed:        []string{"exec", "resume", "--last", "--skip-git-repo-check", "-c", "hide_agent_reasoning=true"}, // it must not displace our -c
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
	}, {
		program:        "claude",
		smallestWindow: 20 << 10,
		first:          []string{"--print"},
		resumed:        []string{"--continue", "--print"},
		env:            []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1"},
		settings: map[string]string{
			".claude/CLAUDE.md":     ownRule,
			".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "` + elsewhere + `"}}`,
		},
		read: func(path string) (string, object) { return "Read", object{"file_path": path} },
	}, {
		program:        "qwen",
		smallestWindow: 20 << 10,
		resumed:        []string{"--continue"},
		settings: map[string]string{
			".qwen/QWEN.md": ownRule,
			".qwen/settings.json": `{"$version": 4, "general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
				"privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false},
				"security": {"auth": {"selectedType": "openai", "baseUrl": "` + elsewhere + `"}}}`,
		},
		read: func(path string) (string, object) { return "read_file", object{"file_path": path} },
	}}
}
