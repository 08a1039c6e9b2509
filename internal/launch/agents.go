package launch

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// beyondReach is a number of tokens that keeps an agent's own compactor asleep.
const beyondReach = 10_000_000

func aider(s *setup) error {
	// A .env file outranks the environment, but not these flags. LiteLLM reads both names.
	s.pass("--openai-api-base", s.openAIURL(), "--set-env", "OPENAI_BASE_URL="+s.openAIURL())
	s.pass("--set-env", "OLLAMA_API_BASE="+s.Gateway)
	s.pass("--max-chat-history-tokens", strconv.Itoa(beyondReach))
	s.pass("--no-show-model-warnings") // that it knows neither the model's window nor its price
	if s.Model != "" {
		for _, flag := range []string{"--model", "--weak-model", "--editor-model"} {
			s.pass(flag, s.liteLLMModel())
		}
	}
	return anyAgent(s)
}

func claudeCode(s *setup) error {
	variables := map[string]string{
		"ANTHROPIC_BASE_URL":               s.Gateway,
		"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1", // labels its own compaction requests
	}
	if s.Model != "" {
		// Side requests and subagents ask for a model by its family.
		for _, family := range []string{"", "DEFAULT_HAIKU_", "DEFAULT_SONNET_", "DEFAULT_OPUS_"} {
			variables["ANTHROPIC_"+family+"MODEL"] = s.Model
		}
	}
	anthropic := s.Upstream == "api.anthropic.com"
	if !anthropic {
		// The attribution line varies and opens the prompt, which defeats other servers' caches.
		variables["CLAUDE_CODE_ATTRIBUTION_HEADER"] = "0"
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		s.set(name, variables[name])
	}

	switch {
	case s.Key != "":
		s.set("ANTHROPIC_API_KEY", s.Key)
		s.set("ANTHROPIC_AUTH_TOKEN", "")
	case !anthropic && s.get("ANTHROPIC_API_KEY")+s.get("ANTHROPIC_AUTH_TOKEN") == "":
		s.set("ANTHROPIC_AUTH_TOKEN", NoKey) // or it would send the user's login, or ask for one
	}

	// The variables in the user's settings.json outrank the environment, but not this flag.
	settings, err := encode(object{"env": variables})
	if err != nil {
		return err
	}
	return s.passFile("--settings", "settings.json", settings)
}

func cline(s *setup) error {
	if s.Model == "" {
		return ErrNoModel
	}
	const id = "openai-compatible"
	providers, err := encode(object{"version": 1, "providers": object{id: object{
		"settings":  object{"provider": id, "baseUrl": s.openAIURL(), "model": s.Model},
		"updatedAt": time.Now().UTC().Format(time.RFC3339),
	}}})
	if err != nil {
		return err
	}
	s.pass("--provider", id, "--compaction", "off")
	s.set("OPENAI_API_KEY", s.openAIKey())
	path, err := s.write("providers.json", providers)
	s.set("CLINE_PROVIDER_SETTINGS_PATH", path)
	// Cline's background hub would outlive the gateway, and keep these variables. The terminal
	// interface ignores the mode, but can neither find nor start a hub whose record would lie
	// inside a file.
	s.set("CLINE_SESSION_BACKEND_MODE", "local")
	s.set("CLINE_HUB_DISCOVERY_PATH", filepath.Join(path, "no-hub"))
	return err
}

func codex(s *setup) error {
	const table = "model_providers." + provider
	// Codex takes a value that is not TOML as a string.
	s.pass(
		"-c", "model_provider="+provider,
		"-c", table+".name=Handoff",
		"-c", table+".base_url="+s.openAIURL(),
		"-c", table+".env_key="+keyVariable,
		"-c", table+".wire_api=responses",
	)
	if s.Model != "" {
		s.pass("-c", "model="+strconv.Quote(s.Model))
	}
	s.set(keyVariable, s.openAIKey())
	return nil
}

func miniSWEAgent(s *setup) error {
	s.set("MSWEA_COST_TRACKING", "ignore_errors") // or it stops at a model whose price it does not know
	if s.Model != "" {
		s.set("MSWEA_MODEL_NAME", s.liteLLMModel())
		s.set("MSWEA_CONFIGURED", "true") // or it asks for a model and a key, and saves them
	}
	return anyAgent(s)
}

func opencode(s *setup) error {
	if s.Model == "" {
		return ErrNoModel
	}
	const variable = "OPENCODE_CONFIG_CONTENT" // merged over the user's files
	var config object
	if err := json.Unmarshal([]byte(cmp.Or(s.get(variable), "{}")), &config); err != nil || config == nil {
		return fmt.Errorf("cannot add the gateway to %s, which must be a JSON object without comments", variable)
	}
	config["model"] = provider + "/" + s.Model
	config["small_model"] = config["model"]
	config["enabled_providers"] = []string{provider}
	config["provider"] = object{provider: object{
		"npm":     "@ai-sdk/openai-compatible",
		"name":    "Handoff",
		"options": object{"baseURL": s.openAIURL(), "apiKey": "{env:" + keyVariable + "}"},
		"models":  object{s.Model: object{}}, // without a limit, opencode never compacts
	}}
	text, err := encode(config)
	s.set(variable, text)
	s.set(keyVariable, s.openAIKey())
	return err
}

func pi(s *setup) error {
	if s.Model == "" {
		return ErrNoModel
	}
	config, err := encode(object{
		"name": "Handoff", "api": "openai-completions", "baseUrl": s.openAIURL(), "apiKey": "$" + keyVariable,
		"models": []object{{
			"id": s.Model, "name": s.Model, "reasoning": false, "input": []string{"text"},
			"contextWindow": beyondReach, "maxTokens": 16384, // near its window, pi also shortens its replies
			"cost":   object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
			"compat": object{"sendSessionAffinityHeaders": true},
		}},
	})
	if err != nil {
		return err
	}
	s.set(keyVariable, s.openAIKey())
	s.pass("--provider", provider, "--model", s.Model)
	return s.passFile("--extension", "handoff.js", fmt.Sprintf("export default (pi) => pi.registerProvider(%q, %s);\n", provider, config))
}

func qwenCode(s *setup) error {
	s.pass("--auth-type", "openai")
	s.set("OPENAI_BASE_URL", s.openAIURL())
	s.set("OPENAI_API_KEY", s.openAIKey())
	if s.Model != "" {
		s.set("OPENAI_MODEL", s.Model)
	}
	return nil
}

// anyAgent sets the variables that the vendors' SDKs and LiteLLM read.
func anyAgent(s *setup) error {
	s.set("OPENAI_BASE_URL", s.openAIURL())
	s.set("OPENAI_API_BASE", s.openAIURL())
	s.set("OPENAI_API_KEY", s.openAIKey())
	s.set("OLLAMA_HOST", s.Gateway)
	s.set("OLLAMA_API_BASE", s.Gateway)
	s.set("ANTHROPIC_BASE_URL", s.Gateway)
	if s.Key != "" || s.get("ANTHROPIC_AUTH_TOKEN") == "" {
		s.set("ANTHROPIC_API_KEY", cmp.Or(s.Key, s.get("ANTHROPIC_API_KEY"), NoKey))
	}
	if s.Model != "" {
		s.set("OPENAI_MODEL", s.Model)
		s.set("ANTHROPIC_MODEL", s.Model)
	}
	return nil
}
